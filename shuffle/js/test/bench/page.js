// Times the verifier page as the publisher serves it, from following a hand's link to its verdict.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../../../web/test/harness.js";
import { program } from "../appliance.js";
import { SLOWDOWN } from "./figures.js";

// The presets of Chromium's developer tools, in bytes a second and in ms added to each request.
const SLOW_4G = { download: 180_000, upload: 84_375, latency: 562.5 };
const FAST_4G = { download: 1_012_500, upload: 168_750, latency: 165 };

const WATCH = `window.verdict = new Promise((done) => new MutationObserver(() => {
  const shown = document.querySelector("#ready:not([hidden]) #verdict");
  if (shown) requestAnimationFrame(() => done({
    verdict: shown.dataset.verdict,
    seconds: performance.now() / 1000,
    megabytes: performance.getEntries().reduce((sum, { transferSize = 0 }) => sum + transferSize, 0) / 1e6,
  }));
}).observe(document, { subtree: true, childList: true, attributes: true }));`;

async function visit(context, url, network) {
  const page = await context.newPage();
  await page.evaluateOnNewDocument(WATCH);
  await page.emulateCPUThrottling(SLOWDOWN);
  await page.emulateNetworkConditions(network);
  await page.goto(url, { timeout: 0 });
  const { verdict, ...cost } = await page.evaluate("window.verdict");
  assert.equal(verdict, "valid");
  await page.close();
  return cost;
}

/** A first visit with an empty cache, and a second. */
async function visitTwice(browser, url, network) {
  const context = await browser.createBrowserContext();
  const visits = { first: await visit(context, url, network), second: await visit(context, url, network) };
  await context.close();
  return visits;
}

export async function pageRows(browser, { dir }) {
  const config = join(dir, "publish.toml");
  writeFileSync(config, 'socket = "game.sock"\ntrust = "trust"\nstate_dir = "state"\nlisten = "127.0.0.1:0"\nhold_reveals = "none"\n');
  const publisher = spawn(program("cutcard-publish"), ["--config", config], { stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(publisher, "close");
  let output = "";
  publisher.stderr.on("data", (text) => (output += text));
  try {
    const site = await until(async () => {
      const site = `http://${/serving the log address=(\S+)/.exec(output)[1]}/`;
      assert.equal((await fetch(`${site}hands/bench-0/2`)).status, 200);
      return site;
    }, () => assert.equal(publisher.exitCode, null, output));
    const url = `${site}#table=bench-0&hand=2`;
    await visitTwice(browser, url, null); // the publisher compresses each file when it is first asked for

    const rows = [];
    for (const [name, network] of [["fast 4G", FAST_4G], ["slow 4G", SLOW_4G]]) {
      const { first, second } = await visitTwice(browser, url, network);
      const cold = `${first.seconds.toFixed(1)} s, for ${first.megabytes.toFixed(2)} MB`;
      rows.push([`the verifier page on ${name}: a first verdict`, cold, `${second.seconds.toFixed(1)} s, a second visit`, "", "none"]);
    }
    return rows;
  } finally {
    publisher.kill();
    await ended;
  }
}
