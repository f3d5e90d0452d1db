// The page and hands from a real publisher, compared with what the game socket dealt.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import * as h from "./harness.js";

const TABLE = "eu:holdem-7";

/** Runs programs from bin/ in a folder of their own, until the test ends. */
function workshop(t) {
  const dir = mkdtempSync(join(tmpdir(), "cutcard-live-"));
  const running = [];
  t.after(async () => {
    for (const { child, ended } of running.reverse()) {
      child.kill();
      await ended;
    }
    rmSync(dir, { recursive: true, force: true });
  });
  const start = async (program, args, ready) => {
    const child = spawn(join(h.root, "bin", program), args);
    running.push({ child, ended: once(child, "close") });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
    return until(() => ready(output), () => assert.equal(child.exitCode, null, `${program} ended: ${output}`));
  };
  return { dir, start };
}

async function until(attempt, stillHopeful = () => {}) {
  for (const deadline = Date.now() + 120_000; ; await pause(50)) {
    try {
      return await attempt();
    } catch (error) {
      stillHopeful();
      if (Date.now() > deadline) throw error;
    }
  }
}

async function call(socketPath, path, body) {
  const [response] = await once(request({ socketPath, path, method: body ? "POST" : "GET" }).end(body && JSON.stringify(body)), "response");
  const reply = await text(response);
  assert.equal(response.statusCode, 200, reply);
  return JSON.parse(reply);
}

test("a live table", async (t) => {
  const { dir, start } = workshop(t);
  const socket = join(dir, "box/game.sock");
  await start("cutcardd", ["dev", "--dir", join(dir, "box")], () => call(socket, "/v1/key"));
  const step = (hand, name, body = {}) => call(socket, `/v1/tables/${TABLE}/hands/${hand}/${name}`, body);
  const seats = [{ seed: "lucky 7" }, {}, { seed: " Glück 🍀 <b>" }, {}];
  let deal;
  for (let hand = 1; hand <= 13; hand++) {
    await step(hand, "commit");
    if (hand !== 2) deal = await step(hand, "deal", { seats });
    await step(hand, "reveal", { 2: { void: "empty-table" }, 11: { void: "misdeal" } }[hand]);
  }
  await step(14, "commit");

  const config = join(dir, "publish.toml");
  writeFileSync(config, 'socket = "box/game.sock"\ntrust = "box/trust"\nstate_dir = "state"\nlisten = "127.0.0.1:0"\nhold_reveals = "none"\n');
  const url = await start("cutcard-publish", ["--config", config], (output) => `http://${/serving the log address=(\S+)/.exec(output)[1]}/`);
  await until(async () => assert.equal((await fetch(`${url}hands/${TABLE}/14`)).status, 200));

  const browser = await h.launch();
  t.after(() => browser.close());
  await t.test("the page shows its cards, the player's seat and the voids", async (t) => {
    const page = await h.visit(t, browser, `${url}#table=${TABLE}&hand=13`);
    assert.equal(await page.getAttribute("#verdict", "data-verdict"), "valid");
    assert.match(await page.textContent("#verdict"), /development appliance/);
    assert.deepEqual(await h.cardsIn(page, ".seat"), deal.seats.map((cards) => cards.join(" ")));
    assert.deepEqual(await h.cardsIn(page, ".board"), [deal.board.join(" ")]);
    assert.equal(await h.wholeDeck(page), deal.cards.join(" "));

    assert.equal(await h.giveSeed(page, seats[2].seed, "0"), "invalid");
    assert.deepEqual(await h.cardsIn(page, ".yours"), []);
    assert.equal(await h.giveSeed(page, seats[2].seed), "valid");
    assert.deepEqual(await h.cardsIn(page, ".yours"), [deal.seats[2].join(" ")]);

    await page.click("text=Check the earlier hands");
    await page.click("text=Go further back");
    await page.waitForSelector("text=12 earlier hands: 10 played, 1 voided, 1 never dealt, 0 not revealed. That is the table’s first hand.");
    assert.equal(await page.textContent(".chain .unused"), "Hand 2Never dealt: empty-table");
    assert.equal(await h.verdictAfter(page, () => page.click(".chain .voided a")), "valid");
    assert.match(await page.textContent("#verdict"), /voided.*misdeal.*11 at table/);
    assert.equal(await page.inputValue("#player-seed"), "");

    await page.check("[value=link-form]");
    await page.fill("#link-table", TABLE);
    await page.fill("#link-hand", "14");
    assert.equal(await h.verdictAfter(page, () => page.press("#link-hand", "Enter")), "open");
  });
});
