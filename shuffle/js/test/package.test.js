import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { Appliance } from "./appliance.js";
import { cases } from "./cases.js";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const firstProgram = (path) => /```js.*\n([^]*?)```/.exec(readFileSync(path, "utf8"))[1];

test("packed and installed elsewhere, it runs the program of its README, which type-checks", async (t) => {
  const appliance = await new Appliance().start();
  t.after(() => appliance.remove());
  const run = (command, ...args) => execFileSync(command, args, { cwd: appliance.scratch, encoding: "utf8" });
  const write = (name, text) => writeFileSync(join(appliance.scratch, name), text);

  write("package.json", "{}");
  run("npm", "install", "--prefer-offline", "--no-audit", `./${run("npm", "pack", "--silent", here("..")).trim()}`);
  write("hand.mjs", firstProgram(join(appliance.scratch, "node_modules/cutcard/README.md")));
  run(here("../node_modules/.bin/tsc"), "--strict", "--noEmit", "--checkJs", "--skipLibCheck", "--module", "nodenext", "--types", "node",
    "--typeRoots", here("../node_modules/@types"), "hand.mjs");

  for (const time of ["first", "second"]) {
    const output = run(process.execPath, "hand.mjs");
    assert.match(output, /^.. .. on (.. .. ..) verified valid\n.. .. on \1 verified valid\n$/, time);
    assert.equal(new Set(output.match(/\b[2-9TJQKA][cdhs]\b/g)).size, 7);
  }
});

test("the single module is at most 15 KB gzipped", () => {
  assert.ok(gzipSync(readFileSync(here("../dist/cutcard.min.js"))).length <= 15_000);
});

test("the single module needs no other file for version 1, and gives no verdict that needs a missing one", async (t) => {
  const dir = mkdtempSync(join(tmpdir(), "cutcard-js-"));
  t.after(() => rmSync(dir, { recursive: true }));
  copyFileSync(here("../dist/cutcard.min.js"), join(dir, "alone.mjs"));
  const { verifyHand } = await import(pathToFileURL(join(dir, "alone.mjs")));
  const [hands, faceDown] = ["proof/testdata/hands.json", "testdata/face-down.json"].map((path) =>
    JSON.parse(readFileSync(here(`../../${path}`))));
  for (const { name, file, expect } of hands.cases) assert.equal((await verifyHand(file, hands.trust)).verdict, expect, name);
  await assert.rejects(verifyHand(faceDown.cases[0].file, faceDown.trust), /cutcard-face-down\.min\.js/);
});

test("with the files beside it, the single module gives every edge case its verdict, or its own UnreadableError", async () => {
  const { UnreadableError, verifyHand } = await import("cutcard/cutcard.min.js");
  const unreadable = (error) => ({ verdict: error instanceof UnreadableError ? "unreadable" : error });
  for (const { name, want, file, trust, player } of cases) {
    assert.equal((await verifyHand(file, trust, player).catch(unreadable)).verdict, want, name);
  }
});

test("only the seat's guard brings in HPKE", async () => {
  for (const [entry, want] of [["cutcard", false], ["cutcard/seat", true]]) {
    const stdin = { contents: `export * from "${entry}";`, resolveDir: here(".") };
    const { metafile } = await build({ stdin, bundle: true, format: "esm", write: false, metafile: true });
    assert.equal(Object.keys(metafile.inputs).some((path) => path.includes("node_modules/hpke/")), want, entry);
  }
});
