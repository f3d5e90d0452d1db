import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { UnreadableError, verifyHand } from "cutcard";
import { cases } from "./cases.js";
import { Log, seeded, Signer } from "./log.js";

const vectors = JSON.parse(readFileSync(new URL("../../proof/testdata/hands.json", import.meta.url)));

function verdictOf(file, trust, player) {
  return verifyHand(file, trust, player).then(({ verdict }) => verdict, (error) => {
    assert.ok(error instanceof UnreadableError, error);
    return "unreadable";
  });
}

test("edge cases", async () => {
  const wrong = [];
  for (const { name, want, file, trust, player } of cases) {
    const got = await verdictOf(file, trust, player);
    if (got !== want) wrong.push(`${name}: ${got}`);
  }
  assert.deepEqual(wrong, []);
});

test("a Sigsum policy is told apart from a trust file", async () => {
  const policy = `log ${"ab".repeat(32)} https://sigsum.example\nquorum none\n`;
  await assert.rejects(verifyHand(vectors.cases[0].file, policy), /line 1: .*Sigsum.*vkeys/);
});

test("every index of every small tree", async () => {
  const log = new Log();
  for (let size = 1; size <= 17; size++) {
    log.add(log.hand(size).commit);
    for (let i = 0; i < size; i++) assert.equal(await verdictOf({ commit: log.receipt(i) }, log.trust), "open", `${i} of ${size}`);
  }
});

test("a development log is pointed out", async () => {
  for (const [origin, want] of [["dev.cutcard.invalid/1", true], ["poker.example/dev.cutcard.invalid/", false]]) {
    const log = new Log(origin);
    assert.equal((await verifyHand(log.file(log.hand(1)), log.trust)).development, want);
  }
});

test("a runtime without Ed25519 accuses nobody", async (t) => {
  t.mock.method(crypto.subtle, "verify", () => Promise.reject(new Error("not supported")));
  await assert.rejects(verifyHand(vectors.cases[0].file, vectors.trust), /not supported/);
});

function mutate(text, below) {
  const at = below(text.length);
  const pieces = ["", "\n", "\r", " ", "0", "=", "A", '"', "\\", "{", "+", "\u2028", "\ud800", text.slice(at, at + below(80))];
  return text.slice(0, at) + pieces[below(pieces.length)] + text.slice(at + below(3));
}

test("fuzz: no changed receipt passes, and no input gives anything but a verdict or a refusal", async () => {
  const below = seeded("fuzz");
  const log = new Log();
  const records = log.hand(1);
  const file = log.file(records);
  const trust = `log ${log.signer.vkey}\nwitness w ${new Signer("w", 4).vkey}\ngroup g 1 w\nquorum g\n`;
  for (let round = 0; round < 400; round++) {
    const step = Object.keys(file)[below(3)];
    const member = ["record", "proof"][below(2)];
    const changed = mutate(file[step][member], below);
    const verdict = await verdictOf({ ...file, [step]: { ...file[step], [member]: changed } }, log.trust);
    assert.equal(verdict === "valid", changed === file[step][member], JSON.stringify(changed));

    await verdictOf(new Log().file({ ...records, [step]: mutate(records[step], below) }), log.trust);
    await verdictOf(mutate(JSON.stringify(file), below), log.trust);
    assert.notEqual(await verdictOf(file, mutate(trust, below)), "valid");
  }
});
