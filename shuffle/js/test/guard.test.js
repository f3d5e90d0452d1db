import assert from "node:assert/strict";
import { test } from "node:test";
import { cardId, Guard, VerificationError, verifyHand } from "cutcard";
import { Log, textHash } from "./log.js";

function memory() {
  const items = new Map();
  return { getItem: async (key) => items.get(key), setItem: async (key, value) => items.set(key, value) };
}

async function sitDown(options) {
  const log = new Log();
  const alerts = [];
  const storage = memory();
  const reload = () => Guard.open({ trust: log.trust, table: "t", storage, onReport: (report) => alerts.push(report), ...options });
  const guard = await reload();
  const commit = (n, how) => log.add(log.hand(n, how).commit);

  /** Seeds and deals hand n honestly, with the player at seat 1. */
  async function start(n, how) {
    const file = { commit: commit(n, how) };
    const { seed } = await guard.seed(file.commit, { seat: 1 });
    const { deal, reveal } = log.hand(n, { seeds: ["other", seed, null], ...how });
    Object.assign(file, log.file({ deal, reveal }));
    await guard.deal(n, file.deal);
    return { file, ...(await verifyHand(file, log.trust)) };
  }

  async function play(n) {
    const { file, seats } = await start(n);
    await guard.sawHole(n, seats[1]);
    await guard.finished(n);
    return guard.reveal(n, file.reveal);
  }
  return { log, guard, alerts, reload, commit, start, play };
}

const summary = ({ status, findings }) => [status, ...findings.map(({ code }) => code)].join(" ");
const summaries = async (guard) => (await guard.reports()).map(summary);

test("an honest hand is verified, and its evidence is a hand file", async () => {
  const { log, guard, alerts, start } = await sitDown();
  const { file, seats, board } = await start(1);
  // Calls take effect in order, awaited or not.
  guard.sawHole(1, seats[1].map(cardId));
  guard.sawBoard(1, board.slice(0, 3));
  guard.sawBoard(1, board);
  guard.sawHole(1, seats[0], 0);
  guard.finished(1);
  const { evidence } = await guard.reveal(1, file.reveal);
  assert.deepEqual(alerts.map(summary), ["open", "verified"]);
  assert.equal(Object.keys(evidence.player.shown).length, 9);
  assert.equal((await verifyHand(JSON.stringify(evidence), log.trust, evidence.player)).verdict, "valid");
});

test("a commitment gets one seed, across races and reloads, and no other commitment gets it", async () => {
  const { guard, reload, commit } = await sitDown();
  const first = commit(1);
  const seeds = await Promise.all([guard.seed(first, { seat: 0, phrase: "Glück 🍀" }), guard.seed(first, { seat: 0 })]);
  seeds.push(await (await reload()).seed(first, { seat: 0 }));
  assert.match(seeds[0].seed, /^[0-9a-f]{64} Glück 🍀$/);
  assert.deepEqual(seeds, [seeds[0], seeds[0], seeds[0]]);
  assert.notEqual((await guard.seed(commit(2), { seat: 0, phrase: "Glück 🍀" })).seed, seeds[0].seed);
  await guard.forget(1);
  await assert.rejects(guard.seed(first, { seat: 0 }), /in order/);
});

test("two guards on one storage give one seed, and keep each other's notes", async () => {
  const { guard, reload, commit } = await sitDown();
  const [other, first, second] = [await reload(), commit(1), commit(2)];
  const [one, two] = await Promise.all([guard.seed(first, { seat: 0 }), other.seed(first, { seat: 0 }), other.watch(second)]);
  assert.deepEqual(one, two);
  assert.deepEqual((await guard.reports()).map(({ evidence }) => evidence.player.seed), [one.seed, undefined]);
});

test("the longest phrase fills a seed exactly", async () => {
  const { guard, commit } = await sitDown();
  for (const phrase of ["x".repeat(192), "\ud800"]) await assert.rejects(guard.seed(commit(1), { seat: 0, phrase }), RangeError);
  assert.equal((await guard.seed(commit(1), { seat: 0, phrase: "x".repeat(191) })).seed.length, 256);
});

test("no seed is drawn for a commitment that does not verify or is not the expected one", async (t) => {
  const context = textHash("rules");
  const { log, guard } = await sitDown({ context });
  const pinned = (how) => `${log.hand(1, how).commit}context ${context}\n`;
  const draws = t.mock.method(crypto, "getRandomValues");
  for (const [receipt, reason] of [
    [undefined, /needs a record/],
    [{ ...log.add("filler\n"), record: pinned() }, /not in the signed log/],
    [new Log("stranger").add(pinned()), /from stranger/],
    [log.add(pinned({ table: "u" })), /table u/],
    [log.add(pinned({ game: "short 1\nlayout holdem" })), /another game/],
    [log.add(log.hand(1).commit), /context/],
  ]) {
    await assert.rejects(guard.seed(receipt, { seat: 0 }), reason);
  }
  assert.equal(draws.mock.callCount(), 0);
  await guard.seed(log.add(pinned()), { seat: 0 });
  assert.equal(draws.mock.callCount(), 1);
});

test("a seed that cannot be stored is not given", async () => {
  const { getItem, setItem } = memory();
  const storage = { getItem, setItem: (key, value) => (value.includes('"seed":') ? Promise.reject(new Error("full")) : setItem(key, value)) };
  const { guard, commit } = await sitDown({ storage });
  await assert.rejects(guard.seed(commit(1), { seat: 0 }), /full/);
});

test("a second commitment, a second seat and a broken chain are conflicts", async () => {
  for (const [next, seat, kept] of [
    [(log) => log.hand(2, { salt: "again" }).commit, 0, 1],
    [(log) => log.hand(2).commit, 1, 0],
    [(log) => log.hand(3).commit.replace(/prev-hash .*/, `prev-hash ${textHash("other")}`), 0, 1],
    [(log) => log.hand(2).commit.replace("hand 2", "hand 9"), 0, 1],
  ]) {
    const { log, guard, commit } = await sitDown();
    await guard.seed(commit(2), { seat: 0 });
    await assert.rejects(guard.seed(log.add(next(log)), { seat }), VerificationError);
    assert.deepEqual(await summaries(guard), ["failed conflict"]);
    assert.equal((await guard.reports())[0].evidence.player.refused.length, kept);
  }
});

test("a deal must have the seed at the player's seat", async () => {
  for (const seeds of [(seed) => [seed, null], () => ["a", "b"]]) {
    const { log, guard, commit } = await sitDown();
    const { seed } = await guard.seed(commit(1), { seat: 1 });
    await assert.rejects(guard.deal(1, log.add(log.hand(1, { seeds: seeds(seed) }).deal)), /not in the deal at seat 1/);
    assert.deepEqual(await summaries(guard), ["failed seed-missing"]);
  }
});

test("a seat that is logged without a seed is a counted warning", async () => {
  const { guard, start } = await sitDown();
  for (const n of [1, 2]) {
    const { file, seats } = await start(n, { seeds: ["other", null] });
    await guard.deal(n, file.deal);
    await guard.sawHole(n, seats[1]);
    await guard.finished(n);
    const report = await guard.reveal(n, file.reveal);
    assert.equal(summary(report), "warning seed-late");
    assert.match(report.findings[0].message, new RegExp(`That makes ${n} at this table`));
  }
});

test("a board that is run again takes the next cards, and no others", async () => {
  for (const [want, ...boards] of [
    ["verified", [6, 7, 8, 9, 10], [11, 12, 13, 14, 15], [16, 17, 18, 19, 20]],
    ["verified", [6, 7, 8], [6, 7, 8, 9, 10], [6, 7, 8, 11], [6, 7, 8, 11, 12], [6, 7, 8, 9, 10]],
    ["verified", [6, 7, 8, 9, 10], [6, 7, 8, 9, 11]],
    ["failed", [6, 7, 8, 9, 10], [6, 7, 8, 9, 12]],
    ["failed", [6, 7, 8, 9, 11], [6, 7, 8, 9, 10]],
    ["failed", [6, 7, 8], [11, 12, 13]],
  ]) {
    const { guard, start } = await sitDown();
    const { file, cards } = await start(1);
    for (const board of boards) await guard.sawBoard(1, board.map((position) => cards[position]));
    await guard.finished(1);
    assert.equal((await guard.reveal(1, file.reveal)).status, want, JSON.stringify(boards));
  }
});

test("one guard follows a table whose game and context change by the hand", async () => {
  const { log, guard } = await sitDown({ context: textHash("usual") });
  for (const [n, layout] of [[1, "omaha"], [2, "holdem"]]) {
    const context = textHash(`hand ${n}`);
    const receipt = log.add(`${log.hand(n, { game: `standard 1\nlayout ${layout}` }).commit}context ${context}\n`);
    await assert.rejects(guard.seed(receipt, { seat: 0 }), VerificationError);
    const given = await guard.seed(receipt, { seat: 0, game: { layout }, context: `0x${context}` });
    assert.deepEqual(await guard.seed(receipt, { seat: 0 }), given);
  }
  assert.deepEqual(await summaries(guard), ["open", "open"]);
});

test("a damaged receipt fails no hand, and can be given again", async () => {
  const { guard, start } = await sitDown();
  const { file, seats } = await start(1);
  await guard.sawHole(1, seats[1]);
  await guard.finished(1);
  assert.equal(summary(await guard.reveal(1, { ...file.reveal, proof: file.reveal.proof.trim() })), "open");
  assert.equal(summary(await guard.reveal(1, file.reveal)), "verified");
});

test("a second deal is a conflict, and a repeat is not", async () => {
  const { log, guard, start } = await sitDown();
  const { file } = await start(1);
  await guard.deal(1, file.deal);
  assert.deepEqual(await summaries(guard), ["open"]);
  await assert.rejects(guard.deal(1, log.add(`${file.deal.record}seat -\n`)), /two deals/);
  assert.deepEqual((await guard.reports())[0].evidence.deal, file.deal);
  await assert.rejects(guard.deal(1, file.deal), /already failed/);
});

test("a wrong card fails the hand, whenever and wherever it was shown", async () => {
  for (const show of [
    (guard, { cards }) => guard.sawHole(1, [cards[2], cards[51]]),
    (guard, { seats }) => guard.sawHole(1, seats[0]),
    (guard, { cards }) => guard.sawBoard(1, cards.slice(7, 10)),
    (guard, { cards }) => guard.saw(1, 4, [cards[4]]).then(() => guard.saw(1, 4, [cards[5]])),
    (guard, { cards, file }) => guard.reveal(1, file.reveal).then(() => guard.saw(1, 0, [cards[1]])),
  ]) {
    const { guard, start } = await sitDown();
    const hand = await start(1);
    await guard.finished(1);
    await show(guard, hand);
    assert.match(summary(await guard.reveal(1, hand.file.reveal)), /^failed( wrong-card)+$/);
  }
});

test("a card that was shown right and then changed is in the evidence", async () => {
  const { guard, start } = await sitDown();
  const { file, cards } = await start(1);
  for (const card of [cards[4], cards[5]]) await guard.saw(1, 4, [card]);
  const { evidence, findings } = await guard.reveal(1, file.reveal);
  assert.deepEqual(evidence.player.findings, [{ code: "wrong-card", message: findings[0].message, severity: "failure" }]);
});

test("cards before the deal's receipt fail the hand", async () => {
  const { guard, commit } = await sitDown();
  await guard.seed(commit(1), { seat: 0 });
  await assert.rejects(guard.sawHole(1, ["As", "Ks"]), VerificationError);
  assert.deepEqual(await summaries(guard), ["failed early-cards"]);
});

test("a false reveal fails the hand, and is kept", async () => {
  const { log, guard, start } = await sitDown();
  await start(1);
  const reveal = log.add(log.hand(1, { salt: "other" }).reveal);
  const report = await guard.reveal(1, reveal);
  assert.equal(summary(report), "failed bad-receipt");
  assert.deepEqual(report.evidence.player.refused, [reveal]);
  assert.equal((await guard.reveal(1, undefined)).status, "failed");
});

test("voided and unused hands are reported", async () => {
  const { log, guard, commit, start } = await sitDown();
  await guard.reveal(1, (await start(1, { outcome: "voided crash" })).file.reveal);
  await guard.seed(commit(2), { seat: 1 });
  await guard.reveal(2, log.add(log.hand(2, { outcome: "unused left" }).reveal));
  assert.deepEqual(await summaries(guard), ["warning voided", "warning voided"]);
});

test("a hand logged as played that the player never saw is reported", async () => {
  const { guard, start } = await sitDown();
  assert.equal(summary(await guard.reveal(1, (await start(1)).file.reveal)), "warning unfinished no-cards");
});

test("a deal's receipt that never came is no accusation, and is checked if it comes late", async () => {
  for (const [outcome, seat, before, after] of [
    ["voided crash", 0, "warning voided no-deal", "warning voided"],
    ["played", 0, "warning no-deal unfinished no-cards", "warning unfinished no-cards"],
    ["voided crash", 1, "warning voided no-deal", "failed seed-missing voided"],
  ]) {
    const { log, guard, commit } = await sitDown();
    const { seed } = await guard.seed(commit(1), { seat });
    const { deal, reveal } = log.hand(1, { seeds: [seed, null], outcome });
    const file = log.file({ deal, reveal });
    assert.equal(summary(await guard.reveal(1, file.reveal)), before);
    await guard.deal(1, file.deal).catch((error) => assert.match(error.message, /not in the deal/));
    assert.deepEqual(await summaries(guard), [after]);
  }
});

test("skipped hands are reported, unless the player had left", async () => {
  const { guard, play } = await sitDown();
  await play(5);
  assert.match((await play(8)).findings[0].message, /^2 hand/);
  await guard.leave();
  await play(20);
  assert.deepEqual(await summaries(guard), ["verified", "warning skipped", "verified"]);
});

test("a reveal is overdue once the table moves on or the player leaves, and a late one still counts", async () => {
  const { guard, commit, start } = await sitDown();
  const { file, seats } = await start(1);
  await guard.sawHole(1, seats[1]);
  await guard.finished(1);
  await guard.watch(commit(2));
  assert.deepEqual(await summaries(guard), ["open", "open"]);
  await start(2);
  assert.deepEqual(await summaries(guard), ["warning unrevealed", "open"]);
  await guard.reveal(1, file.reveal);
  await guard.leave();
  assert.deepEqual(await summaries(guard), ["verified", "warning unrevealed unfinished"]);
});

test("a player who joins a shoe late is told that they gave no seed", async () => {
  const { log, guard } = await sitDown({ game: { deck: "spanish", decks: 6, layout: "shoe" } });
  const file = log.file(log.hand(4, { game: "spanish 6\nlayout shoe" }));
  await guard.deal(await guard.watch(file.commit), file.deal);
  assert.deepEqual(await summaries(guard), ["warning unseeded"]);
  await assert.rejects(guard.seed(file.commit, { seat: 0 }), /no longer take a seed/);
  await guard.saw(4, 100, (await verifyHand(file, log.trust)).cards.slice(100, 110));
  assert.equal(summary(await guard.reveal(4, file.reveal)), "warning unseeded");
});

test("only old verified hands are dropped", async () => {
  const { guard, start, play } = await sitDown({ storage: undefined });
  await start(1);
  for (let n = 2; n <= 23; n++) await play(n);
  assert.deepEqual((await guard.reports()).map(({ hand }) => hand), [1, ...Array.from({ length: 20 }, (_, i) => i + 4)]);
});
