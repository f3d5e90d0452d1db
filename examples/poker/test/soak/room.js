// One thread of the soak: an appliance, a game server and its bots.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { promisify } from "node:util";
import { parentPort, workerData } from "node:worker_threads";
import { verifyHand } from "cutcard";
import { Client } from "cutcard/client";
import { Appliance, program } from "../../../../shuffle/js/test/appliance.js";
import { knowledge, positionOf } from "../../dist/server/hand.js";
import { Room } from "../../dist/server/room.js";
import { Table } from "../../dist/server/table.js";
import { NEVER_MS, sum, until } from "../rig.js";
import { Bot } from "./bot.js";
import { count, counts, FAULTS, strikes } from "./faults.js";

const TABLES = Object.entries({ a: 2, b: 2, c: 2, d: 2, e: 3, f: 3, g: 4, h: 6 });

// Node's WebCrypto hands each small hash to another thread, which costs far more than the hash.
crypto.subtle.digest = async (algorithm, data) => createHash(algorithm).update(data).digest();
console.error = () => {}; // the server tells of each fault

const appliance = new Appliance();
process.on("exit", () => appliance.daemon.kill());
const { socket, trust, trustFile } = await appliance.start();
const client = await Client.open({ socket, trust, retryForMs: NEVER_MS });
let restarting = Promise.resolve();

const stored = new Map();
const store = {
  get: (key) => stored.get(key),
  set(key, text) {
    if (strikes("server dies before a write")) throw new Error("died");
    if (!stored.has(key) || !key.includes(".")) void checkWrite(key, JSON.parse(text));
    stored.set(key, text);
    if (strikes("server dies after a write")) throw new Error("died");
  },
};

async function checkWrite(key, value) {
  if (value.sitters) assert.equal(sum(value.sitters.map(({ chips }) => chips)), value.bank, key);
  if (value.closed) checkHand(value);
  if (!key.endsWith(".hand")) return;
  if (strikes("appliance killed")) restarting = restarting.then(() => appliance.kill()).then(() => appliance.start());
  assert.equal((await verifyHand(value, trust)).verdict, "valid", key);
}

function checkHand(hand) {
  const { stacks } = hand.ending;
  if (!stacks) return count("hands given up");
  const { draws, seats } = positionOf(hand);
  assert.equal(sum(stacks), sum(hand.setup.seats.map(({ chips }) => chips)));
  const turned = draws.flatMap(({ positions }) => positions.map(String));
  assert.deepEqual(Object.keys(knowledge(hand).cards).sort(), turned.sort());
  if (count("hands played") % 500 === 0) console.log(`Thread ${workerData.seed}: ${counts["hands played"]} hands`);
  if (seats.some(({ shown }) => shown)) count("hands with a showdown");
  if (hand.history.some((line) => line.includes("side pot"))) count("hands with a side pot");
}

const lossy = {};
for (const step of ["commit", "deal", "draw", "close", "handFile"]) {
  lossy[step] = async (...args) => {
    const reply = await client.faceDown[step](...args);
    if (strikes("lost reply from the appliance")) throw new Error("lost");
    return reply;
  };
}

const house = { appliance: lossy, store, fill: 0, actMs: NEVER_MS, seedMs: NEVER_MS, idleMs: NEVER_MS, pauseMs: 0 };
const room = new Room((name) => new Table(name, house));
const bots = TABLES.flatMap(([table, size]) =>
  Array.from({ length: size }, (_, n) => new Bot(room, table, `Bot ${n}`, trust)),
);
await Promise.all(bots.map((bot) => bot.openTab()));

// No clock runs out by itself, so a table that is stuck stays stuck, and fails the run here.
const numbers = () => TABLES.map(([table]) => room.table(table).state.hand?.number ?? 0);
while (!(counts["hands played"] >= workerData.hands && Object.keys(FAULTS).every((fault) => counts[fault]))) {
  const before = numbers();
  await until(() => numbers().every((number, i) => number > before[i]));
}
for (const bot of bots) bot.stop();
for (const [table] of TABLES) room.table(table).stop();

await restarting;
await client.key();
await promisify(execFile)(program("cutcard"), ["audit", "--trust", trustFile, socket]);
for (const bot of bots) {
  const { findings } = await bot.tabs[0].guard.tally();
  for (const [code, times] of Object.entries(findings)) count(`counted as lag: ${code}`, times);
}
client.close();
await appliance.remove();
parentPort.postMessage(counts);
