import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const program = (name) => fileURLToPath(new URL(`../../../bin/${name}`, import.meta.url));

/** A development appliance in a scratch folder, which others may use too. */
export class Appliance {
  scratch = mkdtempSync(join(tmpdir(), "cutcard-js-"));
  dir = join(this.scratch, "dev");
  socket = join(this.dir, "game.sock");
  trustFile = join(this.dir, "trust");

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
    return this;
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
