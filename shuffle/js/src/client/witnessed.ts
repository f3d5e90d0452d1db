// Waits at the publisher for many receipts at once.

import { setTimeout as sleep } from "node:timers/promises";
import { check, checkRange, VerificationError } from "../errors.js";
import { verifyReceipt, type Logged, type Receipt } from "../receipt.js";
import type { Trust } from "../trust.js";
import { MAX_BATCH_OPS } from "./batcher.js";

const POLL_MS = 100;

export async function awaitWitnessed(trust: Trust, publisher: string, receipts: readonly Receipt[], timeoutMs: number): Promise<Receipt[]> {
  checkRange("the number of receipts", receipts.length, 0, MAX_BATCH_OPS);
  if (trust.quorum(new Set())) throw new RangeError("waiting for witnesses needs a trust file whose quorum is not none");
  if (!/^https?:\/\//.test(publisher)) throw new RangeError("the publisher's address must begin with https:// or http://");
  if (receipts.length === 0) return [];
  const ours = await Promise.all(receipts.map((receipt) => verifyReceipt(receipt, trust)));
  const url = `${publisher.replace(/\/$/, "")}/proofs`;
  const body = JSON.stringify({ indexes: ours.map(({ index }) => Number(index)) });
  const signal = AbortSignal.timeout(timeoutMs);
  for (let obstacle = "the publisher did not answer"; ; await sleep(POLL_MS)) {
    try {
      const response = await fetch(url, { method: "POST", body, signal });
      const text = await response.text();
      if (response.status === 405) throw new RangeError("wait at the publisher's listen_internal, not at its public address");
      check(response.ok, `the publisher answered ${response.status}`);
      const { proofs } = JSON.parse(text) as { proofs: unknown[] };
      return await Promise.all(ours.map((logged, i) => cosigned(logged, proofs[i], trust)));
    } catch (error) {
      if (error instanceof RangeError) throw error;
      if (signal.aborted) throw new VerificationError(`the receipts were not witnessed in time: ${obstacle}`, "undecided");
      obstacle = (error as Error).message;
    }
  }
}

async function cosigned({ record, index, checkpoint }: Logged, proof: unknown, trust: Trust): Promise<Receipt> {
  const published = await verifyReceipt({ record, proof }, trust, checkpoint.origin);
  check(published.index === index, "the publisher proved another entry");
  check(published.witnessed, "too few witnesses have cosigned");
  return { record, proof: proof as string };
}
