// The known answers that the Go code is held to.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { UnreadableError, verifyHand } from "cutcard";
import { checkOpenings, cutOf, pieceNames, run, wholeGame } from "../dist/facedown/deck.js";
import { recordId } from "../dist/facedown/record.js";
import { openEnvelope } from "../dist/seat/secrets.js";

const read = (path) => JSON.parse(readFileSync(new URL(`../../${path}`, import.meta.url)));
const hands = read("proof/testdata/hands.json");
const damage = read("proof/testdata/damage.json");
const faceDown = read("testdata/face-down.json");

async function judge(file, player) {
  return verifyHand(JSON.stringify(file), damage.trust, player).catch((error) => {
    assert.ok(error instanceof UnreadableError, error);
    return { verdict: "unreadable", reason: error.message };
  });
}

test("hands of version 1", async () => {
  assert.ok(hands.cases.length > 0);
  for (const { name, file, expect, outcome, cards, seats, board } of hands.cases) {
    const got = await verifyHand(file, hands.trust);
    assert.deepEqual(
      [got.verdict, got.outcome, got.cards?.join(" "), got.seats?.map((seat) => seat.join(" ")), got.board?.join(" ")],
      [expect, outcome, cards, seats, board],
      `${name}: ${got.reason}`,
    );
  }
});

test("face-down hands", async () => {
  assert.ok(faceDown.cases.length > 0);
  for (const { name, file, expect, outcome, cards } of faceDown.cases) {
    const got = await verifyHand(JSON.stringify(file), faceDown.trust);
    assert.equal(got.verdict, expect, `${name}: ${got.reason}`);
    if (expect === "valid") assert.deepEqual([got.outcome, got.opened], [outcome, cards], name);
  }
});

test("the worked face-down hand: its cut, and the envelopes that Go sealed", async () => {
  const { commit, commit_id, deal, locks, seats, cut, cards } = faceDown.worked;
  assert.equal(await recordId(commit), commit_id);
  const deck = { names: pieceNames(wholeGame({})), locks: Buffer.from(locks, "base64") };
  deck.cut = await cutOf(commit_id, seats.map(({ seed }) => seed), 52);
  assert.equal(deck.cut.join(" "), cut);
  const keys = [...commit.matchAll(/^seat \w+ (\w+)$/gm)].map(([, key]) => key);
  assert.equal(keys.length, 3);
  for (const [seat, key] of keys.entries()) {
    const openings = await openEnvelope({ key, privateKey: seats[seat].private_key }, await recordId(deal), seats[seat].envelope);
    const opened = await checkOpenings(deck, openings, run(2 * seat, 2));
    assert.deepEqual(opened.map(({ card }) => card), cards.split(" ").slice(2 * seat, 2 * seat + 2));
  }
});

test("damage accuses nobody, and what the log signed is never damage", async () => {
  assert.ok(damage.damage.length > 0 && damage.signed.length > 0);
  for (const { name, hand, path, old, new: fresh, expect } of damage.damage) {
    const file = structuredClone(damage.hands[hand]);
    const parent = path.slice(0, -1).reduce((value, member) => value[member], file);
    parent[path.at(-1)] = parent[path.at(-1)].replaceAll(old, fresh);
    const { verdict, reason } = await judge(file);
    assert.equal(verdict, expect, `${name}: ${reason}`);
    if (expect === "unreadable") assert.match(reason, /fetch it again/, name);
  }
  for (const { name, file, expect } of damage.signed) assert.equal((await judge(file)).verdict, expect, name);
});

test("a mistyped seed accuses nobody", async () => {
  assert.ok(damage.seeds.length > 0);
  for (const { name, hand, seed, commit, expect } of damage.seeds) {
    const { verdict, reason } = await judge(damage.hands[hand], { seed, commit });
    assert.equal(verdict, expect, `${name}: ${reason}`);
  }
});
