// A plain static server with the built page under a prefix, and ways to use the page as a player does.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { BROWSERS, launch } from "./browsers.js";

export const root = fileURLToPath(new URL("../../../", import.meta.url));
const known = (path) => JSON.parse(readFileSync(join(root, "shuffle", path)));
export const hands = known("proof/testdata/hands.json");
export const damage = known("proof/testdata/damage.json");
export const shuffles = known("testdata/shuffles.json");
export const faceDown = known("testdata/face-down.json");
export const vector = (name) => [...hands.cases, ...faceDown.cases].find((c) => c.name === name);

export async function until(attempt, stillHopeful = () => {}) {
  for (const deadline = Date.now() + 90_000; ; await pause(25)) {
    try {
      return await attempt();
    } catch (error) {
      stillHopeful();
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Runs each case in each browser, with a site and a page of its own. */
export function inEachBrowser(cases) {
  for (const kind of BROWSERS) {
    test(kind, async (suite) => {
      const browser = await launch(kind);
      suite.after(() => browser.close());
      for (const [name, run] of Object.entries(cases)) {
        if (!name.includes(process.env.ONLY ?? "")) continue;
        await suite.test(name, async (t) => {
          const site = await serve(t);
          await run({ t, browser, site, page: await visit(t, browser, site.url) });
        });
      }
    });
  }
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
    const name = decodeURIComponent(request.url.slice(prefix.length).split("?")[0]);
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
export async function visit(t, browser, url) {
  const context = await browser.createBrowserContext();
  const page = await context.newPage();
  page.setDefaultTimeout(90_000);
  const faults = [];
  const home = url.startsWith("file:") ? url : new URL(".", url).href;
  const allowed = (address) => address.startsWith(home) || /^(data|blob):/.test(address);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content.Security.Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => allowed(request.url()) || faults.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return open(page, url);
}

export async function open(page, url) {
  await page.goto(url);
  await waitFor(page, "#ready:not([hidden])");
  return page;
}

export async function reload(page) {
  await page.reload();
  await waitFor(page, "#ready:not([hidden])");
}

/** Starts the page again as a first visit to a site with that trust file. */
export async function trusting(page, site, trust) {
  site.files.trust = trust;
  await page.evaluate(() => localStorage.clear());
  await reload(page);
}

export const count = (page, selector) => page.evaluate((s) => document.querySelectorAll(s).length, selector);
export const text = (page, selector) => page.evaluate((s) => document.querySelector(s).textContent, selector);
export const texts = (page, selector) => page.evaluate((s) => Array.from(document.querySelectorAll(s), (e) => e.textContent), selector);
export const value = (page, selector) => page.evaluate((s) => document.querySelector(s).value, selector);
export const address = (page) => page.evaluate(() => location.href);
export const overflow = (page) => page.$eval("html", (html) => html.scrollWidth - html.clientWidth);
export const headline = (page) => text(page, "#headline");
export const waitFor = (page, selector) => until(async () => assert(await count(page, selector), `there is no ${selector}`));
export const verdict = (page) => until(() => page.evaluate(() => document.getElementById("verdict").dataset.verdict));
export const jump = (page, fragment) => page.evaluate((fragment) => void (location.hash = fragment), fragment);

export function waitForText(page, phrase) {
  return until(async () => {
    const shown = await text(page, "main");
    assert(shown.includes(phrase), `"${phrase}" is not in: ${shown}`);
  });
}

export function fill(page, selector, typed) {
  const set = (selector, typed) => {
    const box = document.querySelector(selector);
    box.value = typed;
    box.dispatchEvent(new Event("input"));
  };
  return page.evaluate(set, selector, typed);
}

export async function enter(page, selector) {
  await page.evaluate((s) => document.querySelector(s).focus(), selector);
  await page.keyboard.press("Enter");
}

/** Clicks the control with that label, with the mouse. */
export async function click(page, label) {
  const middleOf = (label) => {
    const control = [...document.querySelectorAll("button, a, summary, label")].find((e) => e.textContent.includes(label));
    control.scrollIntoView({ block: "center" });
    const { x, y, width, height } = control.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  };
  await page.mouse.click(...(await until(() => page.evaluate(middleOf, label))));
}

/** Gives a file to a file box, or drops it on anything else. */
export function give(page, selector, file) {
  const bytes = Buffer.from(typeof file === "string" || Buffer.isBuffer(file) ? file : JSON.stringify(file));
  const hand = (selector, base64) => {
    const [target, dataTransfer] = [document.querySelector(selector), new DataTransfer()];
    dataTransfer.items.add(new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], "file"));
    if (target.type === "file") target.files = dataTransfer.files;
    const event = new Event(target.type === "file" ? "change" : "drop", { bubbles: true, cancelable: true });
    target.dispatchEvent(Object.assign(event, { dataTransfer }));
  };
  return page.evaluate(hand, selector, bytes.toString("base64"));
}

/** Returns what the button with that label offers for saving. */
export async function saved(page, label) {
  await page.evaluate(() => {
    URL.createObjectURL = (blob) => (window.offered = blob);
    HTMLAnchorElement.prototype.click = () => {};
  });
  await click(page, label);
  return until(() => page.evaluate(() => window.offered.text()));
}

/** Returns the verdict that `act` brings up. */
export async function verdictAfter(page, act) {
  await page.evaluate(() => document.getElementById("verdict")?.remove());
  await act();
  return verdict(page);
}

export const choose = (page, file) => verdictAfter(page, () => give(page, "#hand-file", file));

export async function paste(page, pasted) {
  await fill(page, "#hand-text", pasted);
  return verdictAfter(page, () => click(page, "Check this hand"));
}

export async function giveSeed(page, seed, seat = "") {
  await fill(page, "#player-seed", seed);
  await fill(page, "#player-seat", seat);
  return verdictAfter(page, () => enter(page, "#player-seed"));
}

/** Returns the cards within each match of `selector`, as "As Kd", with "??" for a back. */
export function cardsIn(page, selector) {
  const names = (group) => Array.from(group.querySelectorAll(".card"), (card) => card.dataset.card ?? "??").join(" ");
  return page.evaluate(`Array.from(document.querySelectorAll(${JSON.stringify(selector)}), ${names})`);
}

export async function unfold(page, title, selector) {
  await click(page, title);
  await waitFor(page, selector);
}

export async function wholeDeck(page) {
  await unfold(page, "in dealing order", ".deck");
  return (await cardsIn(page, ".deck"))[0];
}
