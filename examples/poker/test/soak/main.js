// Usage: [POKER_SEED=1] node test/soak/main.js HANDS [THREADS]
//
// Bots play on the real daemon, through the real server and guards, while everything between them goes wrong.

import { once } from "node:events";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";

const [hands, threads = availableParallelism()] = process.argv.slice(2).map(Number);
if (!(hands > 0 && threads > 0)) throw new RangeError("usage: main.js HANDS [THREADS]");

const runs = Array.from({ length: threads }, async (_, i) => {
  const workerData = { hands: Math.ceil(hands / threads), seed: `${process.env.POKER_SEED ?? 1}.${i}` };
  const worker = new Worker(new URL("room.js", import.meta.url), { workerData });
  const [counts] = await once(worker, "message");
  // A request that was under way at the end opens its table again, whose timer would keep the thread alive.
  await worker.terminate();
  return counts;
});

const totals = {};
for (const counts of await Promise.all(runs)) {
  for (const [what, times] of Object.entries(counts)) totals[what] = (totals[what] ?? 0) + times;
}
for (const what of Object.keys(totals).sort()) console.log(`${String(totals[what]).padStart(7)}  ${what}`);
console.log("No chip was made or lost, and no guard made a false finding.");
