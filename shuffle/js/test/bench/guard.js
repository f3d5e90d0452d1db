// Times each call to the guard of seat 0, inside the page. The other five seats and the game server are here.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { hashText } from "cutcard";
import { Client, feedFor } from "cutcard/client";
import { build } from "esbuild";
import { newTicket } from "../../dist/seat/secrets.js";
import { median, SLOWDOWN, spread } from "./figures.js";

const SEATS = 6;
const SETUP = "six seats, stakes 1/2";
const WARM_HANDS = 22; // by when a guard stores as many notes as it ever will
const TIMED_HANDS = 15;
const LONG_HANDS = 5;

/** Four rounds of betting, in the last of which four seats fold. The other two show. */
function rules({ history, moves }) {
  if (!history.slice(0, 24).every((line, i) => line.startsWith(`seat ${i % 6} `) && / #[0-9a-f]{32}$/.test(line))) throw new Error("out of turn");
  const all = [...[3, 1, 1].map((count) => ({ move: "up", count })), ...[0, 2].map((position) => ({ move: "show", position, count: 2 }))];
  return { due: all.slice(moves.length, [0, 1, 2, 3, 5][Math.floor(history.length / 6)]), over: history[24] === "seat 0 wins" };
}

const player = `import { SeatGuard } from "cutcard/seat";
  const guards = {};
  export async function open(options, inMemory) {
    guards[options.table] = await SeatGuard.open({ ...options, rules: ${rules}, storage: inMemory ? new Map() : undefined });
  }
  export async function call(table, method, args) {
    const began = performance.now();
    const result = await guards[table][method](...args);
    const ms = performance.now() - began;
    return { ms, result: method === "follow" ? [result.mine.length, Object.keys(result.cards).length, result.report.status] : result };
  }`;

class Table {
  #hand = 0;

  static async open(page, client, trust, table, inMemory) {
    await page.evaluate((...args) => globalThis.player.open(...args), { trust, table, player: "p", pollMs: 0 }, inMemory);
    return Object.assign(new Table(), { page, table, house: client.faceDown });
  }

  /** Returns the guard's time for the deal and for the whole hand. It is sent each step, or each action too. */
  async play({ eachAction = false } = {}) {
    const { page, table, house } = this;
    const hand = ++this.#hand;
    let whole = 0;
    const guard = async (method, ...args) => {
      const { ms, result } = await page.evaluate((...args) => globalThis.player.call(...args), table, method, args);
      whole += ms;
      return result;
    };
    const [ticket] = await guard("tickets");
    const others = await Promise.all(Array.from({ length: SEATS - 1 }, newTicket));
    const seats = [ticket, ...others].map(({ pledge, key }) => ({ pledge, key }));
    const play = { commit: await house.commit(table, hand, { seats, context: await hashText(SETUP) }), steps: [], history: "" };
    const follow = () => guard("follow", { hand, seats: SEATS, seat: 0, setup: SETUP }, feedFor(0, play));
    await follow();
    const seeds = [await guard("disclose", hand), ...others.map(({ seed }) => seed)];
    play.steps.push(await house.deal(table, hand, { seats: seeds.map((seed) => ({ seed })) }));
    const beforeDeal = whole;
    assert.deepEqual(await follow(), [2, 2, "open"]);
    const deal = whole - beforeDeal;

    const showdown = [0, 2].map((position) => ({ move: "show", position, count: 2 }));
    for (const moves of [...[3, 1, 1].map((count) => [{ move: "up", count }]), showdown]) {
      play.history += `${(await guard("act", hand, "checks")).line}\n`;
      for (let seat = 1; seat < SEATS; seat++) {
        if (eachAction) await follow();
        play.history += `seat ${seat} ${moves === showdown && seat > 1 ? "folds" : "checks"} #${"5eed".repeat(8)}\n`;
      }
      play.steps.push(await house.draw(table, hand, play.steps.length, { moves, context: await hashText(play.history) }));
      await follow();
    }
    play.history += "seat 0 wins\n";
    play.steps.push(await house.close(table, hand, { context: await hashText(play.history) }));
    assert.deepEqual(await follow(), [2, 9, "verified"]);
    return { deal, whole };
  }
}

export async function guardRows(browser, { socket, trust }) {
  const stdin = { contents: player, resolveDir: fileURLToPath(new URL(".", import.meta.url)) };
  const [script] = (await build({ stdin, bundle: true, globalName: "player", write: false })).outputFiles;
  const server = createServer((_, response) => response.writeHead(200, { "Content-Type": "text/html" }).end(`<script>${script.text}</script>`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const client = await Client.open({ socket, trust });
  // The browser's own profile, since that of another context is never written to disk.
  const page = await browser.newPage();
  try {
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    const [stored, inMemory] = [await Table.open(page, client, trust, "stored", false), await Table.open(page, client, trust, "in-memory", true)];
    const inTurn = async (count, how) => {
      const hands = [];
      while (hands.length < count) hands.push([await stored.play(how), await inMemory.play(how)]);
      return hands;
    };
    await page.emulateCPUThrottling(SLOWDOWN);
    const first = await stored.play();
    await page.emulateCPUThrottling(null);
    await inTurn(WARM_HANDS);
    await page.emulateCPUThrottling(SLOWDOWN);
    const [hands, long] = [await inTurn(TIMED_HANDS), await inTurn(LONG_HANDS, { eachAction: true })];
    await page.close();

    const row = (name, pairs, part, goal) => {
      const [ours, theirs] = [0, 1].map((side) => pairs.map((pair) => pair[side][part]));
      const ratio = spread(ours.map((ms, i) => ms / theirs[i]), "×", 1).replace(" ", "");
      return [name, spread(ours, "ms", 1), `${median(theirs).toFixed(1)} ms, storing in memory`, ratio, goal];
    };
    return [
      row("the player's guard: a deal", hands, "deal", "under 30 ms"),
      row("the same: a whole hand, in 13 calls", hands, "whole", "under 100 ms"),
      row("the same, sent each action too: a whole hand, in 33 calls", long, "whole", "none"),
      ["the same, in a page's first hand: the deal, and the whole", `${first.deal.toFixed(1)} ms, ${first.whole.toFixed(1)} ms`, "", "", "none"],
    ];
  } finally {
    client.close();
    server.close().closeAllConnections();
  }
}
