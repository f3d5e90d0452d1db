import { checkAnchor, type Chain } from "../anchor.js";
import { check, VerificationError } from "../errors.js";
import { readHandFile, type HandFile } from "../handfile.js";
import { verifyReceipt } from "../receipt.js";
import type { Commit } from "../record.js";
import type { Trust } from "../trust.js";

/** What to wait for before giving a seed: either or both of `witnessed` and `anchored`. */
export interface Wait {
  /** The publisher's address, under which it serves `hands/{table}/{n}`. */
  publisher: string;
  /** Wait for the trust file's quorum. */
  witnessed?: boolean;
  anchored?: Chain;
  /** The default is 60 seconds. */
  timeoutMs?: number;
}

const POLL_MS = 500;

export function checkWait(wait: Wait, trust: Trust): void {
  if (!wait.witnessed && !wait.anchored) throw new RangeError("wait needs witnessed or anchored");
  if (wait.witnessed && trust.quorum(new Set())) throw new RangeError("wait.witnessed needs a trust file whose quorum is not none");
}

/**
 * Polls the publisher for a hand's commit and anchor. A signed commit other than `record` is returned
 * at once, since it is evidence that the caller must keep.
 */
export async function awaitPublished(wait: Wait, trust: Trust, origin: string, { table, hand }: Commit, record: string): Promise<HandFile> {
  const signal = AbortSignal.timeout(wait.timeoutMs ?? 60_000);
  const url = `${wait.publisher.replace(/\/$/, "")}/hands/${table}/${hand}`;
  let obstacle = "the publisher did not answer";
  for (;;) {
    try {
      const response = await fetch(url, { signal, cache: "no-store" });
      const text = await response.text();
      check(response.ok, `the publisher answered ${response.status}`);
      const { commit, anchor } = readHandFile(text);
      const { witnessed } = await verifyReceipt(commit, trust, origin);
      if (commit.record !== record) return { commit };
      check(witnessed || !wait.witnessed, "too few witnesses have cosigned");
      if (!wait.anchored) return { commit };
      await checkAnchor({ commit, anchor }, trust, wait.anchored, signal);
      return { commit, anchor };
    } catch (error) {
      if (signal.aborted) throw new VerificationError(`gave no seed for hand ${hand}: ${obstacle}`, "undecided");
      obstacle = (error as Error).message;
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
