import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { hashText, verifyHand } from "cutcard";
import { chromium } from "playwright-core";
import { headless } from "../../../shuffle/js/test/chromium.js";
import { CUT_CARD, HOUSE_RULES } from "../dist/rules.js";

const browser = await chromium.launch(headless);
const server = spawn("../with-appliance.sh", [process.execPath, "dist/server.js"], {
  cwd: new URL("..", import.meta.url),
  env: { ...process.env, PORT: "0" },
  stdio: ["ignore", "pipe", "inherit"],
});
after(() => Promise.all([browser.close(), server.kill() && once(server, "exit")]));

let url;
for await (const line of createInterface(server.stdout)) if ((url = /http:\S+/.exec(line)?.[0])) break;
const trust = await (await fetch(`${url}trust`)).text();

async function visit(viewport) {
  const page = await browser.newPage({ viewport });
  page.setDefaultTimeout(120_000);
  const idle = () => page.waitForSelector("body[aria-busy=false]");
  const open = () => page.goto(url).then(idle);
  const click = (id) => page.click(`#${id}`).then(idle);
  await open();
  const read = (...ids) => Promise.all(ids.map((id) => page.textContent(`#${id}`)));
  return { page, open, click, read };
}

test("an honest shoe is verified, across a reload", async () => {
  const { page, open, click, read } = await visit();
  await page.fill("#phrase", "<b>lucky</b>");
  await click("shuffle");
  await click("bet-20");
  await open();
  assert.deepEqual(await read("verdict", "problem"), ["Sound so far", ""]);
  await click("autoplay");
  assert.deepEqual(await read("verdict", "findings", "problem"), ["Verified", "", ""]);

  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#evidence a")]);
  const evidence = JSON.parse(await text(await download.createReadStream()));
  const { verdict, cards, commit } = await verifyHand(evidence, trust, evidence.player);
  const shown = Object.values(evidence.player.shown);
  assert.deepEqual([verdict, cards.length, commit.context], ["valid", 288, await hashText(HOUSE_RULES)]);
  assert.ok(shown.length >= CUT_CARD && evidence.player.seed.endsWith(" <b>lucky</b>"));
  assert.deepEqual(shown, cards.slice(0, shown.length));

  await click("next-shoe");
  assert.match((await read("earlier"))[0], /^Shoe 1: Verified/);
});

test("one swapped card is caught, on a phone's screen", async () => {
  const { page, click, read } = await visit({ width: 360, height: 740 });
  for (const id of ["cheat", "shuffle", "autoplay"]) await click(id);
  const [verdict, findings] = await read("verdict", "findings");
  assert.equal(verdict, "Cheating caught");
  assert.match(findings, /^Card \d+ was shown as [JQK][cdhs], but the deck held [2-9][cdhs]\.$/);
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 360);
});

test("a burned card stops play, and so does a round that the player did not ask for", async () => {
  const BLACKJACK = { bet: 10, moves: [], cards: [12, 0, 11, 1] };
  for (const [tamper, problem] of [
    [(rounds) => rounds[0].cards.push(0), /burned a card/],
    [(rounds) => rounds.unshift(BLACKJACK), /did not make/],
  ]) {
    const { page, click, read } = await visit();
    await click("shuffle");
    await page.route("**/act", async (route) => {
      const view = await (await route.fetch()).json();
      tamper(view.shoe.rounds);
      await route.fulfill({ json: view });
    });
    await click("bet-10");
    assert.match((await read("problem"))[0], problem);
    assert.equal(await page.locator("#felt button:visible").count(), 0);
  }
});

test("a player without their notes is told that they gave no seed", async () => {
  const { page, open, click, read } = await visit();
  await click("shuffle");
  await page.evaluate("localStorage.clear()");
  await open();
  assert.match((await read("findings"))[0], /gave no seed/);
});

test("a shoe left behind by a change of table is reported", async () => {
  const { page, open, click, read } = await visit();
  await click("shuffle");
  await page.context().clearCookies();
  await open();
  assert.match((await read("earlier"))[0], /never revealed.*never saw this hand finish/);
});

test("the server refuses what is not an action", async () => {
  for (const [body, status] of [["", 400], ["null", 400], ['{"do": "hit"}', 400], ['{"do": "seed", "seed": 5}', 400], ['{"do": "seed"}', 400], [" ".repeat(3000), 413]]) {
    assert.equal((await fetch(`${url}act`, { method: "POST", body })).status, status, body);
  }
});
