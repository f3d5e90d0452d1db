import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json, text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client } from "cutcard/client";

export const program = (name) => fileURLToPath(new URL(`../../../bin/${name}`, import.meta.url));

/** A development appliance in a scratch folder, which others may use too. */
export class Appliance {
  scratch = mkdtempSync(join(tmpdir(), "cutcard-js-"));
  dir = join(this.scratch, "dev");
  socket = join(this.dir, "game.sock");
  trustFile = join(this.dir, "trust");
  #proxies = 0;

  async start() {
    this.daemon = spawn(program("cutcardd"), ["dev", "--dir", this.dir], { stdio: ["ignore", "ignore", "pipe"] });
    this.exited = once(this.daemon, "exit");
    let output = "";
    this.daemon.stderr.on("data", (text) => (output += text));
    while (!existsSync(this.socket) || !existsSync(this.trustFile)) {
      assert.equal(this.daemon.exitCode, null, output);
      await Promise.race([sleep(20), this.exited]);
    }
    this.trust = readFileSync(this.trustFile, "utf8");
    // A daemon that was killed leaves its socket behind, so wait for an answer too.
    const client = await Client.open({ socket: this.socket, trust: this.trust, retryForMs: 120_000 });
    await client.key().finally(() => client.close());
    return this;
  }

  /** A client whose replies pass through `tamper`. It may return "drop" or "hang". */
  async through(t, tamper, options) {
    const path = join(this.scratch, `proxy${this.#proxies++}.sock`);
    const bodies = [];
    const proxy = createServer(async (incoming, response) => {
      const body = await text(incoming);
      const [upstream] = await once(request({ socketPath: this.socket, path: incoming.url, method: incoming.method, agent: false }).end(body), "response");
      const reply = await json(upstream);
      const changed = tamper(reply, bodies.push(body)) ?? reply;
      if (changed === "drop") response.destroy();
      else if (changed !== "hang") response.writeHead(changed.error ? 503 : 200).end(JSON.stringify(changed));
    }).listen(path);
    await once(proxy, "listening");
    t.after(() => proxy.close().closeAllConnections());
    return [await Client.open({ socket: path, trust: this.trust, ...options }), bodies];
  }

  async kill() {
    this.daemon.kill("SIGKILL");
    await this.exited;
  }

  async remove() {
    await this.kill();
    rmSync(this.scratch, { recursive: true });
  }
}
