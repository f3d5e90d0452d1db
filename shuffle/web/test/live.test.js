// The page and hands from a real publisher, compared with what the game socket dealt.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { BROWSERS, launch } from "./browsers.js";
import * as h from "./harness.js";

const TABLE = "eu:holdem-7";

/** Runs programs from bin/ in a folder of their own, until the test ends. */
function workshop(t) {
  const dir = mkdtempSync(join(tmpdir(), "cutcard-live-"));
  const running = [];
  const stopLast = async () => {
    const { child, ended } = running.pop();
    child.kill();
    await ended;
  };
  t.after(async () => {
    while (running.length > 0) await stopLast();
    rmSync(dir, { recursive: true, force: true });
  });
  const start = async (program, args, ready) => {
    const child = spawn(join(h.root, "bin", program), args);
    running.push({ child, ended: once(child, "close") });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
    return h.until(() => ready(output), () => assert.equal(child.exitCode, null, `${program} ended: ${output}`));
  };
  const appliance = async (name) => {
    const socket = join(dir, name, "game.sock");
    await start("cutcardd", ["dev", "--dir", join(dir, name)], () => call(socket, "/v1/key"));
    const trust = readFileSync(join(dir, name, "trust"), "utf8");
    return { socket, key: /^log (\S+)/m.exec(trust)[1] };
  };
  /** Publishes the last of the boxes, with the others as retired, and waits for that hand. */
  const publisher = async (boxes, hand) => {
    writeFileSync(join(dir, "trust"), `${boxes.map(({ key }) => `log ${key}\n`).join("")}quorum none\n`);
    const [current, ...retired] = boxes.map((_, n) => `state_dir = "state${n}"\n`).reverse();
    const settings = `socket = "${boxes.at(-1).socket}"\ntrust = "trust"\nlisten = "127.0.0.1:0"\nhold_reveals = "none"\n`;
    const config = join(dir, "publish.toml");
    writeFileSync(config, [settings + current, ...retired.reverse()].join("[[retired]]\n"));
    const url = await start("cutcard-publish", ["--config", config], (output) => `http://${/serving the log address=(\S+)/.exec(output)[1]}/`);
    await h.until(async () => assert.equal((await fetch(`${url}hands/${TABLE}/${hand}`)).status, 200));
    return url;
  };
  return { appliance, publisher, stopLast };
}

async function call(socketPath, path, body) {
  const [response] = await once(request({ socketPath, path, method: body ? "POST" : "GET" }).end(body && JSON.stringify(body)), "response");
  const reply = await text(response);
  assert.equal(response.statusCode, 200, reply);
  return JSON.parse(reply);
}

test("a live table", async (t) => {
  const { appliance, publisher, stopLast } = workshop(t);
  const [box, successor] = [await appliance("box"), await appliance("successor")];
  const { socket } = box;
  const step = (hand, name, body = {}) => call(socket, `/v1/tables/${TABLE}/hands/${hand}/${name}`, body);
  const seats = [{ seed: "lucky 7" }, {}, { seed: " Glück 🍀 <b>" }, {}];
  let deal;
  for (let hand = 1; hand <= 13; hand++) {
    await step(hand, "commit");
    if (hand !== 2) deal = await step(hand, "deal", { seats });
    await step(hand, "reveal", { 2: { void: "empty-table" }, 11: { void: "misdeal" } }[hand]);
  }
  for (const hand of [1, 2]) {
    const empty = { seats: [{}, {}] };
    const steps = { commit: empty, deal: empty, "draws/1": { moves: [{ move: "up", count: 3 }] }, close: {} };
    for (const [name, body] of Object.entries(steps)) await call(socket, `/v2/tables/down/hands/${hand}/${name}`, body);
  }
  await step(14, "commit");

  await publisher([box], 14);
  await stopLast();

  // The house rotates its key, and the table starts again.
  await call(successor.socket, `/v1/tables/${TABLE}/hands/1/commit`, {});
  const url = await publisher([box, successor], 1);

  const showsTheTable = async (t, browser) => {
    const page = await h.visit(t, browser, `${url}#table=${TABLE}&hand=13`);
    assert.equal(await h.verdict(page), "valid");
    assert.match(await h.text(page, "#verdict"), /development appliance/);
    assert.deepEqual(await h.cardsIn(page, ".seat"), deal.seats.map((cards) => cards.join(" ")));
    assert.deepEqual(await h.cardsIn(page, ".board"), [deal.board.join(" ")]);
    assert.equal(await h.wholeDeck(page), deal.cards.join(" "));

    assert.equal(await h.giveSeed(page, seats[2].seed, "0"), "invalid");
    assert.deepEqual(await h.cardsIn(page, ".yours"), []);
    assert.equal(await h.giveSeed(page, seats[2].seed), "valid");
    assert.deepEqual(await h.cardsIn(page, ".yours"), [deal.seats[2].join(" ")]);

    await h.click(page, "Check the earlier hands");
    await h.click(page, "Go further back");
    await h.waitForText(page, "12 earlier hands: 10 played, 1 voided, 1 never dealt. That is the table’s first hand.");
    assert.equal(await h.text(page, ".chain .unused"), "Hand 2Never dealt: empty-table");
    assert.equal(await h.verdictAfter(page, () => h.click(page, "Hand 11")), "valid");
    assert.match(await h.text(page, "#verdict"), /voided.*misdeal.*11 at table/);
    assert.equal(await h.value(page, "#player-seed"), "");

    await h.click(page, "Hand number");
    await h.fill(page, "#link-table", TABLE);
    await h.fill(page, "#link-hand", "14");
    assert.equal(await h.verdictAfter(page, () => h.enter(page, "#link-hand")), "open");

    assert.equal(await h.verdictAfter(page, () => h.jump(page, "#table=down&hand=2")), "valid");
    assert.deepEqual(await h.cardsIn(page, ".seat, .board"), ["?? ?? ??", "?? ??", "?? ??"]);
    assert.match(await h.text(page, "#unproved"), /No card was checked/);
    await h.click(page, "Check the earlier hands");
    await h.waitForText(page, "The chain holds for 1 earlier hand: 1 played");

    const [before, after] = [box, successor].map(({ key }) => key.split("+")[0]);
    assert.equal(await h.verdictAfter(page, () => h.jump(page, `#table=${TABLE}&hand=1`)), "valid");
    assert((await h.text(page, ".facts")).includes(before));
    assert.deepEqual(await h.texts(page, "#other-logs a"), [after]);
    assert.equal(await h.verdictAfter(page, () => h.click(page, after)), "open");
    assert((await h.text(page, ".facts")).includes(after));
    assert.equal(await h.count(page, "#other-logs"), 0);
  };
  for (const kind of BROWSERS) {
    const browser = await launch(kind);
    await t.test(`${kind} shows its cards, the player's seat the voids, and each log's own hands`, (t) => showsTheTable(t, browser));
    await browser.close();
  }
});
