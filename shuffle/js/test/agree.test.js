import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { program } from "./appliance.js";
import { cases } from "./cases.js";

const EXIT = { valid: 0, invalid: 1, undecided: 2, unreadable: 2, open: 3 };

test("cutcard verify gives every edge case the same verdict", (t) => {
  const dir = mkdtempSync(join(tmpdir(), "cutcard-js-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const disagreements = cases.filter(({ want, file, trust, player }) => {
    writeFileSync(join(dir, "trust"), trust);
    writeFileSync(join(dir, "hand"), file);
    const flags = Object.entries(player).map(([name, value]) => `--${name}=${value}`);
    const { status, stdout, error } = spawnSync(program("cutcard"), ["verify", "--json", "--trust", "trust", ...flags, "hand"], { cwd: dir });
    assert.ifError(error);
    return status !== EXIT[want] || /"verdict": ?"undecided"/.test(stdout) !== (want === "undecided");
  });
  assert.deepEqual(disagreements.map(({ name }) => name), []);
});
