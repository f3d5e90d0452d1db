import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { Client } from "cutcard/client";
import { Player } from "../dist/player/player.js";
import { connect } from "cutcard-plumbing/connect.js";
import { arrange, nextSetup, playing, sit } from "../dist/server/seating.js";
import { freePort, Rig, until } from "./rig.js";

const rig = new Rig();
const opened = [];
before(() => rig.start());
after(() => {
  for (const player of opened) player.stop();
  return rig.remove();
});

async function seat(table, name, url = rig.url, trust = rig.appliance.trust) {
  const guard = { trust, player: name, storage: new Map() };
  const player = await Player.open({ table, send: connect(url, randomUUID()), guard, onChange() {}, retryMs: 25 });
  opened.push(player);
  await player.tell({ do: "sit", name, chips: 1000 });
  return player;
}

/** Two players at a new table, the one whose turn it is first. */
async function headsUp(table) {
  const players = [await seat(table, "Ada"), await seat(table, "Bea")];
  const first = await until(() => players.find(({ scene }) => scene?.choices.length));
  return [first, players.find((player) => player !== first)];
}

test("the big blind moves on by one, and nobody posts it twice when the table shrinks to two", () => {
  const seating = { sitters: [], bigBlindChair: -1, bank: 0 };
  for (const name of ["A", "B", "C"]) sit(seating, name, name, 100);
  const next = () => {
    const { setup, bigBlindChair } = nextSetup(seating, playing(seating));
    seating.bigBlindChair = bigBlindChair;
    return [setup.seats[setup.button].chair, bigBlindChair];
  };
  assert.deepEqual(
    [next(), next(), next()],
    [
      [2, 0],
      [3, 2],
      [0, 3],
    ],
  );
  seating.sitters[0].outSince = 1;
  assert.deepEqual(
    [next(), next()],
    [
      [3, 2],
      [2, 3],
    ],
  );
});

test("bots fill the table, give way to people, and go when the people do", () => {
  const seating = { sitters: [], bigBlindChair: -1, bank: 0 };
  const bots = (isIdle = () => false) => (
    arrange(seating, 6, isIdle),
    seating.sitters.filter(({ botToken }) => botToken).length
  );
  sit(seating, "a", "  Zoe\u0308  K ", 100);
  assert.deepEqual([bots(), seating.sitters[0].name], [5, "Zoë K"]);
  for (const name of "BCDEF") sit(seating, name, name, 100);
  assert.throws(() => sit(seating, "g", "G", 100), /full/);
  assert.deepEqual(
    [bots(), seating.sitters.map(({ chair }) => chair).sort(), seating.bank],
    [0, [0, 1, 2, 3, 4, 5], 600],
  );
  assert.deepEqual([bots(() => true), seating.sitters, seating.bank], [0, [], 0]);
});

test("a bad request is refused with its reason", async () => {
  const post = (body, token = randomUUID()) =>
    fetch(`${rig.url}play`, { method: "POST", body, headers: { authorization: `Bearer ${token}` } });
  const at = (request) => JSON.stringify({ table: "bad", ...request });
  for (const [body, status, words, token] of [
    ["{}", 400, /bearer token/, "short"],
    ["null", 400, /JSON object/],
    [" ".repeat(20_000), 413, /16 KiB/],
    [at({ table: "A table" }), 400, /table's name/],
    [at({ do: "dance" }), 400, /does not know/],
    [at({ do: "sit", name: "<b>Ada</b>", chips: 1000 }), 400, /A name has/],
    [at({ do: "sit", name: "Ada", chips: "1000" }), 400, /Bring 100 to 2000/],
    [at({ do: "hand", hand: "1.hand" }), 400, /no such hand/],
    [at({ do: "act", hand: 1 }), 400, /a turn and a line/],
    [at({ do: "seed", hand: 1 }), 400, /is over/],
    [at({ do: "tickets" }), 400, /no seat/],
  ]) {
    const response = await post(body, token);
    assert.equal(response.status, status, body);
    assert.match(await response.text(), words);
  }
});

test("an action is taken once, at its turn, and from its own seat", async () => {
  const [first, second] = await headsUp("turns");
  const { hand, history, terms } = first.scene.hand;
  const act = { do: "act", hand, ...(await first.guard.act(hand, "calls 5")) };
  await assert.rejects(second.tell(act), /not your turn/);
  await assert.rejects(first.tell({ ...act, line: act.line.replace("calls 5", "calls 4") }), /do not allow/);
  await assert.rejects(first.tell({ ...act, line: `seat ${terms.seat} times out` }), /do not allow/);
  await Promise.all([first.tell(act), first.tell(act)]);
  await assert.rejects(first.tell({ ...act, line: act.line.replace("calls 5", "folds") }), /has passed/);
  assert.deepEqual(rig.stored("turns").hand.history, [...history, act.line]);
});

test("a ticket that has been in a commit is never taken again, even after a restart", async () => {
  const [first] = await headsUp("tickets");
  const used = rig.stored("tickets").hand.seats.map(({ ticket }) => ticket);
  await rig.restart();
  await first.tell({ do: "tickets", tickets: used });
  const held = rig.stored("tickets").sitters.flatMap(({ tickets }) => tickets);
  assert.deepEqual(
    held.filter(({ pledge }) => used.some((ticket) => ticket.pledge === pledge)),
    [],
  );
});

test("a hand that is voided behind the server's back gives every chip back, and play goes on", async () => {
  const [first, second] = await headsUp("voided");
  const client = await Client.open({ socket: rig.appliance.socket, trust: rig.appliance.trust });
  await client.faceDown.close("poker-voided", 1, { void: "operator" });
  client.close();
  await first.act(first.scene, { verb: "folds" });
  await until(() => second.scene.hand.hand === 2);
  assert.deepEqual(
    second.scene.hand.position.setup.seats.map(({ chips }) => chips),
    [1000, 1000],
  );
  assert.deepEqual(
    (await second.guard.view(1)).report.findings.map(({ code }) => code),
    ["given-up"],
  );
});

test("the clock folds a silent player and sits them out, and an idle seat is freed", async () => {
  const [first, second] = await headsUp("idle");
  await rig.restart({ POKER_ACT_MS: 0 });
  await until(() => [first, second].every(({ scene }) => scene.hand.report.status === "verified"));
  assert.ok(first.scene.room.you.out);
  assert.deepEqual(
    [first.scene.room.you.chips, second.scene.hand.history.at(-1)],
    [995, `seat ${second.scene.hand.terms.seat} wins 10`],
  );
  await rig.restart({ POKER_IDLE_MS: 1 });
  await until(() => !first.scene.room.you);
});

test("run.sh deals a lone visitor in with bots, and stops all that it started", async () => {
  const env = { ...process.env, PORT: 0, PUBLISHER_PORT: await freePort(), POKER_FILL: 2, POKER_SEED_MS: 2 ** 30 };
  const room = spawn(fileURLToPath(new URL("../run.sh", import.meta.url)), [join(rig.appliance.scratch, "run")], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(room, "exit");
  let url, config;
  try {
    for await (const line of createInterface(room.stdout)) if ((url = /Play at (\S+)/.exec(line)?.[1])) break;
    config = await (await fetch(`${url}config`)).json();
    const player = await seat("main", "Ada", url, config.trust);
    await until(() => player.scene?.hand?.mine.length === 2);
    await until(() =>
      fetch(`${config.publisher}hands/poker-main/1`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
  } finally {
    room.kill();
    await exited;
  }
  for (const address of [url, config.publisher]) await assert.rejects(fetch(address));
});
