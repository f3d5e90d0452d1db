import { isWellFormed, toHex, utf8 } from "./bytes.js";
import { receiptDamage } from "./damage.js";
import { check, VerificationError, whyNot } from "./errors.js";
import { includes, parseNote, parseProof, type Checkpoint, type Note, type Proof } from "./proof.js";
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

/** Returns those of the keys that signed. The first line of each must verify; other lines are ignored. */
async function signers(keys: Key[], { text, signatures }: Note): Promise<Set<Key>> {
  const signed = new Set<Key>();
  for (const key of keys) {
    const signature = signatures.find(({ name, keyId }) => name === key.name && keyId === key.id);
    if (!signature) continue;
    check(await key.verify(signature.bytes, text), `the signature of ${key.name} does not verify`);
    signed.add(key);
  }
  return signed;
}

/** Checks a checkpoint's signatures, and returns whether they meet the quorum. */
async function verifyCheckpoint(checkpoint: Checkpoint, trust: Trust): Promise<boolean> {
  const keys = trust.logs.filter(({ name }) => name === checkpoint.origin);
  if (keys.length === 0)
    throw new VerificationError(`the trust file does not name the log ${checkpoint.origin}`, "undecided");
  const logs = await signers(trust.logs, checkpoint);
  check(
    keys.some((key) => logs.has(key)),
    "the log's trusted key did not sign the checkpoint",
  );
  return trust.quorum(await signers(trust.witnesses, checkpoint));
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

async function prove(record: string, text: string, trust: Trust, origin?: string): Promise<Logged> {
  const proof = parseProof(text);
  check(
    origin === undefined || origin === proof.checkpoint.origin,
    `a receipt is from ${proof.checkpoint.origin}, not ${origin}`,
  );
  const witnessed = await verifyCheckpointOnce(proof.checkpoint, trust);
  check(isWellFormed(record) && (await includes(proof, record)), "a record is not in the signed log");
  return { ...proof, record, witnessed };
}

async function isSigned(note: string, { logs, witnesses }: Trust): Promise<boolean> {
  return !(await whyNot(async () =>
    check((await signers([...logs, ...witnesses], parseNote(note))).size > 0, "nobody signed it"),
  ));
}

/** Checks that a receipt's record is in a trusted log: in the one called `origin`, if that is given. */
export async function verifyReceipt(receipt: unknown, trust: Trust, origin?: string): Promise<Logged> {
  const { record, proof } = (receipt ?? {}) as Record<string, unknown>;
  check(typeof record === "string" && typeof proof === "string", "a receipt needs a record and a proof");
  const logged = await prove(record, proof, trust, origin).catch(async (error: unknown) => {
    throw (
      (error instanceof VerificationError && (await receiptDamage(record, proof, (note) => isSigned(note, trust)))) ||
      error
    );
  });
  check(utf8(record).length <= MAX_RECORD_BYTES, "a record is over 16 KiB");
  return logged;
}

export function checkOneLog({ checkpoint: a }: Proof, { checkpoint: b }: Proof): void {
  check(a.size !== b.size || toHex(a.root) === toHex(b.root), "the log signed two different histories of one size");
}
