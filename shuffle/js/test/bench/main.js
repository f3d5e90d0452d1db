// Prints the browser's rows of docs/performance.md, with hands from a real appliance.

import { execFileSync } from "node:child_process";
import { launch } from "../../../web/test/browsers.js";
import { Appliance, program } from "../appliance.js";
import { guardRows } from "./guard.js";
import { pageRows } from "./page.js";

const appliance = await new Appliance().start();
let browser;
try {
  // Proofs in an empty log would be too short.
  execFileSync(program("cutcard"), ["bench", "--trust", appliance.trustFile, appliance.socket, "--tables", "256", "--hands", "20000"], { stdio: "pipe" });
  browser = await launch("chromium");
  const rows = [...(await guardRows(browser, appliance)), ...(await pageRows(browser, appliance))];
  console.log(`\nIn ${await browser.version()}, with the CPU throttled 4 times:\n`);
  console.log("| case | Cutcard | baseline | ratio (range) | goal |\n|---|---|---|---|---|");
  for (const row of rows) console.log(`| ${row.join(" | ")} |`);
} finally {
  await browser?.close();
  await appliance.remove();
}
