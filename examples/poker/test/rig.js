// The whole room as `make poker` runs it, with each part where a test can stop it.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Appliance, program } from "../../../shuffle/js/test/appliance.js";

export const NEVER_MS = 2 ** 30;
const PATIENCE_MS = 300_000;

export const sum = (numbers) => numbers.reduce((a, b) => a + Number(b), 0);

/** Gives the condition's first truthy value. */
export async function until(condition) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(25)) {
    const value = await condition();
    if (value) return value;
  }
  assert.fail(`this never held: ${condition}`);
}

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

export async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}

async function kill(child) {
  if (child?.kill("SIGKILL")) await once(child, "exit");
}

export class Rig {
  appliance = new Appliance();
  folder = join(this.appliance.scratch, "room");
  output = [];

  async start(settings) {
    const { socket, trustFile, scratch } = await this.appliance.start();
    const address = `127.0.0.1:${await freePort()}`;
    const config = { socket, trust: trustFile, state_dir: "publisher", hold_reveals: "none", listen: address };
    writeFileSync(
      join(scratch, "publish.toml"),
      Object.entries(config)
        .map(([key, value]) => `${key} = "${value}"\n`)
        .join(""),
    );
    this.publisher = spawn(program("cutcard-publish"), ["--config", join(scratch, "publish.toml")], {
      stdio: "ignore",
    });
    this.publisherUrl = `http://${address}/`;
    await this.restart(settings);
    return this;
  }

  /** Kills the game server and starts it again. No clock runs out unless `settings` says so. */
  async restart(settings) {
    await kill(this.server);
    const calm = {
      POKER_FILL: 0,
      POKER_PAUSE_MS: 0,
      POKER_ACT_MS: NEVER_MS,
      POKER_SEED_MS: NEVER_MS,
      POKER_IDLE_MS: NEVER_MS,
    };
    const env = { ...process.env, PORT: this.url ? new URL(this.url).port : 0, ...calm, ...settings };
    const main = fileURLToPath(new URL("../dist/server/main.js", import.meta.url));
    const args = [main, this.appliance.socket, this.appliance.trustFile, this.publisherUrl, this.folder];
    this.server = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
    const lines = createInterface(this.server.stdout).on("line", (line) => this.output.push(line));
    const [first] = await Promise.race([once(lines, "line"), once(lines, "close")]);
    assert.ok(first, "the game server did not start");
    this.url = /http:\S+/.exec(first)[0];
  }

  /** What the game server has stored under a key. */
  stored(key) {
    return JSON.parse(readFileSync(join(this.folder, "tables", `${key}.json`), "utf8"));
  }

  /** Runs `cutcard verify` on a file's text. */
  verify(text) {
    const file = join(this.appliance.scratch, "evidence.json");
    writeFileSync(file, text);
    return new Promise((resolve) => {
      execFile(program("cutcard"), ["verify", "--trust", this.appliance.trustFile, file], (error, stdout, stderr) => {
        resolve({ status: error?.code ?? 0, says: (stdout + stderr).replace(/\s+/g, " ") });
      });
    });
  }

  async remove() {
    await Promise.all([kill(this.server), kill(this.publisher)]);
    await this.appliance.remove();
  }
}

/** A player's line to the server. `loses(request)` may give "request" or "reply". */
export class Line {
  loses = () => undefined;

  async open(site) {
    this.server = createServer((request, response) =>
      this.#pass(site, request, response).catch(() => response.destroy()),
    );
    this.url = `http://127.0.0.1:${await listen(this.server)}/`;
    return this;
  }

  async #pass(site, request, response) {
    const { method, headers } = request;
    const body = method === "POST" ? await buffer(request) : undefined;
    const loses = body && this.loses(JSON.parse(body));
    if (loses === "request") return response.destroy();
    const reply = await fetch(new URL(request.url, site), {
      method,
      body,
      headers: { authorization: headers.authorization },
    });
    if (loses === "reply") return response.destroy();
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(Buffer.from(await reply.arrayBuffer()));
  }

  drop() {
    this.loses = () => "request";
    this.server.closeAllConnections();
  }

  mend() {
    this.loses = () => undefined;
  }

  close() {
    this.server.close().closeAllConnections();
  }
}
