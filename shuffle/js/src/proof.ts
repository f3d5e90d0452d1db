// The one encoding of c2sp.org/tlog-proof, with the checkpoint and signed note inside it.

import { fromBase64, isWellFormed, sha256, toHex, utf8, type Bytes } from "./bytes.js";
import { check } from "./errors.js";

export interface Signature {
  name: string;
  keyId: string;
  bytes: Bytes;
}

/** c2sp.org/signed-note. */
export interface Note {
  /** What the signatures cover. */
  text: string;
  signatures: Signature[];
}

export interface Checkpoint extends Note {
  origin: string;
  size: bigint;
  root: Bytes;
  /** The text and its signature lines. */
  note: string;
}

export interface Proof {
  index: bigint;
  path: Bytes[];
  checkpoint: Checkpoint;
}

const MAX_PROOF_LENGTH = 1024 * 1024;
const MAX_SIGNATURES = 100;
const PROOF = /^c2sp\.org\/tlog-proof@v1\n(?:extra ([^\n]*)\n)?index ([^\n]+)\n((?:[^\n]+\n){0,63})\n([^]*)$/;
const CHECKPOINT = /^([^\n]+)\n([^\n]+)\n([^\n]+)\n$/;
const SIGNATURE = /^\u2014 ([^\p{White_Space}+]+) ([^ ]+)$/u;

export const isOrigin = (name: string): boolean => /^[!-*,-~]{1,128}$/.test(name);

function parseNumber(text: string): bigint {
  check(/^(0|[1-9]\d*)$/.test(text) && Number.isSafeInteger(Number(text)), "a proof has a malformed number");
  return BigInt(text);
}

function parseHash(text: string): Bytes {
  const hash = fromBase64(text);
  check(hash?.length === 32, "a proof has a malformed hash");
  return hash;
}

function parseSignature(line: string): Signature {
  const [, name = "", base64 = ""] = SIGNATURE.exec(line) ?? [];
  const bytes = fromBase64(base64);
  check(bytes && bytes.length > 4, "a checkpoint has a malformed signature line");
  return { name, keyId: toHex(bytes.slice(0, 4)), bytes: bytes.slice(4) };
}

export function parseNote(note: string): Note {
  const end = note.lastIndexOf("\n\n");
  check(
    end >= 0 && note.endsWith("\n") && isWellFormed(note) && !/[^\n -\uFFFF]/.test(note),
    "a checkpoint is malformed",
  );
  const lines = note.slice(end + 2, -1).split("\n");
  check(lines.length <= MAX_SIGNATURES, `a checkpoint has more than ${MAX_SIGNATURES} signatures`);
  return { text: note.slice(0, end + 1), signatures: lines.map(parseSignature) };
}

export function parseCheckpointText(text: string): Pick<Checkpoint, "origin" | "size" | "root"> {
  const [, origin = "", size = "", root = ""] = CHECKPOINT.exec(text) ?? [];
  check(isOrigin(origin), "a checkpoint is malformed");
  return { origin, size: parseNumber(size), root: parseHash(root) };
}

function parseCheckpoint(note: string): Checkpoint {
  const { text, signatures } = parseNote(note);
  return { ...parseCheckpointText(text), text, signatures, note };
}

export function parseProof(text: string): Proof {
  const match = text.length <= MAX_PROOF_LENGTH && PROOF.exec(text);
  check(match, "a proof is malformed");
  const [, extra = "", index = "", path = "", note = ""] = match;
  check(fromBase64(extra), "a proof's extra line is not base64");
  return {
    index: parseNumber(index),
    path: path.split("\n").slice(0, -1).map(parseHash),
    checkpoint: parseCheckpoint(note),
  };
}

/** RFC 9162, section 2.1.3.2. */
export async function includes({ index, path, checkpoint }: Proof, record: string): Promise<boolean> {
  if (index >= checkpoint.size) return false;
  let hash = await sha256([0], utf8(record));
  let used = 0;
  for (let node = index, last = checkpoint.size - 1n; last > 0n; node >>= 1n, last >>= 1n) {
    const isRightChild = node % 2n === 1n;
    if (!isRightChild && node === last) continue; // no sibling at this level
    const sibling = path[used++];
    if (!sibling) return false;
    hash = await (isRightChild ? sha256([1], sibling, hash) : sha256([1], hash, sibling));
  }
  return used === path.length && toHex(hash) === toHex(checkpoint.root);
}
