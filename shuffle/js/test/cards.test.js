import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { cardId, cardName, dealPoker, localShuffle, MaskedNumber, newShoe, seededShuffle } from "cutcard";
import { deckSeed, genesis, hashSeed, seatHash } from "../dist/shuffle.js";
import { seeded } from "./log.js";

const vectors = JSON.parse(readFileSync(new URL("../../testdata/shuffles.json", import.meta.url)));

test("the shared vectors", async () => {
  assert.ok(vectors.some(({ rejections }) => rejections > 0));
  for (const v of vectors) {
    if (v.origin) assert.equal(await genesis(v.origin, v.table), v.prev_seed);
    assert.equal(await hashSeed(v.server_seed), v.seed_hash);
    const seats = await Promise.all(v.seats.map((seed) => seed && seatHash(v.seed_hash, seed)));
    assert.equal(await deckSeed(v.server_seed, v.prev_seed, seats), v.deck_seed, v.name);
    assert.equal((await seededShuffle(v.deck_seed.toUpperCase(), v.deck, v.decks)).map(cardName).join(" "), v.cards, v.name);
  }
});

test("cards and shoes", () => {
  assert.deepEqual([0, 12, 13, 51].map(cardName), ["2c", "Ac", "2d", "As"]);
  assert.deepEqual(newShoe().map(cardName).map(cardId), [...Array(52).keys()]);
  assert.deepEqual([newShoe("spanish", 6).length, newShoe("short").length], [288, 36]);
  for (const wrong of [
    () => cardName(52), () => cardName(0.5), () => cardId("10s"), () => cardId("length"),
    () => newShoe("toString"), () => newShoe("standard", 9), () => dealPoker(newShoe(), "omaha", 12),
  ]) {
    assert.throws(wrong, RangeError);
  }
});

test("the local shuffle skips a word that would bias it, and may leave a card in place", (t) => {
  // The first word is above the limit for 36 cards. Each later one swaps a position with itself.
  const words = [2 ** 32 - 1, ...newShoe("short").keys()].map((word, i) => (i === 0 ? word : 35 - word));
  t.mock.method(crypto, "getRandomValues", (array) => array.map(() => words.shift() ?? 0));
  assert.deepEqual(localShuffle("short"), newShoe("short").reverse());
});

test("the local shuffle puts each card in each place equally often", (t) => {
  const below = seeded("local");
  t.mock.method(crypto, "getRandomValues", (array) => array.map(() => below(2 ** 32)));
  const [n, rounds] = [36, 1800];
  const counts = new Array(52 * n).fill(0);
  for (let round = 0; round < rounds; round++) localShuffle("short").forEach((card, place) => counts[card * n + place]++);
  const cells = newShoe("short").flatMap((card) => counts.slice(card * n, (card + 1) * n));
  const chiSquare = cells.reduce((sum, count) => sum + (count - rounds / n) ** 2 / (rounds / n), 0);
  // Its mean is n(n − 1) = 1260 and its deviation 51. Sattolo's algorithm scores over 3000.
  assert.ok(Math.abs(chiSquare - 1260) < 200, String(chiSquare));
});

test("a masked number holds every safe integer, under a fresh mask at each write", (t) => {
  const masks = t.mock.method(crypto, "getRandomValues");
  const values = Array.from({ length: 54 }, (_, bits) => 2 ** bits).flatMap((n) => [n - 1, n, n + 1]).filter(Number.isSafeInteger);
  const held = new MaskedNumber();
  for (const value of values.flatMap((n) => [n, 0 - n])) {
    held.value = value;
    assert.equal(held.value, value);
  }
  assert.equal(masks.mock.callCount(), 1 + 2 * values.length);
  held.value = 7;
  for (const wrong of [2 ** 53, 0.5, NaN, Infinity, "1"]) assert.throws(() => (held.value = wrong), RangeError);
  assert.equal(held.value, 7);
});
