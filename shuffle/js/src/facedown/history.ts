// A hand's history, and where in it each step fell.

import { isWellFormed, type Hex } from "../bytes.js";
import { check, UnreadableError } from "../errors.js";
import { hashText } from "../shuffle.js";
import type { FaceDownStep } from "./record.js";

// WebCrypto cannot hash a stream, so the work grows with the square of this.
const MAX_LINES = 4096;

export function splitHistory(text: string): string[] {
  const lines = text.split("\n");
  check(lines.pop() === "" && isWellFormed(text), "the history is not whole lines");
  if (lines.length > MAX_LINES)
    throw new UnreadableError(`the history has over ${MAX_LINES} lines: check it with cutcard verify`);
  return lines;
}

export const joinHistory = (lines: string[]): string => lines.map((line) => `${line}\n`).join("");

/** The hash of no line, of the first, of the first two, and so on. `known` is the start of that list. */
export async function hashHistory(lines: string[], known: Hex[] = []): Promise<Hex[]> {
  const hashes = [...known];
  while (hashes.length <= lines.length) hashes.push(await hashText(joinHistory(lines.slice(0, hashes.length))));
  return hashes;
}

/**
 * For each step, how many lines of the history it signs: null if it signs none, as a deal never does,
 * and -1 if its context is not this history, or is less of it than an earlier step signed.
 */
export function signedLines(steps: FaceDownStep[], hashes: Hex[]): (number | null)[] {
  let least = 0;
  return steps.map(({ kind, context }) => {
    if (kind === "deal" || !context) return null;
    const lines = hashes.indexOf(context, least);
    least = Math.max(least, lines);
    return lines;
  });
}
