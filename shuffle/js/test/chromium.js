import { execFileSync } from "node:child_process";

/** Options for Playwright to launch the Chromium on PATH. */
export const headless = {
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
};
