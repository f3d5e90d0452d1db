// Each way in which a house can cheat the player at seat 1. In a summary, ! marks a finding that signed records prove.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { evidenceJson, verifyHand } from "cutcard";
import { program } from "./appliance.js";
import { Hand } from "./dealer.js";
import { textHash } from "./log.js";
import { summary, Table } from "./table.js";

const OTHER = textHash("the house's own");
const dir = mkdtempSync(join(tmpdir(), "cutcard-js-"));
after(() => rmSync(dir, { recursive: true }));

/** Takes a step after the deal that it keeps from the players, and then turns the flop as usual. */
const secretly = (step, { look = true } = {}) => async (table) => {
  await table.deal();
  step(table.hand).hidden = true;
  await table.bet();
  table.hand.up(3);
  await table.push();
  if (look) await table.guards[1].sweep();
};

const dealt = (cheat) => async (table) => {
  await table.deal();
  await cheat(table.hand, table);
};

const withEnvelope = (make) => async (table) => {
  await table.commit();
  await table.hand.deal(await table.seeds());
  const { hand } = table;
  hand.steps[0].envelopes[1] = await make(hand, (openings) => hand.seal(hand.seats[1].key, hand.steps[0].receipt.record, openings));
};

const cheats = [
  ["looks at their cards", "failed hidden-step peek!", secretly((hand) => hand.show(1))],
  ["looks, with no publisher to ask", "failed hidden-step", secretly((hand) => hand.show(1), { look: false })],
  ["looks, and signs no history", "failed hidden-step peek wrong-history", secretly((hand) => hand.show(1, (record) => record.replace(/context .*\n/, "")))],
  ["looks, and then goes silent", "failed peek!", dealt((hand, table) => Object.assign(hand.show(1), { hidden: true }) && table.guards[1].sweep())],
  ["looks at a mucked hand", "failed hidden-step exposed-hand!", secretly((hand) => hand.show(0))],
  ["turns the river early", "failed hidden-step early-card!", secretly((hand) => hand.up(1))],
  ["turns the flop early, and shows it late", "failed early-card!", dealt(async (hand, table) => {
    const flop = Object.assign(hand.up(3), { hidden: true });
    await table.bet();
    flop.hidden = false;
  })],
  ["turns the flop for a history that it foresaw", "failed wrong-history", dealt(async (hand, table) => {
    await table.bet();
    hand.up(3, (record) => record.replace(/context .*/, `context ${OTHER}`));
  })],
  ["puts its own key at their seat", "failed wrong-key", (table) => table.commit({ seats: ([a, b]) => [a, { ...b, key: OTHER }] })],
  ["leaves their key out", "failed wrong-key", (table) => table.commit({ seats: ([a, { pledge }]) => [a, { pledge }] })],
  ["puts its own pledge at their seat", "failed wrong-key", (table) => table.commit({ seats: ([a, b]) => [a, { ...b, pledge: OTHER }] })],
  ["copies their ticket to another seat", "failed wrong-key", (table) => table.commit({ seats: ([, b]) => [b, b] })],
  ["replaces their whole ticket", "warning foreign-ticket", (table) => table.commit({ seats: ([a]) => [a, { pledge: OTHER, key: OTHER }] })],
  ["swaps a card of the board", "failed false-card", dealt(async (hand, table) => {
    await table.bet();
    hand.up(3).cards[2] = { ...hand.open(20), position: 6 };
  })],
  ["swaps a hole card", "failed false-card", withEnvelope((hand, seal) => seal([hand.open(2), { ...hand.open(20), position: 3 }]))],
  ["gives them another seat's cards", "failed false-card", withEnvelope((hand, seal) => seal([hand.open(0), hand.open(1)]))],
  ["gives them another seat's envelope", "failed false-card", withEnvelope((hand) => hand.steps[0].envelopes[0])],
  ["withholds their cards", "warning unopened", withEnvelope(() => undefined)],
  ["deals again after seeing their seed", "failed ticket-reused!", async (table) => {
    await table.commit();
    await table.seeds();
    table.hand.close("unused oops");
    await table.commit({ seats: () => table.hand.seats });
  }],
  ["pays the wrong player", "failed wrong-payout!", dealt((_, table) => table.finish("seat 1 wins"))],
  ["closes a hand as played before its end", "failed illegal-line!", dealt((hand) => hand.close())],
  ["skips their turn", "failed illegal-line", dealt((hand) => hand.lines.push("seat 0 times out", "seat 0 times out"))],
  ["acts in their name", "failed forged-action", dealt((hand) => hand.lines.push("seat 0 times out", `seat 1 folds #${"0".repeat(32)}`))],
  ["plays their action again", "failed forged-action", dealt(async (hand, table) => {
    await table.bet();
    hand.up(3);
    hand.lines.push("seat 0 times out", hand.lines[1]);
  })],
  ["rewrites the history", "failed wrong-history", dealt(async (hand, table) => {
    await table.bet();
    await table.push();
    hand.lines[0] = "seat 0 times out";
  })],
  ["changes the stakes", "failed wrong-terms", (table) => table.commit({ setup: "stakes 10/20" })],
  ["changes the game", "failed wrong-terms", (table) => table.commit({ edit: (record) => record.replace("flop 2", "flop 4") })],
  ["changes the hand's name", "failed wrong-terms", (table) => table.commit({ edit: (record) => record.replace("deck", "ref 7\ndeck") })],
  ["commits one hand twice", "failed conflict!", (table) => table.commit().then(() => table.commit({ number: 1 }))],
  ["breaks the chain of commits", "failed conflict!", (table) => table.commit().then(() => table.commit({ before: undefined }))],
  ["publishes another step than it showed", "failed conflict! given-up!", dealt(async (hand, table) => {
    const fork = Object.assign(new Hand(table.log, 1, hand.seats), hand, { steps: [...hand.steps] });
    fork.show(1);
    hand.close("voided oops");
    await table.push();
    table.published = () => fork;
    await table.guards[1].sweep();
  })],
  ["leaves their seed out of the cut", "failed bad-record!", async (table) => {
    await table.commit();
    await table.hand.deal([(await table.seeds())[0], undefined]);
  }],
];

for (const [name, want, cheat] of cheats) {
  test(`a house that ${name}`, async (t) => {
    const table = await Table.open(t);
    await cheat(table);
    await table.push();
    const { report, mayAct } = await (await table.guard(1)).view(table.hand.number);
    assert.deepEqual([summary(report), table.alerts.at(-1)], [want, want]);
    assert.deepEqual([mayAct, await table.guards[1].disclose(report.hand)], [false, undefined]);

    // The file itself holds only what verified. The command leads with the player's notes.
    const text = evidenceJson(report.evidence);
    assert.notEqual((await verifyHand(text, table.log.trust)).verdict, "invalid");
    writeFileSync(join(dir, "trust"), table.log.trust);
    const { status, stdout, stderr } = spawnSync(program("cutcard"), ["verify", "--trust", "trust", "-"], { cwd: dir, input: text, encoding: "utf8" });
    assert.equal(status === 1, report.status === "failed", stdout + stderr);
  });
}

test("two tabs never disclose one seed for two commits", async (t) => {
  const table = await Table.open(t);
  await table.commit();
  await table.commit({ seats: () => table.hand.seats });
  const seeds = await Promise.all([table.guards[1].disclose(2), (await table.guard(1)).disclose(1)]);
  assert.deepEqual(seeds.map((seed) => seed?.length), [64, undefined]);
  assert.deepEqual((await table.guards[1].reports()).map(summary), ["open", "open"]);

  // Knowing the seed, the house prefers the first deck.
  const [first] = table.hands;
  await first.deal([await table.guards[0].disclose(2), seeds[0]]);
  const { report, mayAct, cut } = await table.guards[1].follow(table.terms(1, first), first.feed(1));
  assert.deepEqual([summary(report), mayAct, cut], ["failed ticket-reused!", false, false]);
});

test("junk in a feed does not get lines past the rules", async (t) => {
  const table = await Table.open(t);
  await table.deal();
  await table.bet();
  const feed = table.hand.feed(1);
  const { history, report } = await table.guards[1].follow(table.terms(1), { ...feed, steps: [...feed.steps, {}] });
  assert.deepEqual([history.length, summary(report)], [1, "warning unreadable"]);
});

test("an old hand cannot be played again, once its notes are gone", async (t) => {
  const table = await Table.open(t);
  await table.deal();
  const [terms, feed] = [table.terms(1), table.hand.feed(1)];
  await table.finish();
  await table.commit({ number: 3 });
  await table.guards[1].forget(1);
  const { mayAct, report } = await table.guards[1].follow(terms, feed);
  assert.deepEqual([mayAct, summary(report)], [false, "warning unclosed"]);
});

test("a step is not taken behind the back of a player who acts, however lax the rules", async (t) => {
  const lax = ({ history, moves }) => ({ due: history.length === 0 && moves.length === 0 ? [{ move: "up", count: 3 }] : [] });
  const table = await Table.open(t, { rules: lax });
  await table.deal();
  const flop = Object.assign(table.hand.up(3), { hidden: true });
  table.hand.lines.push("seat 0 times out");
  await table.push();
  table.hand.lines.push((await table.guards[1].act(1, "calls")).line);
  flop.hidden = false;
  assert.equal(summary((await table.push()).report), "failed hidden-step");
});
