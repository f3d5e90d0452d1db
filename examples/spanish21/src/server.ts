// Usage: [PORT=2121] [IDLE_MS=1800000] node dist/server.js SOCKET TRUST_FILE

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { Client } from "cutcard/client";
import { demand, Refusal } from "cutcard-plumbing/refusal.js";
import { serve } from "cutcard-plumbing/serve.js";
import { setting } from "cutcard-plumbing/setting.js";
import type { Reply, Request } from "./messages.js";
import { Table } from "./table.js";

const MAX_TABLES = 1000;

const [socket, trustFile] = process.argv.slice(2);
if (!socket || !trustFile) throw new Error("usage: node dist/server.js SOCKET TRUST_FILE");
const idleMs = setting("IDLE_MS", 30 * 60_000);
const trust = readFileSync(trustFile, "utf8");
const appliance = await Client.open({ socket, trust, retryForMs: 2000 });
const seats = new Map<string, { table: Table; idle: NodeJS.Timeout }>();

function sit(player: string): void {
  demand(seats.size < MAX_TABLES, "Every table is taken. Try again later.");
  const idle = setTimeout(() => void free(player, "idle").catch(console.error), idleMs);
  seats.set(player, { table: new Table(appliance, prefix + randomUUID()), idle });
}

async function free(player: string, reason: string): Promise<void> {
  const seat = seats.get(player);
  seats.delete(player);
  clearTimeout(seat?.idle);
  await seat?.table.close(reason);
}

async function answer(player: string, request: Request): Promise<Reply> {
  await tidied;
  if (request.do === "leave") {
    await free(player, "left");
    // The table may be one that this server has lost. Its shoe's reveal lets the player check the cards that they saw.
    demand(String(request.table).startsWith(prefix), "That table is not this server's.");
    return { reveal: (await appliance.handFile(request.table, request.shoe)).reveal ?? undefined };
  }
  if (request.do === "sit" && !seats.has(player)) sit(player);
  const seat = seats.get(player);
  seat?.idle.refresh();
  return { view: await seat?.table.view("turn" in request ? request : undefined) };
}

/** Tables live in memory, so shoes that an earlier run left open can only be given up. */
async function voidAbandonedShoes(): Promise<void> {
  for await (const { table } of appliance.tables({ open: true })) {
    if (table.startsWith(prefix)) await new Table(appliance, table).close("restart");
  }
}

const file = (path: string): Buffer => readFileSync(new URL(path, import.meta.url));
const site = await serve({
  port: setting("PORT", 2121, 65535),
  answer: (player, request) =>
    answer(player, request as Request).catch((error: unknown) => {
      throw error instanceof RangeError ? new Refusal(error.message) : error;
    }),
  files: {
    "/": ["text/html", file("../public/index.html")],
    "/style.css": ["text/css", file("../public/style.css")],
    "/bundle.js": ["text/javascript", file("bundle.js")],
    // A development appliance has a new key each time. A real game builds its trust file into the client.
    "/trust": ["text/plain", trust],
  },
});

// Only one server can hold the port, so no other is still playing at the tables that are named for it.
const prefix = `spanish21-${new URL(site).port}-`;
const tidied = voidAbandonedShoes();
await tidied;
console.log(`Play at ${site}`);
