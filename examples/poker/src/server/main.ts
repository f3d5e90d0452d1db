// Usage: node dist/server/main.js SOCKET TRUST_FILE PUBLISHER_URL FOLDER

import { fork } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "cutcard/client";
import { CHAIRS } from "../game/setup.js";
import { isTableName, type Config } from "../messages.js";
import type { BotOrder } from "../player/bots.js";
import { serve } from "cutcard-plumbing/serve.js";
import { setting } from "cutcard-plumbing/setting.js";
import { FolderStore, load } from "cutcard-plumbing/store.js";
import { Table } from "./cheats.js";
import type { House } from "./dealer.js";
import { Room } from "./room.js";

const [socket, trustFile, publisher, folder] = process.argv.slice(2);
if (!socket || !trustFile || !publisher || !folder)
  throw new Error("usage: main.js SOCKET TRUST_FILE PUBLISHER_URL FOLDER");

// A development appliance has a key of its own. A real room builds the trust file and the publisher into its client.
const config: Config = { trust: readFileSync(trustFile, "utf8"), publisher };
const house: House = {
  appliance: (await Client.open({ socket, trust: config.trust, retryForMs: 2000 })).faceDown,
  store: new FolderStore(join(folder, "tables")),
  fill: setting("POKER_FILL", CHAIRS, CHAIRS),
  actMs: setting("POKER_ACT_MS", 30_000),
  seedMs: setting("POKER_SEED_MS", 5000),
  idleMs: setting("POKER_IDLE_MS", 300_000),
  pauseMs: setting("POKER_PAUSE_MS", 800),
};

// Bots are players like any other, in a process of their own, so this one holds nobody's key.
const bots = fork(new URL("../player/bots.js", import.meta.url), [join(folder, "bots"), String(house.pauseMs)]);
bots.on("exit", () => process.exit(1));

const room = new Room((name) => {
  const table = new Table(name, house);
  const callBots = (): void => {
    const tokens = table.state.sitters.flatMap(({ botToken }) => botToken ?? []);
    bots.send({ site, trust: config.trust, table: name, tokens } satisfies BotOrder);
  };
  table.on("report", (hand, codes) =>
    console.log(`A guard reports on ${name}, hand ${hand}: ${JSON.stringify(codes)}`),
  );
  table.on("change", callBots);
  callBots();
  return table;
});

const file = (path: string): Buffer => readFileSync(new URL(path, import.meta.url));
const site = await serve({
  port: setting("PORT", 5252, 65535),
  connect: new URL(publisher).origin,
  answer: (player, request) => room.answer(player, request),
  files: {
    "/": ["text/html", file("../../src/screen/index.html")],
    "/page.js": ["text/javascript", file("../public/page.js")],
    "/style.css": ["text/css", file("../public/style.css")],
    "/config": ["application/json", JSON.stringify(config)],
  },
});

// Hands that were in play go on to their close, whether or not anyone comes back.
for (const name of readdirSync(join(folder, "tables")).map((file) => file.replace(/\.json$/, ""))) {
  if (isTableName(name) && load<Table["state"]>(house.store, name)?.sitters.length) room.table(name);
}
console.log(`Play at ${site}`);
