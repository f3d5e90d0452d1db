// The bots' process. The game server says which seats are theirs, and from then on they play over HTTP as people do,
// each behind a guard with its own keys.

import { randomInt } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "cutcard-plumbing/connect.js";
import { playerOf } from "cutcard-plumbing/serve.js";
import { FolderStore } from "cutcard-plumbing/store.js";
import { Player } from "./player.js";
import { decide } from "./strategy.js";

/** All of one table's bots. */
export interface BotOrder {
  site: string;
  trust: string;
  table: string;
  tokens: string[];
}

const [folder, thinkMs] = [process.argv[2]!, Number(process.argv[3])];
const bots = new Map<string, { table: string; player: Promise<Player> }>();
const folderOf = (token: string): string => join(folder, playerOf(token));

function start({ site, trust, table }: BotOrder, token: string): Promise<Player> {
  let busy = false;
  const onChange = (player: Player): void => {
    const { scene } = player;
    if (busy || !scene) return;
    busy = true;
    // A refusal only means that the hand has moved on.
    void play(player)
      .catch(() => undefined)
      .then(() => {
        busy = false;
        if (player.scene !== scene) onChange(player);
      });
  };
  const guard = { trust, player: "bot", pollMs: 0, storage: new FolderStore(folderOf(token)) };
  return Player.open({ table, send: connect(site, token), guard, onChange });
}

async function play(player: Player): Promise<void> {
  const scene = player.scene!;
  if (scene.room.you?.out) await player.tell({ do: "sit-in" });
  if (scene.choices.length === 0) return;
  await sleep(thinkMs + randomInt(thinkMs + 1));
  await player.act(scene, decide(scene, randomInt));
}

process.on("message", (order: BotOrder) => {
  for (const token of order.tokens) {
    if (!bots.has(token)) bots.set(token, { table: order.table, player: start(order, token) });
  }
  for (const [token, { table, player }] of bots) {
    if (table !== order.table || order.tokens.includes(token)) continue;
    bots.delete(token);
    void player.then((bot) => bot.stop()).then(() => rmSync(folderOf(token), { recursive: true, force: true }));
  }
});
process.on("disconnect", () => process.exit());
