import { isWellFormed } from "./bytes.js";
import { UnreadableError } from "./errors.js";
import type { Receipt } from "./receipt.js";

export interface Anchor {
  chain_id: number;
  tx: string;
  proof: string;
}

/** A hand's receipts, without the steps that have not happened. */
export interface HandFile {
  commit: Receipt;
  deal?: Receipt | null;
  reveal?: Receipt | null;
  anchor?: Anchor | null;
}

const MAX_HAND_FILE_LENGTH = 1024 * 1024;

/** Refuses valid JSON that two languages could read differently. */
function refuseAmbiguity(json: string): void {
  const objects: Set<string>[] = [];
  for (const [token, literal, colon] of json.matchAll(/[{}]|("[^"\\]*(?:\\.[^"\\]*)*")\s*(:)?/g)) {
    if (token === "{") objects.push(new Set());
    if (token === "}") objects.pop();
    if (literal === undefined) continue;
    const text = JSON.parse(literal) as string;
    if (!isWellFormed(text)) throw new UnreadableError("the hand file has an unpaired surrogate");
    if (colon === undefined) continue;
    if (objects.at(-1)?.has(text)) throw new UnreadableError("the hand file names one member twice");
    objects.at(-1)?.add(text);
  }
}

function parseJson(text: string): unknown {
  if (text.length > MAX_HAND_FILE_LENGTH) throw new UnreadableError("the hand file is over 1 MiB");
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (cause) {
    throw new UnreadableError(`the hand file is not JSON (${(cause as Error).message}): give the whole file, from { to }`, { cause });
  }
  refuseAmbiguity(text);
  return value;
}

function hasReceiptShape(value: unknown): boolean {
  const receipt = value ?? {};
  if (typeof receipt !== "object" || Array.isArray(receipt)) return false;
  const { record, proof } = receipt as Record<string, unknown>;
  return typeof (record ?? "") === "string" && typeof (proof ?? "") === "string";
}

/** Reads a hand file's outline. What its receipts hold is still to be checked. */
export function readHandFile(input: HandFile | string): HandFile {
  const file = (typeof input === "string" ? parseJson(input.replace(/^\uFEFF/, "")) : input) as Partial<HandFile> | null;
  if (![file?.commit, file?.deal, file?.reveal].every(hasReceiptShape)) {
    throw new UnreadableError('a receipt in the hand file is not of the form {"record": "…", "proof": "…"}');
  }
  if (!file?.commit?.record && !file?.commit?.proof) throw new UnreadableError('the hand file has no "commit"');
  return file as HandFile;
}
