// Usage: [PORT=2121] node dist/server.js SOCKET TRUST_FILE

import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { Client } from "cutcard/client";
import { IllegalPlay } from "./rules.js";
import { Table, TABLE_PREFIX, type Action } from "./table.js";

const MAX_TABLES = 1000;
const MAX_ACTION_BYTES = 2048;

const [socket, trustFile] = process.argv.slice(2);
if (!socket || !trustFile) throw new Error("usage: node dist/server.js SOCKET TRUST_FILE");
const trust = await readFile(trustFile, "utf8");
const appliance = await Client.open({ socket, trust });
const tables = new Map<string, Table>();

const asset = (path: string): Promise<Buffer> => readFile(new URL(path, import.meta.url));
const assets = new Map<string | undefined, [type: string, body: Buffer | string]>([
  ["/", ["text/html", await asset("../public/index.html")]],
  ["/style.css", ["text/css", await asset("../public/style.css")]],
  ["/bundle.js", ["text/javascript", await asset("bundle.js")]],
  // A development appliance has a new key each time. A real game builds its trust file into the client.
  ["/trust", ["text/plain", trust]],
]);

/** Tables live in memory, so shoes that an earlier run left open can only be given up. */
async function voidAbandonedShoes(): Promise<void> {
  for await (const { table, open } of appliance.tables({ open: true })) {
    if (table.startsWith(TABLE_PREFIX)) for (const { hand } of open) await appliance.reveal(table, hand, { void: "restart" });
  }
}

function tableOf(request: IncomingMessage, response: ServerResponse): Table {
  const known = tables.get(/(?:^|; )spanish21=([\w-]+)/.exec(request.headers.cookie ?? "")?.[1] ?? "");
  if (known) return known;
  if (tables.size >= MAX_TABLES) throw new IllegalPlay("Every table is taken.");
  const [token, table] = [randomUUID(), new Table(appliance)];
  tables.set(token, table);
  response.setHeader("Set-Cookie", `spanish21=${token}; HttpOnly; SameSite=Strict`);
  return table;
}

async function answer(request: IncomingMessage, response: ServerResponse): Promise<[status: number, type: string, body: Buffer | string]> {
  const file = assets.get(request.url);
  if (file) return [200, ...file];
  if (request.method !== "POST" || request.url !== "/act") return [404, "text/plain", "Not found."];
  if (!(Number(request.headers["content-length"]) <= MAX_ACTION_BYTES)) return [413, "text/plain", "An action is at most 2 KiB."];
  const action = (await json(request).catch(() => null)) as Action | null;
  if (typeof action?.do !== "string") return [400, "text/plain", 'An action is JSON, such as {"do": "look"}.'];
  try {
    return [200, "application/json", JSON.stringify(await tableOf(request, response).act(action))];
  } catch (error) {
    if (error instanceof IllegalPlay || error instanceof RangeError) return [400, "text/plain", error.message];
    console.error(error);
    return [503, "text/plain", "The appliance did not deal. Try again."];
  }
}

await voidAbandonedShoes();
const server = createServer((request, response) => {
  void answer(request, response).then(([status, type, body]) => {
    const policy = "default-src 'self'; img-src data:; frame-ancestors 'none'";
    response.writeHead(status, { "Content-Type": `${type}; charset=utf-8`, "Content-Security-Policy": policy, "Cache-Control": "no-store" });
    response.end(body);
  });
});
server.listen(Number(process.env.PORT ?? 2121), "127.0.0.1", () => {
  console.log(`Play at http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
});
