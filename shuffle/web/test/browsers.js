// Starts the browsers that every page of the project is tested in.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import puppeteer from "puppeteer-core";

const KINDS = {
  // Chromium's sandbox cannot start for root, or in most containers.
  chromium: { program: "chromium", browser: "chrome", args: ["--no-sandbox", "--disable-gpu", "--disable-quic"] },
  firefox: { program: "firefox-esr", browser: "firefox", extraPrefsFirefox: { "dom.ipc.processPrelaunch.enabled": false } },
};

/** BROWSERS=firefox in the environment narrows a run to that one. */
export const BROWSERS = process.env.BROWSERS?.split(",") ?? Object.keys(KINDS);
export const PHONE = { width: 360, height: 740 };

export function launch(name, options = {}) {
  const { program, ...kind } = KINDS[name];
  const executablePath = process.env.PATH.split(delimiter).map((dir) => join(dir, program)).find(existsSync);
  assert(executablePath, `${program} is not on PATH; install Debian's package of that name`);
  return puppeteer.launch({ executablePath, timeout: 120_000, ...kind, ...options });
}
