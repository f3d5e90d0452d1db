// Bots play on the real daemon, through the real server and guards, while everything between them goes wrong.
// POKER_HANDS says how many hands are played, and POKER_SEED chooses the faults.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mock, test } from "node:test";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { promisify } from "node:util";
import { verifyHand } from "cutcard";
import { Client } from "cutcard/client";
import { Appliance, program } from "../../../shuffle/js/test/appliance.js";
import { Player } from "../dist/player/player.js";
import { decide } from "../dist/player/strategy.js";
import { knowledge, positionOf } from "../dist/server/hand.js";
import { Room } from "../dist/server/room.js";
import { Table } from "../dist/server/table.js";
import { seeded } from "./random.js";

const HANDS = Number(process.env.POKER_HANDS ?? 60);
const TABLE_SIZES = [2, 2, 2, 2, 3, 3, 4, 6];
const NEVER_MS = 2 ** 30;
/** What lag can leave behind. Any other finding is a false one. */
const LAG = ["given-up", "named-missing", "dropped-action", "uncut", "skipped", "unclosed"];

/** Each fault comes at one in so many of its chances. */
const FAULTS = {
  "lost request": 150,
  "lost reply": 150,
  "request sent twice": 150,
  "request repeated much later": 150,
  "slow seed": 40,
  "clock runs out": 60,
  "double click": 30,
  "second tab": 60,
  reload: 300,
  "player leaves": 100,
  "player sits out": 150,
  "lost reply from the appliance": 200,
  "server dies before a write": 1000,
  "server dies after a write": 1000,
  "appliance killed": Math.ceil(HANDS / 10) + 15,
};

const random = seeded(process.env.POKER_SEED ?? 1);
const counts = {};
const count = (what, by = 1) => (counts[what] = (counts[what] ?? 0) + by);
const chances = {};
/** Also at its tenth chance, so that a short run has every kind. */
const strikes = (fault) =>
  ((chances[fault] = (chances[fault] ?? 0) + 1) === 10 || random(FAULTS[fault]) === 0) && count(fault);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

test(`${HANDS} hands with faults make no chip, lose none, and accuse nobody`, async (t) => {
  mock.method(console, "error", () => {}); // the server tells of each fault
  const appliance = await new Appliance().start();
  const client = await Client.open({ socket: appliance.socket, trust: appliance.trust });
  const { promise: finished, ...outcome } = withResolvers();
  const checked =
    (check) =>
    (...args) =>
      void Promise.resolve()
        .then(() => check(...args))
        .catch(outcome.reject);
  let restarting = Promise.resolve();

  const stored = new Map();
  const onStored = checked(async (key, value) => {
    if (value.sitters) assert.equal(sum(value.sitters.map(({ chips }) => chips)), value.bank, key);
    if (value.closed) checkHand(value);
    if (!key.endsWith(".hand")) return;
    assert.equal((await verifyHand(value, appliance.trust)).verdict, "valid", key);
    if (strikes("appliance killed")) restarting = restarting.then(() => appliance.kill()).then(() => appliance.start());
    if (counts["hands played"] >= HANDS) outcome.resolve();
  });
  const store = {
    get: (key) => stored.get(key),
    set(key, text) {
      if (strikes("server dies before a write")) throw new Error("died");
      if (!stored.has(key) || !key.includes(".")) onStored(key, JSON.parse(text));
      stored.set(key, text);
      if (strikes("server dies after a write")) throw new Error("died");
    },
  };
  const house = {
    appliance: lossy(client.faceDown),
    store,
    fill: 0,
    actMs: NEVER_MS,
    seedMs: NEVER_MS,
    idleMs: NEVER_MS,
    pauseMs: 0,
  };
  const room = new Room((name) => new Table(name, house));
  const names = TABLE_SIZES.map((_, i) => `soak-${i}`);
  const bots = names.flatMap((table, i) =>
    Array.from({ length: TABLE_SIZES[i] }, (_, n) => new Bot(room, table, `Bot ${n}`, appliance.trust, checked)),
  );

  t.after(async () => {
    await restarting;
    client.close();
    await appliance.remove();
  });
  const progress = setInterval(() => console.log(`${counts["hands played"]} hands played`), 60_000);
  try {
    await Promise.all([finished, ...bots.map((bot) => bot.openTab())]);
  } finally {
    clearInterval(progress);
    for (const bot of bots) bot.stop();
    for (const name of names) room.table(name).stop();
  }

  await restarting;
  await client.key();
  await promisify(execFile)(program("cutcard"), ["audit", "--trust", appliance.trustFile, appliance.socket]);
  for (const bot of bots) {
    const { hands, findings } = await bot.tabs[0].guard.tally();
    count("hands followed by a guard", hands);
    for (const [code, times] of Object.entries(findings)) count(`counted as lag: ${code}`, times);
  }
  for (const what of Object.keys(counts).sort()) t.diagnostic(`${what}: ${counts[what]}`);
  for (const fault of Object.keys(FAULTS)) assert.ok(counts[fault], `there was no ${fault}`);
});

function checkHand(hand) {
  const { stacks } = hand.ending;
  if (!stacks) return count("hands given up");
  const { draws, seats } = positionOf(hand);
  assert.equal(sum(stacks), sum(hand.setup.seats.map(({ chips }) => chips)));
  assert.deepEqual(
    Object.keys(knowledge(hand).cards).sort(),
    draws.flatMap(({ positions }) => positions.map(String)).sort(),
  );
  count("hands played");
  if (seats.some(({ shown }) => shown)) count("hands with a showdown");
  if (hand.history.some((line) => line.includes("side pot"))) count("hands with a side pot");
}

function lossy(steps) {
  const lose =
    (step) =>
    async (...args) => {
      const reply = await steps[step](...args);
      if (strikes("lost reply from the appliance")) throw new Error("lost");
      return reply;
    };
  return Object.fromEntries(["commit", "deal", "draw", "close", "handFile"].map((step) => [step, lose(step)]));
}

function withResolvers() {
  const result = {};
  result.promise = new Promise((resolve, reject) => Object.assign(result, { resolve, reject }));
  return result;
}

class Bot {
  tabs = [];
  #storage = new Map();
  #late = [];
  #stopped = false;

  constructor(room, table, name, trust, checked) {
    Object.assign(this, { room, table, name, trust, checked });
  }

  async openTab() {
    const onReport = this.checked(({ findings, evidence }) => {
      assert.deepEqual(
        findings.filter(({ code }) => !LAG.includes(code)),
        [],
        JSON.stringify(evidence.player),
      );
    });
    const guard = { trust: this.trust, player: this.name, storage: this.#storage, pollMs: 0, onReport };
    const onChange = this.checked((tab) => this.#play(tab));
    this.tabs.push(
      await Player.open({ table: this.table, send: (request) => this.#send(request), guard, onChange, retryMs: 5 }),
    );
    if (this.#stopped) this.stop();
  }

  stop() {
    this.#stopped = true;
    for (const tab of this.tabs) tab.stop();
  }

  async #send(request) {
    await yieldTurn();
    if (this.#stopped || strikes("lost request")) throw new Error("lost");
    const deliver = (request) => this.room.answer(this.name, structuredClone(request));
    if (request.do !== "watch") {
      if (strikes("request sent twice")) deliver(request).catch(() => {});
      if (strikes("request repeated much later")) this.#late.push(request);
      if (this.#late.length > 0 && random(20) === 0) deliver(this.#late.shift()).catch(() => {});
    }
    if (request.do === "seed" && strikes("slow seed")) await this.#runClockOut();
    if (request.do === "act" && strikes("clock runs out")) await this.#runClockOut();
    const reply = JSON.stringify(await deliver(request));
    if (strikes("lost reply")) throw new Error("lost");
    return JSON.parse(reply);
  }

  async #runClockOut() {
    const table = this.room.table(this.table);
    table.since = 0;
    table.wake();
    await yieldTurn();
  }

  async #play(tab) {
    const { scene, trouble } = tab;
    if (trouble) return assert.match(trouble.message, /^(lost|died|table \S+ has stopped)$/, trouble.stack);
    if (this.#stopped || !this.tabs.includes(tab)) return;
    const { room, hand, choices } = scene;
    if (hand?.outcome === "played") {
      const paid = this.room.table(this.table).hand(hand.hand).ending.stacks;
      assert.deepEqual(
        hand.position.seats.map(({ stack }) => stack),
        paid,
      );
      if (this.tabs.length > 1) return this.#closeTab(tab);
    }
    if (strikes("reload")) return this.openTab().then(() => this.#closeTab(tab));
    if (!room.you) return tab.tell({ do: "sit", name: this.name, chips: 100 + random(400) });
    if (room.you.out) await tab.tell({ do: "sit-in" }).catch(expectRefusal);
    if (choices.length === 0) return;

    if (strikes("player leaves")) return tab.leave();
    if (strikes("player sits out")) await tab.tell({ do: "sit-out" }).catch(expectRefusal);
    if (strikes("second tab"))
      return this.openTab()
        .then(() => tab.act(scene, decide(scene, random)))
        .catch(expectRefusal);
    const action = decide(scene, random);
    const clicks = strikes("double click") ? [action, action] : [action];
    await Promise.all(clicks.map((action) => tab.act(scene, action).catch(expectRefusal)));
  }

  #closeTab(tab) {
    if (this.tabs.length === 1) return;
    this.tabs = this.tabs.filter((other) => other !== tab);
    tab.stop();
  }
}

const expectRefusal = (error) =>
  assert.match(error.message, /has passed|is over|moved on|cannot act|no seat/, error.stack);
