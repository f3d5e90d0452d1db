import { isWellFormed, toHex, utf8 } from "./bytes.js";
import { check, VerificationError } from "./errors.js";
import { includes, parseProof, type Checkpoint, type Proof, type Signature } from "./proof.js";
import type { Key, Trust } from "./trust.js";

/** A record, and the proof that it is in the log. */
export interface Receipt {
  record: string;
  proof: string;
}

/** A receipt that the log's signature bears out. */
export interface Logged extends Proof {
  record: string;
  /** Whether its cosignatures meet the trust file's quorum. */
  witnessed: boolean;
}

const MAX_RECORD_BYTES = 16 * 1024;

function verifyLogSignature(key: Key, { bytes }: Signature, text: string): Promise<boolean> {
  return crypto.subtle.verify("Ed25519", key.publicKey, bytes, utf8(text));
}

/** c2sp.org/tlog-cosignature: a timestamp, then a signature over it and the checkpoint. */
async function verifyCosignature(key: Key, { bytes }: Signature, text: string): Promise<boolean> {
  if (bytes.length !== 8 + 64) return false;
  const time = new DataView(bytes.buffer).getBigInt64(0);
  const message = utf8(`cosignature/v1\ntime ${time}\n${text}`);
  return time >= 0n && crypto.subtle.verify("Ed25519", key.publicKey, bytes.slice(8), message);
}

/** Returns those of the keys that signed. The first line of each must verify; other lines are ignored. */
async function signers(keys: Key[], checkpoint: Checkpoint, verify: typeof verifyLogSignature): Promise<Set<Key>> {
  const signed = new Set<Key>();
  for (const key of keys) {
    const signature = checkpoint.signatures.find(({ name, keyId }) => name === key.name && keyId === key.id);
    if (!signature) continue;
    check(await verify(key, signature, checkpoint.text), `the signature of ${key.name} does not verify`);
    signed.add(key);
  }
  return signed;
}

/** Checks a checkpoint's signatures, and returns whether they meet the quorum. */
async function verifyCheckpoint(checkpoint: Checkpoint, trust: Trust): Promise<boolean> {
  const keys = trust.logs.filter(({ name }) => name === checkpoint.origin);
  if (keys.length === 0) throw new VerificationError(`the trust file does not name the log ${checkpoint.origin}`, "undecided");
  const logs = await signers(trust.logs, checkpoint, verifyLogSignature);
  check(keys.some((key) => logs.has(key)), "the log's trusted key did not sign the checkpoint");
  return trust.quorum(await signers(trust.witnesses, checkpoint, verifyCosignature));
}

// The receipts of one batch share a checkpoint: verify its signatures once.
const latest = new WeakMap<Trust, { note: string; witnessed: Promise<boolean> }>();

function verifyCheckpointOnce(checkpoint: Checkpoint, trust: Trust): Promise<boolean> {
  const known = latest.get(trust);
  if (known?.note === checkpoint.note) return known.witnessed;
  const witnessed = verifyCheckpoint(checkpoint, trust);
  latest.set(trust, { note: checkpoint.note, witnessed });
  return witnessed;
}

/** Checks that a receipt's record is in a trusted log: in the one called `origin`, if that is given. */
export async function verifyReceipt(receipt: unknown, trust: Trust, origin?: string): Promise<Logged> {
  const { record, proof: text } = (receipt ?? {}) as Record<string, unknown>;
  check(typeof record === "string" && typeof text === "string", "a receipt needs a record and a proof");
  const proof = parseProof(text);
  check(origin === undefined || origin === proof.checkpoint.origin, `a receipt is from ${proof.checkpoint.origin}, not ${origin}`);
  const witnessed = await verifyCheckpointOnce(proof.checkpoint, trust);
  check(isWellFormed(record) && utf8(record).length <= MAX_RECORD_BYTES, "a record is malformed or over 16 KiB");
  check(await includes(proof, record), "a record is not in the signed log");
  return { ...proof, record, witnessed };
}

export function checkOneLog({ checkpoint: a }: Proof, { checkpoint: b }: Proof): void {
  check(a.size !== b.size || toHex(a.root) === toHex(b.root), "the log signed two different histories of one size");
}
