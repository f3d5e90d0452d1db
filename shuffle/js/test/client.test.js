import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Guard, hashText, VerificationError, verifyHand } from "cutcard";
import { Client } from "cutcard/client";
import { deckSeed } from "../dist/shuffle.js";
import { Appliance } from "./appliance.js";
import { Log, seeded } from "./log.js";

const appliance = await new Appliance().start();
const { socket, trust } = appliance;
const client = await Client.open({ socket, trust });
after(() => {
  client.close();
  return appliance.remove();
});

const seats = [{ seed: "lucky 7" }, {}];

test("1,000 live hands of every game give the daemon's cards", async () => {
  const below = seeded("live");
  const tables = Array.from({ length: 100 }, (_, i) => {
    const layout = ["holdem", "omaha", "shoe"][i % 3];
    return { table: `live:${i}`, game: { layout, deck: ["standard", "spanish", "short"][below(3)], decks: layout === "shoe" ? 1 + below(8) : 1 } };
  });
  const someSeats = () => Array.from({ length: 2 + below(6) }, () => [{}, { seed: ` "Glück" 🍀\n${below(1e6)}` }][below(2)]);
  let verified = 0;
  for (let hand = 1; hand <= 10; hand++) {
    const context = hand % 2 ? await hashText(`hand ${hand}`) : undefined;
    const results = await client.batch(tables.flatMap(({ table, game }) => [
      { op: "commit", table, hand, ...game, context },
      { op: "deal", table, hand, seats: someSeats(), context },
      { op: "reveal", table, hand, void: below(10) ? undefined : "misdeal", context },
    ]));
    assert.ifError(results.find((result) => result instanceof Error));
    await Promise.all(tables.map(async (_, i) => {
      const [commit, deal, reveal] = results.slice(3 * i, 3 * i + 3);
      const got = await verifyHand({ commit: commit.receipt, deal: deal.receipt, reveal: reveal.receipt }, trust);
      assert.deepEqual([got.verdict, got.cards, got.seats, got.board], ["valid", deal.cards, deal.seats, deal.board]);
      verified++;
    }));
  }
  assert.equal(verified, 1000);
});

test("a guard follows a table that commits one hand ahead", async () => {
  const table = "guarded";
  const guard = await Guard.open({ trust, table });
  const give = async ({ receipt }) => [{}, { seed: (await guard.seed(receipt, { seat: 1 })).seed }];
  let deal = await client.deal(table, 1, { seats: await give(await client.commit(table, 1)) });
  let next = await client.commit(table, 2);
  for (let hand = 1; hand <= 3; hand++) {
    await guard.deal(hand, deal.receipt);
    await guard.sawHole(hand, deal.seats[1]);
    await guard.sawBoard(hand, deal.board);
    await guard.finished(hand);
    let reveal;
    [reveal, deal, next] = await client.batch([
      { op: "reveal", table, hand }, { op: "deal", table, hand: hand + 1, seats: await give(next) }, { op: "commit", table, hand: hand + 2 },
    ]);
    const { status, development } = await guard.reveal(hand, reveal.receipt);
    assert.deepEqual([status, development], ["verified", true]);
  }
});

test("reads, in a client that did not take the steps", async (t) => {
  const [fresh] = await appliance.through(t, () => {});
  for (const [i, game] of [{}, { layout: "omaha", deck: "short" }, { layout: "shoe", deck: "spanish", decks: 6 }].entries()) {
    await client.commit(`read-${i}`, 1, game);
    const { cards } = await client.deal(`read-${i}`, 1, { seats });
    assert.deepEqual((await fresh.dealt(`read-${i}`, 1)).cards, cards);
  }
  await fresh.reveal("read-2", 1);
  assert.equal((await verifyHand(await fresh.handFile("read-0", 1), trust)).verdict, "open");
  assert.deepEqual(await fresh.table("read-0"), { table: "read-0", next_hand: 2, open: [{ hand: 1, state: "dealt" }] });
  assert.deepEqual(await fresh.table("unplayed"), { table: "unplayed", next_hand: 1, open: [] });
  const open = [];
  for await (const { table } of fresh.tables({ open: true, pageSize: 1 })) if (table.startsWith("read-")) open.push(table);
  assert.deepEqual(open, ["read-0", "read-1"]);
  assert.ok(trust.includes((await fresh.key()).vkey));
});

test("each op of a batch fails alone, and a refusal is not retried", async (t) => {
  const [counted, bodies] = await appliance.through(t, () => {});
  const [table, hand] = ["mixed", 1];
  const results = await counted.batch([
    { op: "commit", table, hand },
    { op: "deal", table, hand, seats: [{ seed: "\ud800" }, {}] },
    { op: "commit", table: "a/../b", hand },
    { op: "commit", table, hand, deck: "short" },
    { op: "reveal", table, hand },
    { op: "deal", table, hand, seats },
  ]);
  const kinds = results.map((result) => result.code ?? result.name ?? "ok");
  assert.deepEqual(kinds, ["ok", "RangeError", "RangeError", "conflict", "out_of_order", "ok"]);
  await assert.rejects(counted.reveal(table, hand, { viod: "typo" }), { code: "bad_request" });
  await assert.rejects(counted.batch(Array(1025).fill({ op: "commit", table, hand })), RangeError);
  await assert.rejects(counted.deal(table, hand, { seats: Array(600).fill({ seed: "x".repeat(256) }) }), RangeError);
  assert.equal(bodies.length, 2);
});

const busy = (code) => ({ error: { code, message: "busy" } });

test("a lost reply, a timeout and a busy appliance get the same request again", async (t) => {
  const faults = ["drop", "hang", busy("overloaded"), busy("unavailable")];
  const [patient, bodies] = await appliance.through(t, (_, attempt) => faults[attempt - 1], { timeoutMs: 1000 });
  const { seed_hash } = await client.commit("retried", 1);
  assert.equal((await patient.commit("retried", 1, { deck: "standard" })).seed_hash, seed_hash);
  assert.ok(bodies.length > faults.length);
  assert.equal(new Set(bodies).size, 1);

  const [hasty] = await appliance.through(t, () => busy("overloaded"), { retryForMs: 0 });
  await assert.rejects(hasty.commit("retried", 1), { code: "unavailable" });
});

test("an archived hand is asked for once", async (t) => {
  const [pruned, bodies] = await appliance.through(t, () => busy("archived"));
  await assert.rejects(pruned.commit("pruned", 1), { code: "archived" });
  assert.equal(bodies.length, 1);
});

test("a batch is sent again until a step gets through, and so does not wait out a pause", async (t) => {
  const table = "paused";
  const ops = [{ op: "commit", table, hand: 1 }, { op: "deal", table, hand: 1, seats }, { op: "commit", table, hand: 2 }];
  const [paused, bodies] = await appliance.through(t, ({ results }, attempt) => void results.fill(busy("unavailable"), attempt === 1 ? 0 : 2));
  const [, deal, commit] = await paused.batch(ops);
  assert.deepEqual([deal.cards.length, commit.code, bodies.length], [52, "unavailable", 2]);
});

test("calls made together share requests, and fail alone", async (t) => {
  const [counted, bodies] = await appliance.through(t, () => {});
  const unsendable = assert.rejects(counted.reveal("together", 1, { void: "\ud800" }), RangeError);
  const early = assert.rejects(counted.commit("together", 2), { code: "out_of_order" });
  const tables = Array.from({ length: 1030 }, (_, i) => `together-${i}`);
  const replies = await Promise.all(tables.map((table) => counted.commit(table, 1)));
  await Promise.all([unsendable, early]);
  assert.deepEqual(replies.map(({ table }) => table), tables);
  assert.deepEqual(bodies.map((body) => JSON.parse(body).ops.length).sort((a, b) => a - b), [7, 1024]);
});

test("a reply that is not what was asked, or not what its receipt says, is refused", async (t) => {
  const other = "ab".repeat(32);
  await client.commit("decoy", 1);
  const decoy = await client.deal("decoy", 1, { seats });
  const steps = {
    commit: (c, table, params) => c.commit(table, 1, params),
    deal: (c, table, params) => c.deal(table, 1, { seats, ...params }),
    reveal: (c, table, params) => c.reveal(table, 1, params),
  };
  for (const [i, [step, change, asked]] of [
    ["commit", () => ({ seed_hash: other })],
    ["commit", () => ({ receipt: new Log().add("forged\n") })],
    ["commit", null, { deck: "short" }],
    ["commit", null, { context: other }],
    ["deal", () => ({ receipt: decoy.receipt })],
    ["deal", () => ({ deck_seed: other })],
    ["deal", ({ cards }) => ({ cards: cards.reverse() })],
    ["deal", ({ seats }) => ({ seats: seats.reverse() })],
    ["deal", null, { seats: [{}, { seed: "lucky 7" }] }],
    ["reveal", () => ({ server_seed: other })],
    ["reveal", null, { void: "misdeal" }],
  ].entries()) {
    const table = `tampered-${i}`;
    const replies = {};
    for (const [name, take] of Object.entries(steps)) replies[name] = await take(client, table);
    const [fooled] = await appliance.through(t, () => ({ results: [{ ...replies[step], ...change?.(replies[step]) }] }));
    await assert.rejects(steps[step](fooled, table, asked), VerificationError, `case ${i}`);
  }

  // Another deck that agrees with its own seed shows only at the reveal.
  const [fooled] = await appliance.through(t, ({ results: [{ cards, table, receipt }] }) => cards && { results: [{ ...decoy, table, receipt }] });
  await steps.commit(fooled, "swapped");
  await steps.deal(fooled, "swapped");
  await assert.rejects(steps.reveal(fooled, "swapped"), /does not follow from the reveal/);
});

test("a client that only read the deal again refuses a reveal of another server seed", async (t) => {
  const log = new Log();
  const [dealt, other] = [{}, { salt: "other" }].map((how) => log.hand(1, { table: "again", ...how }));
  const file = log.file(dealt);
  const { cards, seats, board, commit, deal, reveal } = await verifyHand(file, log.trust);
  const id = { table: "again", hand: 1 };
  const server_seed = /server-seed (\w+)/.exec(other.reveal)[1];
  const replies = [
    { ...id, receipt: file.deal, cards, seats, board, deck_seed: await deckSeed(reveal.serverSeed, reveal.prevSeed, deal.seats) },
    { commit: file.commit, deal: file.deal },
    { results: [{ ...id, receipt: log.add(other.reveal), outcome: "played", server_seed, prev_seed: reveal.prevSeed }] },
  ];
  const [restarted] = await appliance.through(t, () => replies.shift(), { trust: log.trust });
  assert.deepEqual((await restarted.dealt(commit.table, 1)).cards, cards);
  await assert.rejects(restarted.reveal("again", 1), /server seed is not the committed one/);
});

test("a call made while the daemon is down gets the same cards once it is back", async () => {
  await client.commit("crash", 1);
  const { cards } = await client.deal("crash", 1, { seats });
  await appliance.kill();
  const [again] = await Promise.all([client.deal("crash", 1, { seats }), appliance.start()]);
  assert.deepEqual(again.cards, cards);
});
