// An honest house, with all that can go wrong around it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { UnreadableError, VerificationError, verifyHand } from "cutcard";
import { Hand, idOf, rules } from "./dealer.js";
import { Log, Signer } from "./log.js";
import { summary, Table } from "./table.js";

const reports = async (guard) => (await guard.reports()).map(summary);

test("an honest hand is verified, and its evidence is a hand file with no private key", async (t) => {
  const table = await Table.open(t);
  const dealt = await table.deal();
  const names = (...positions) => positions.map((position) => table.hand.open(position).card);
  assert.deepEqual([dealt.mine, dealt.mayAct, dealt.cut, Object.keys(dealt.cards)], [names(2, 3), true, true, ["2", "3"]]);
  const { board, cards, report } = await table.finish();
  assert.deepEqual([board, [cards[0], cards[1]], table.alerts], [names(4, 5, 6, 7), names(0, 1), ["open", "verified"]]);

  const link = new URL(await table.guards[1].link(1));
  const text = Buffer.from(/^#evidence=([\w-]+)$/.exec(link.hash)[1], "base64url").toString();
  assert.deepEqual([link.origin, JSON.parse(text)], [table.publisher, JSON.parse(JSON.stringify(report.evidence))]);
  assert.match(text, /^[ -~]+$/);
  const got = await verifyHand(text, table.log.trust, report.evidence.player);
  assert.deepEqual([got.verdict, got.opened, got.steps.map(({ lines }) => lines)], ["valid", cards, [undefined, 2, 4, 4, 5]]);
  const secrets = [...[...table.storage.values()].join().matchAll(/"(?:privateKey|actionKey)":"(\w+)"/g)];
  assert.ok(secrets.length > 0 && secrets.every(([, secret]) => !text.includes(secret)));
});

test("reloads, second tabs, double clicks and old feeds change nothing", async (t) => {
  const table = await Table.open(t);
  const [tab, other] = [table.guards[1], await table.guard(1)];
  assert.deepEqual(...(await Promise.all([tab.tickets(), other.tickets()])));
  await table.commit();
  const old = table.hand.feed(1);
  assert.equal(await other.disclose(1), await tab.disclose(1));
  await table.hand.deal(await table.seeds());
  await table.push();
  assert.deepEqual(...(await Promise.all([1, 2].map(() => table.guards[0].act(1, "checks", 0)))));
  table.guards[1] = await table.guard(1);
  const { mine } = await table.finish();
  await assert.rejects(tab.act(1, "checks", 1), VerificationError);
  const again = await other.follow(table.terms(1), old);
  assert.deepEqual([again.mine, again.stage, table.alerts], [mine, "closed", ["open", "verified"]]);
});

test("an action needs the turn that the player saw, open cards, and no move due", async (t) => {
  const table = await Table.open(t);
  await table.commit();
  await assert.rejects(table.guards[1].act(1, "checks"), /cannot act/);
  await table.hand.deal(await table.seeds());
  table.hand.lines.push("seat 0 times out");
  await table.push();
  await assert.rejects(table.guards[1].act(1, "checks", 0), /moved on/);
  await assert.rejects(table.guards[1].act(1, "checks\nseat 0 folds"), RangeError);
  table.hand.lines.push((await table.guards[1].act(1, "checks", 1)).line);
  assert.equal((await table.push()).mayAct, false);
});

test("a seed that cannot be stored is not disclosed", async (t) => {
  const table = await Table.open(t);
  await table.commit();
  t.mock.method(table.storage, "set", () => Promise.reject(new Error("full")));
  await assert.rejects(table.guards[1].disclose(1), /full/);
});

test("a slow seed is counted, and the next hand is played with the key alone", async (t) => {
  const table = await Table.open(t);
  await table.commit();
  await table.seeds();
  table.hand.close("unused late-seed\nmissing 1");
  await table.push();
  const { key } = table.hand.seats[1];
  assert.equal((await table.deal({ seats: ([first]) => [first, { key }] })).cut, false);
  await table.finish();
  await table.deal();
  await table.finish();
  assert.deepEqual(await reports(table.guards[1]), ["warning given-up named-missing", "warning uncut!", "verified"]);
  assert.deepEqual(await table.guards[1].tally(), { hands: 3, findings: { "given-up": 1, "named-missing": 1, uncut: 1 } });
});

test("tickets that the house spent in hands which never came are replaced", async (t) => {
  const table = await Table.open(t);
  const stale = await table.guards[1].tickets();
  await table.commit({ number: 3, seats: ([first]) => [first, { key: stale[0].key }] });
  const pledges = [...stale, ...(await table.guards[1].tickets())].map(({ pledge }) => pledge);
  assert.equal(new Set(pledges).size, 4);
});

test("an action that loses the race with the clock, and a void without a history, are warnings", async (t) => {
  const table = await Table.open(t);
  await table.deal();
  table.hand.lines.push("seat 0 times out");
  await table.push();
  await table.guards[1].act(1, "calls");
  table.hand.lines.push("seat 1 times out");
  table.hand.up(3);
  table.hand.close("voided admin", (record) => record.replace(/context .*\n/, ""));
  assert.equal(summary((await table.push()).report), "warning given-up! dropped-action");
});

test("what nobody signed accuses nobody, and clears when the real thing comes", async (t) => {
  const table = await Table.open(t);
  await table.deal();
  await table.bet();
  table.hand.up(3);
  const feed = table.hand.feed(1);
  const [deal, flop] = feed.steps;
  const withFlop = (receipt) => ({ steps: [deal, { ...flop, receipt: { ...flop.receipt, ...receipt } }] });
  for (const change of [
    withFlop({ record: flop.receipt.record.replace("up 4 3", "up 4 4") }), withFlop({ proof: flop.receipt.proof.trim() }), withFlop(feed.commit),
    { steps: [deal, null] }, { steps: 5 }, { history: "half a line" }, { history: "\n".repeat(5000) }, { commit: {} },
  ]) {
    assert.equal(summary((await table.guards[1].follow(table.terms(1), { ...feed, ...change })).report), "warning unreadable");
  }
  assert.equal(summary((await table.push()).report), "open");
  await assert.rejects(table.guards[1].follow({ ...table.terms(1), hand: 2 }, feed), /for hand 1/);
});

test("an old feed after a damaged one accuses nobody", async (t) => {
  const table = await Table.open(t, { rules: (at) => (at.history.length > 2 && at.moves.length === 0 ? assert.fail("no flop") : rules(at)) });
  await table.deal();
  await table.bet();
  const old = table.hand.feed(1);
  const flop = table.hand.up(3);
  table.hand.lines.push("seat 0 times out");
  const damaged = { ...flop, receipt: { ...flop.receipt, proof: flop.receipt.proof.trim() } };
  await table.guards[1].follow(table.terms(1), { ...table.hand.feed(1), steps: [...old.steps, damaged] });
  assert.equal(summary((await table.guards[1].follow(table.terms(1), old)).report), "open");
  assert.equal((await table.push()).mayAct, true);
});

test("hands that come late no longer count as skipped", async (t) => {
  const table = await Table.open(t);
  for (let number = 1; number <= 4; number++) {
    table.hands.push(new Hand(table.log, number, [{}, {}], { before: table.hand }));
    table.hand.close("unused empty");
  }
  const skipped = [];
  for (const hand of [0, 3, 2, 1].map((i) => table.hands[i])) {
    await table.guards[1].follow(table.terms(1, hand), hand.feed(1));
    skipped.push((await table.guards[1].reports()).filter((report) => /skipped/.test(summary(report))).map(({ hand }) => hand));
  }
  assert.deepEqual(skipped, [[], [4], [3], []]);
});

test("a close is published only once the trust file's witnesses have cosigned it", async (t) => {
  const witness = new Signer("w.example", 4);
  const table = await Table.open(t, { trust: `log ${new Log().signer.vkey}\nwitness w ${witness.vkey}\nquorum w\n` });
  await table.deal();
  await table.finish();
  const now = Date.now();
  t.mock.method(Date, "now", () => now + 600_000);
  await table.guards[1].sweep();
  assert.deepEqual(await reports(table.guards[1]), ["warning unpublished"]);
  const cosigned = (index) => table.log.receipt(index, { signers: [table.log.signer, witness] });
  table.published = () => ({ records: () => ({ ...table.hand.records(), commit: cosigned(1), proof: cosigned(6).proof }) });
  await table.guards[1].sweep();
  assert.deepEqual(await reports(table.guards[1]), ["verified"]);
});

test("a hand that the player left is followed in the publisher's log, and checked once its feed comes", async (t) => {
  const table = await Table.open(t);
  const guard = table.guards[1];
  await table.deal();
  await guard.leave();
  table.hand.lines.push("seat 0 times out", "seat 1 times out");
  table.hand.up(3);
  table.hand.lines.push("seat 0 times out", "seat 1 times out");
  table.hand.up(1);
  table.hand.show(0);
  table.hand.lines.push("seat 0 wins");
  table.hand.close();
  await guard.sweep();
  assert.deepEqual([await reports(guard), (await guard.view(1)).outcome, await guard.unfinished()], [["warning unseen"], "played", [1]]);
  await table.push();
  await table.commit({ number: 9 });
  await table.commit({ number: 12 });
  assert.deepEqual(await reports(guard), ["verified", "warning unclosed", "warning skipped"]);
});

test("the guard sweeps by itself, and reports a close that is ten minutes late", async (t) => {
  const table = await Table.open(t);
  await table.deal();
  await table.finish();
  await table.deal();
  table.published = () => ({ records: () => "<html>" });
  await table.guards[1].sweep();
  assert.deepEqual(await reports(table.guards[1]), ["verified", "open"]);
  const now = Date.now();
  t.mock.method(Date, "now", () => now + 600_000);
  await new Promise((done) => {
    table.guard(1, { pollMs: 1, onReport: ({ hand }) => hand === 2 && done() }).then((guard) => t.after(() => guard.close()));
  });
  assert.deepEqual(await reports(table.guards[1]), ["warning unpublished", "warning unclosed"]);
});

test("another device plays on with the exported secrets, and can disclose no seed of its own accord", async (t) => {
  const table = await Table.open(t);
  const { mine } = await table.deal();
  await table.bet();
  table.hand.up(3);
  const [unused] = await table.guards[1].tickets();
  const { secrets, key } = await table.guards[1].exportSecrets();
  assert.equal((await table.guards[1].exportSecrets()).key, key);

  const phone = (table.guards[1] = await table.guard(1, { storage: new Map() }));
  assert.equal(summary((await table.push()).report), "warning foreign-ticket");
  await assert.rejects(phone.importSecrets(secrets, "ab".repeat(32)), UnreadableError);
  await phone.importSecrets(`${secrets}\r\n`, ` 0x${key.toUpperCase()}`);
  const view = await table.push();
  assert.deepEqual([view.mine, view.mayAct, summary(view.report), view.report.evidence.player.commit], [mine, true, "open", idOf(table.hand.commit.record)]);
  await table.commit({ seats: ([first]) => [first, unused] });
  assert.equal(await phone.disclose(2), undefined);

  // The phone cannot tell for which commit the first device discloses that seed.
  const first = await table.guard(1);
  await first.follow(table.terms(1), table.hand.feed(1));
  await table.hand.deal([await table.guards[0].disclose(2), await first.disclose(2)]);
  const { cut, mayAct, report } = await table.push();
  assert.deepEqual([cut, mayAct, summary(report)], [false, true, "warning uncut"]);
});

test("no seed is disclosed under an escrow key that the client does not know", async (t) => {
  const key = "ab".repeat(32);
  for (const [escrow, want, digits] of [[[], "warning unknown-escrow!", undefined], [[`0x${key}`], "open", 64]]) {
    const table = await Table.open(t, { escrow });
    const { report } = await table.commit({ edit: (record) => record.replace("context", `escrow ${key}\ncontext`) });
    assert.deepEqual([summary(report), (await table.guards[1].disclose(1))?.length], [want, digits]);
  }
});

test("a watcher sees the public cards alone", async (t) => {
  const table = await Table.open(t);
  await table.deal();
  await table.finish();
  const { cards, report } = await (await table.guard(2)).follow(table.terms(undefined), table.hand.feed());
  assert.deepEqual([Object.keys(cards).join(""), summary(report)], ["014567", "verified"]);
});

test("storage stays bounded, while failures and counts are kept", async (t) => {
  const table = await Table.open(t, { publisher: undefined });
  await table.commit({ setup: "other stakes" });
  for (let hand = 2; hand <= 24; hand++) {
    const tickets = await Promise.all(table.guards.map(async (guard) => (await guard.tickets())[0]));
    table.hands.push(new Hand(table.log, hand, tickets, { before: table.hand }));
    table.hand.close("unused empty");
    await table.push();
  }
  const kept = (await table.guards[1].reports()).map(({ hand }) => hand);
  assert.deepEqual([kept.slice(0, 2), kept.length, table.storage.size], [[1, 5], 21, 2 * (21 + 2)]);
  await table.guards[1].forget(1);
  assert.deepEqual([await table.guards[1].view(1), (await table.guards[1].tally()).hands], [undefined, 24]);
});

test("a rival who copies an earlier ticket from the log cannot frame the house", async (t) => {
  const table = await Table.open(t);
  await table.deal();
  await table.finish();
  const { key } = table.hand.seats[1];
  const { report } = await table.commit({ seats: ([, own]) => [{ key }, own] });
  assert.equal(summary(report), "open");
});
