import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { chromium } from "playwright-core";
import { Appliance } from "./appliance.js";
import { headless } from "./chromium.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const bundle = readFileSync(here("../dist/cutcard.min.js"));

test("packed and installed elsewhere, it runs the manual's first program, which also type-checks", async (t) => {
  const appliance = await new Appliance().start();
  t.after(() => appliance.remove());
  const run = (command, ...args) => execFileSync(command, args, { cwd: appliance.scratch, encoding: "utf8" });
  const write = (name, text) => writeFileSync(join(appliance.scratch, name), text);

  write("package.json", '{"type": "module"}');
  run("npm", "install", "--offline", "--no-audit", `./${run("npm", "pack", "--silent", here("..")).trim()}`);
  const [, program] = /```js\n([^]*?)```/.exec(readFileSync(here("../../../docs/javascript.md"), "utf8"));
  write("first.js", program);
  write("typed.ts", program);
  assert.match(run(process.execPath, "first.js"), /^valid( [2-9TJQKA][cdhs]){5}\n$/);
  run(here("../node_modules/.bin/tsc"), "--strict", "--noEmit", "--skipLibCheck", "--module", "nodenext", "--types", "node",
    "--typeRoots", here("../node_modules/@types"), "typed.ts");
});

test("the single module is at most 15 KB compressed", () => {
  assert.ok(gzipSync(bundle).length <= 15_000);
});

test("the single module works in a page and in a worker", async (t) => {
  const vectors = JSON.parse(readFileSync(here("../../proof/testdata/hands.json")));
  const scripts = {
    "/cutcard.js": bundle,
    "/check.js": `import { Guard, localShuffle, MaskedNumber, verifyHand } from "./cutcard.js";
      const { trust, cases } = ${JSON.stringify(vectors)};
      // As in two tabs, only the Web Lock keeps these guards apart.
      const items = new Map();
      const storage = () => ({ getItem: (key) => items.get(key), setItem: (key, value) => items.set(key, value) });
      const guards = await Promise.all([1, 2].map(() => Guard.open({ trust, origin: "poker.example/log1", table: "t-0", storage: storage() })));
      const seeds = await Promise.all(guards.map(async (guard) => (await guard.seed(cases[0].file.commit, { seat: 0 })).seed));
      export default {
        hands: await Promise.all(cases.map(({ file }) => verifyHand(file, trust).then((got) => [got.verdict, got.cards?.join(" ")]))),
        seedLengths: [...new Set(seeds)].map((seed) => seed.length),
        distinctCards: new Set(localShuffle()).size,
        masked: new MaskedNumber(-(2 ** 53 - 1)).value,
      };`,
    "/worker.js": 'import("./check.js").then((module) => postMessage(module.default), (error) => postMessage(String(error)));',
  };
  const server = createServer(({ url }, response) => {
    response.writeHead(200, { "Content-Type": scripts[url] ? "text/javascript" : "text/html" }).end(scripts[url]);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const browser = await chromium.launch(headless);
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${server.address().port}/`);

  const want = { hands: vectors.cases.map(({ expect, cards }) => [expect, cards]), seedLengths: [64], distinctCards: 52, masked: -(2 ** 53 - 1) };
  assert.deepEqual(await page.evaluate('import("/check.js").then((module) => module.default)'), want);
  assert.deepEqual(await page.evaluate('new Promise((done) => { new Worker("/worker.js", { type: "module" }).onmessage = (e) => done(e.data); })'), want);
});
