// A browser, and a plain static server with the built page under a prefix.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const root = fileURLToPath(new URL("../../../", import.meta.url));
export const hands = JSON.parse(readFileSync(join(root, "shuffle/proof/testdata/hands.json")));
export const shuffles = JSON.parse(readFileSync(join(root, "shuffle/testdata/shuffles.json")));
export const vector = (name) => hands.cases.find((c) => c.name === name);
export const PHONE = { viewport: { width: 360, height: 740 } };

export function launch() {
  const executablePath = process.env.PATH.split(delimiter).map((dir) => join(dir, "chromium")).find(existsSync);
  assert(executablePath, "chromium is not on PATH");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

export function scratch(t) {
  const dir = mkdtempSync(join(tmpdir(), "cutcard-page-"));
  t.after(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}

/** Serves `files`, which a test may change. A value may be a function that returns the body later. */
export async function serve(t, extra = {}) {
  const built = join(root, "cmd/cutcard-publish/internal/page/built/site");
  const files = { "": readFileSync(join(built, "index.html")), trust: hands.trust, ...extra };
  for (const name of readdirSync(join(built, "assets"))) files[`assets/${name}`] = readFileSync(join(built, "assets", name));
  const prefix = "/some/prefix/";
  const asked = [];
  const server = createServer(async (request, response) => {
    asked.push(request.url);
    const name = decodeURIComponent(request.url.slice(prefix.length));
    const body = request.url.startsWith(prefix) ? files[name] : undefined;
    const type = name === "" ? "text/html" : { js: "text/javascript", css: "text/css" }[name.split(".").pop()];
    response.writeHead(body === undefined ? 404 : 200, type ? { "Content-Type": type } : {});
    response.end(typeof body === "function" ? await body() : body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return { url: `http://127.0.0.1:${server.address().port}${prefix}`, files, asked };
}

/** Opens the page in a fresh profile. The test fails on a script error, a breach of the policy or a request to elsewhere. */
export async function visit(t, browser, url, options = {}) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const faults = [];
  const home = new URL(".", url).href;
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(home) || /^(data|blob):/.test(request.url()) || faults.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  await page.waitForSelector("#ready");
  return page;
}

export async function reload(page) {
  await page.reload();
  await page.waitForSelector("#ready");
}

/** Returns the verdict that `act` brings up. */
export async function verdictAfter(page, act) {
  await page.evaluate(() => document.getElementById("verdict")?.remove());
  await act();
  return page.getAttribute("#verdict", "data-verdict");
}

export function choose(page, file) {
  const buffer = Buffer.from(typeof file === "string" || Buffer.isBuffer(file) ? file : JSON.stringify(file));
  return verdictAfter(page, () => page.setInputFiles("#hand-file", { name: "hand.json", mimeType: "application/json", buffer }));
}

export async function paste(page, text) {
  await page.fill("#hand-text", text);
  return verdictAfter(page, () => page.click("text=Check this hand"));
}

export async function giveSeed(page, seed, seat = "") {
  await page.fill("#player-seed", seed);
  await page.selectOption("#player-seat", seat);
  return verdictAfter(page, () => page.press("#player-seed", "Enter"));
}

/** Returns the cards within each match of `selector`, as "As Kd". */
export function cardsIn(page, selector) {
  return page.$$eval(selector, (groups) => groups.map((group) => Array.from(group.querySelectorAll(".card"), (card) => card.dataset.card).join(" ")));
}

export async function unfold(page, title, selector) {
  await page.locator("summary", { hasText: title }).evaluate((summary) => summary.click());
  await page.waitForSelector(selector);
}

export async function wholeDeck(page) {
  await unfold(page, "in dealing order", ".deck");
  return (await cardsIn(page, ".deck"))[0];
}
