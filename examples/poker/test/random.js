import { createHash } from "node:crypto";

/** A repeatable source of whole numbers below `limit`. */
export function seeded(seed) {
  let count = 0;
  return (limit) => createHash("sha256").update(`${seed} ${count++}`).digest().readUIntBE(0, 6) % limit;
}
