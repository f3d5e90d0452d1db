// Face-down hands on the real daemon.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { hashText, VerificationError, verifyHand } from "cutcard";
import { Client, feedFor, seedMatches } from "cutcard/client";
import { SeatGuard } from "cutcard/seat";
import { Appliance } from "./appliance.js";
import { sha256, textHash } from "./log.js";
import { summary } from "./table.js";

const appliance = await new Appliance().start();
const { socket, trust } = appliance;
const client = await Client.open({ socket, trust });
const { faceDown } = client;
after(() => {
  client.close();
  return appliance.remove();
});

const seed = textHash("a seed");
const pledge = sha256("cutcard/v2 pledge", Buffer.from(seed, "hex")).toString("hex");
const flop = { moves: [{ move: "up", count: 3 }] };
const steps = {
  commit: (c, table, params) => c.commit(table, 1, { seats: [{ pledge }, {}], ...params }),
  deal: (c, table, params) => c.deal(table, 1, { seats: [{ seed }, {}], ...params }),
  draw: (c, table, params) => c.draw(table, 1, 1, { ...flop, ...params }),
  close: (c, table, params) => c.close(table, 1, params),
};

async function play(table) {
  const replies = {};
  for (const [name, take] of Object.entries(steps)) replies[name] = await take(faceDown, table);
  return replies;
}

test("one guard follows a table through each kind of deck and move", async () => {
  const table = "mixed";
  const moves = [{ move: "down", count: 2, seat: 0 }, { move: "down", count: 1, seat: -1 }, { move: "down", count: 1, seat: 1 }, { move: "up", count: 1 }];
  const games = [
    [{ hole: 4, deck: "short" }, [...flop.moves, { move: "show", position: 4, count: 4 }], 4],
    [{ layout: "free", hole: 1, decks: 8, jokers: 16 }, [...moves, { move: "show", position: 4, count: 1 }], 3],
    [{ layout: "free", deck: "numbers", size: 512 }, moves, 2],
  ];
  const rules = (at) => (at.moves.length === 0 ? { due: games[at.terms.hand - 1][1] } : { over: true });
  const guard = await SeatGuard.open({ trust, table, player: "p", rules, storage: new Map(), pollMs: 0 });
  for (const [i, [game, moves, held]] of games.entries()) {
    const terms = { hand: i + 1, seats: 2, seat: 0, game, ref: `deal-${i}`, setup: "stakes" };
    const { hand, ref } = terms;
    const [ticket] = await guard.tickets();
    const commit = await faceDown.commit(table, hand, { ...game, ref, seats: [ticket, {}], context: await hashText("stakes") });
    await guard.follow(terms, feedFor(0, { commit, steps: [], history: "" }));
    const seed = await guard.disclose(hand);
    assert.deepEqual([await seedMatches(ticket.pledge, seed), await seedMatches(pledge, seed), await seedMatches(pledge, 5)], [true, false, false]);

    const context = await hashText("");
    const steps = await faceDown.batch([
      { op: "deal", table, hand, seats: [{ seed }, {}] }, { op: "draw", table, hand, draw: 1, moves, context }, { op: "close", table, hand, context },
    ]);
    assert.ifError(steps.find((step) => step instanceof Error));
    const { mine, board, report } = await guard.follow(terms, feedFor(0, { commit, steps, history: "" }));
    const told = await verifyHand(await faceDown.handFile(table, hand), trust, report.evidence.player);
    assert.deepEqual([summary(report), mine.length, told.verdict, told.board], ["verified", held, "valid", board]);
    assert.ok(Object.keys(told.opened).every((position) => position !== "0"), "the game server has none of the player's cards");
  }
});

test("a new client goes on with a hand after the daemon was killed, and gets the same cards", async (t) => {
  const table = "crash";
  await steps.commit(faceDown, table);
  const [dealt, drawn] = [await steps.deal(faceDown, table), await steps.draw(faceDown, table)];
  await appliance.kill();
  const fresh = await Client.open({ socket, trust });
  t.after(() => fresh.close());
  const [again] = await Promise.all([fresh.faceDown.dealt(table, 1), appliance.start()]);
  assert.deepEqual([again.seats, (await fresh.faceDown.drawn(table, 1, 1)).cards], [dealt.seats, drawn.cards]);
  assert.deepEqual(await fresh.table(table), { table, next_hand: 2, face_down: true, open: [{ hand: 1, state: "dealt", draws: 1 }] });
  await fresh.faceDown.draw(table, 1, 2, flop);
  assert.equal((await faceDown.close(table, 1)).outcome, "played");
});

test("once the seed is forgotten, a repeat gives the receipt alone", async () => {
  const first = await play("forgotten");
  await faceDown.commit("forgotten", 2, { seats: [{ pledge }, {}] });
  assert.equal((await faceDown.close("forgotten", 2, { void: "late", missing: [0] })).outcome, "unused");
  for (const [name, { receipt, ...rest }] of Object.entries(await play("forgotten"))) {
    assert.deepEqual([receipt.record, rest], [first[name].receipt.record, { table: "forgotten", hand: 1 }]);
  }
});

test("a player's bad seed fails that deal alone", async () => {
  await Promise.all(["good", "wrong", "junk"].map((table) => steps.commit(faceDown, table)));
  const results = await faceDown.batch(Object.entries({ good: seed, wrong: pledge, junk: "\ud800" })
    .map(([table, seed]) => ({ op: "deal", table, hand: 1, seats: [{ seed }, {}] })));
  assert.deepEqual(results.map((result) => result.code ?? result.name ?? "ok"), ["ok", "bad_request", "RangeError"]);
});

test("a reply that is not what was asked, or not what its receipt says, is refused", async (t) => {
  const decoy = await play("decoy");
  for (const [i, [step, change, asked]] of [
    ["commit", { locks: decoy.commit.locks }], ["commit", {}, { hole: 4 }], ["commit", {}, { seats: [{}, { pledge }] }], ["commit", {}, { ref: "r" }],
    ["deal", { receipt: decoy.deal.receipt }], ["deal", { seats: decoy.deal.seats }], ["deal", { seats: [{}, {}] }],
    ["draw", { cards: decoy.draw.cards }], ["draw", { cards: [] }], ["draw", {}, { moves: [{ move: "up", count: 1 }] }], ["draw", {}, { context: seed }],
    ["close", { outcome: "voided" }], ["close", {}, { void: "misdeal" }],
  ].entries()) {
    const table = `tampered-${i}`;
    const replies = await play(table);
    const [fooled] = await appliance.through(t, ({ results }) => results && { results: [{ ...replies[step], ...change }] });
    await assert.rejects(steps[step](fooled.faceDown, table, asked), VerificationError, `case ${i}`);
  }
});
