// A game's HTTP: a few files, and JSON requests at POST /play from players who are known by a bearer token.

import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { Refusal } from "./refusal.js";

const MAX_REQUEST_BYTES = 16 * 1024;

export interface Site {
  port: number;
  files: Record<string, [type: string, body: Buffer | string]>;
  /** Another origin that the page may fetch from. */
  connect?: string;
  answer(player: string, request: object): Promise<object>;
}

type Reply = [status: number, type: string, body: Buffer | string];

/** What is stored in place of a token, so that the store cannot be used to play as anyone. */
export const playerOf = (token: string): string => createHash("sha256").update(token).digest("hex");

/** Listens on loopback, and gives the address. */
export async function serve(site: Site): Promise<string> {
  const headers = {
    "Content-Security-Policy": `default-src 'self'; connect-src 'self' ${site.connect ?? ""}; img-src data:; frame-ancestors 'none'`,
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
  };
  const server = createServer((request, response) => {
    void reply(site, request).then(([status, type, body]) => {
      response.writeHead(status, { ...headers, "Content-Type": `${type}; charset=utf-8` }).end(body);
    });
  });
  await once(server.listen(site.port, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}

async function reply(site: Site, request: IncomingMessage): Promise<Reply> {
  const path = request.url?.split("?")[0] ?? "";
  if (Object.hasOwn(site.files, path)) return [200, ...site.files[path]!];
  if (request.method !== "POST" || path !== "/play") return [404, "text/plain", "Not found."];

  const token = /^Bearer ([\w-]{32,64})$/.exec(request.headers.authorization ?? "")?.[1];
  if (!token) return [400, "text/plain", "A request needs a bearer token of 32 to 64 letters, digits and hyphens."];
  if (!(Number(request.headers["content-length"]) <= MAX_REQUEST_BYTES))
    return [413, "text/plain", "A request is at most 16 KiB."];
  const body = await json(request).catch(() => null);
  if (typeof body !== "object" || body === null) return [400, "text/plain", "A request is a JSON object."];

  try {
    return [200, "application/json", JSON.stringify(await site.answer(playerOf(token), body))];
  } catch (error) {
    if (error instanceof Refusal) return [400, "text/plain", error.message];
    console.error(error);
    return [503, "text/plain", "The server could not answer. Try again."];
  }
}
