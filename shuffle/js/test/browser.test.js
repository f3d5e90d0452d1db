import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { BROWSERS, launch } from "../../web/test/browsers.js";
import { cases } from "./cases.js";
import { Hand, rules } from "./dealer.js";
import { Log } from "./log.js";
import { summary } from "./table.js";

const read = (path) => readFileSync(new URL(path, import.meta.url));
const hands = JSON.parse(read("../../proof/testdata/hands.json"));
const files = [
  ...[hands, JSON.parse(read("../../testdata/face-down.json"))].flatMap(({ trust, cases }) =>
    cases.map(({ file, expect }) => ({ file, trust, want: expect }))),
  ...cases.filter(({ name }) => name.includes("ML-DSA")),
];
const seat = await build({ entryPoints: [fileURLToPath(new URL("../dist/seat/index.js", import.meta.url))], bundle: true, format: "esm", write: false });
const turns = await build({ entryPoints: [fileURLToPath(new URL("../dist/turns.js", import.meta.url))], bundle: true, globalName: "turns", write: false });

const scripts = {
  "/cutcard.js": read("../dist/cutcard.min.js"),
  "/cutcard-face-down.min.js": read("../dist/cutcard-face-down.min.js"),
  "/cutcard-mldsa.min.js": read("../dist/cutcard-mldsa.min.js"),
  "/check.js": `import { Guard, localShuffle, MaskedNumber, verifyHand } from "./cutcard.js";
    const files = ${JSON.stringify(files)};
    const { trust, file } = files[0];
    // As in two tabs, only the Web Lock keeps these guards apart.
    const items = new Map();
    const storage = () => ({ getItem: (key) => items.get(key), setItem: (key, value) => items.set(key, value) });
    const guards = await Promise.all([1, 2].map(() => Guard.open({ trust, origin: "poker.example/log1", table: "t-0", storage: storage() })));
    const seeds = await Promise.all(guards.map(async (guard) => (await guard.seed(file.commit, { seat: 0 })).seed));
    const hands = await Promise.all(files.map(({ file, trust }) => verifyHand(file, trust)));
    export default {
      verdicts: hands.map(({ verdict }) => verdict),
      cards: hands[0].cards.join(" "),
      seedLengths: [...new Set(seeds)].map((seed) => seed.length),
      distinctCards: new Set(localShuffle()).size,
      masked: new MaskedNumber(-(2 ** 53 - 1)).value,
    };`,
  "/worker.js": 'import("./check.js").then((module) => postMessage(module.default), (error) => postMessage(String(error)));',
  "/seat.js": seat.outputFiles[0].text,
  "/player.js": `import { SeatGuard } from "./seat.js";
    export default await SeatGuard.open({ trust: ${JSON.stringify(new Log().trust)}, table: "t", player: "p", rules: ${rules} });`,
};
const server = createServer(({ url }, response) => {
  response.writeHead(200, { "Content-Type": scripts[url] ? "text/javascript" : "text/html" }).end(scripts[url]);
}).listen(0, "127.0.0.1");
await once(server, "listening");
after(() => server.close().closeAllConnections());

for (const name of BROWSERS) {
  describe(name, () => {
    let browser;
    before(async () => (browser = await launch(name)));
    after(() => browser?.close());

    async function openTab() {
      const page = await browser.newPage();
      await page.goto(`http://127.0.0.1:${server.address().port}/`, { timeout: 0 });
      return page;
    }

    test("the single module works in a page and in a worker", async () => {
      const page = await openTab();
      const want = { verdicts: files.map(({ want }) => want), cards: hands.cases[0].cards, seedLengths: [64], distinctCards: 52, masked: -(2 ** 53 - 1) };
      assert.deepEqual(await page.evaluate('import("/check.js").then((module) => module.default)'), want);
      const inWorker = 'new Promise((done) => { new Worker("/worker.js", { type: "module" }).onmessage = (e) => done(e.data); })';
      assert.deepEqual(await page.evaluate(inWorker), want);
    });

    test("without an origin, a page from a file still takes the lock, and a sandboxed frame goes without", async (t) => {
      const folder = mkdtempSync(join(tmpdir(), "cutcard-"));
      t.after(() => rmSync(folder, { recursive: true }));
      const script = turns.outputFiles[0].text;
      writeFileSync(join(folder, "game.html"), `<script>${script}</script>`);
      const page = await browser.newPage();
      await page.goto(pathToFileURL(join(folder, "game.html")).href, { timeout: 0 });
      assert.equal(await page.evaluate('turns.locked("t", async () => (await navigator.locks.query()).held.length)'), 1);

      const srcdoc = `<script>${script}; turns.locked("t", async () => "ran").catch(String).then((said) => parent.postMessage(said, "*"))</script>`;
      const inFrame = `new Promise((done) => {
        onmessage = (e) => done(e.data);
        document.body.append(Object.assign(document.createElement("iframe"), ${JSON.stringify({ sandbox: "allow-scripts", srcdoc })}));
      })`;
      assert.equal(await (await openTab()).evaluate(inFrame), "ran");
    });

    test("two tabs share a seat's tickets, disclose a seed for one commit only, and keep its cards across a reload", async () => {
      const tabs = [await openTab(), await openTab()];
      const call = (tab, method, ...args) =>
        tab.evaluate(`import("/player.js").then((module) => module.default.${method}(...${JSON.stringify(args)}))`);
      const follow = (tab, hand) => call(tab, "follow", { hand: hand.number, seats: 2, seat: 1, setup: hand.setup }, hand.feed(1));
      const [tickets, same] = await Promise.all(tabs.map((tab) => call(tab, "tickets")));
      assert.deepEqual(same, tickets);

      const log = new Log();
      const decks = [new Hand(log, 1, [{}, tickets[0]])];
      decks.push(new Hand(log, 2, [{}, tickets[0]], { before: decks[0] }));
      for (const [i, tab] of tabs.entries()) await follow(tab, decks[i]);
      const seeds = await Promise.all(tabs.map((tab, i) => call(tab, "disclose", i + 1)));
      assert.equal(seeds.filter(Boolean).length, 1);

      const hand = decks[seeds.findIndex(Boolean)];
      await hand.deal([undefined, seeds.find(Boolean)]);
      await tabs[1].reload({ timeout: 0 });
      const { mine, mayAct, report } = await follow(tabs[1], hand);
      assert.deepEqual([mine, mayAct, summary(report)], [[hand.open(2).card, hand.open(3).card], true, "open"]);
    });
  });
}
