import { fromBase64, isHex, isWellFormed } from "./bytes.js";
import { UnreadableError } from "./errors.js";
import type { Opening } from "./facedown/deck.js";
import { isFaceDown } from "./facedown/record.js";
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

/** A face-down hand's records, and such of its cards and history as the file's maker has. */
export interface FaceDownFile {
  commit: Receipt;
  steps?: string[];
  /** Proves the last step, whose `after` lines vouch for the rest. */
  proof?: string;
  locks?: string;
  cards?: Opening[];
  history?: string;
  anchor?: Anchor | null;
}

export const isFaceDownFile = (file: HandFile | FaceDownFile): file is FaceDownFile => isFaceDown(file.commit.record);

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
    throw new UnreadableError(
      `the hand file is not JSON (${(cause as Error).message}): give the whole file, from { to }`,
      { cause },
    );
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

const isText = (value: unknown): boolean => typeof (value ?? "") === "string";

const isListOf = (value: unknown, isItem: (item: never) => boolean): boolean =>
  value === undefined || value === null || (Array.isArray(value) && (value as never[]).every(isItem));

const hasOpeningShape = (opening: Opening | null): boolean =>
  Number.isInteger(opening?.position) &&
  Number.isInteger(opening?.piece) &&
  isHex(opening?.salt) &&
  isText(opening.card);

/** Reads the outline of a hand file of either version. What it holds is still to be checked. */
export function readHandFile(input: HandFile | FaceDownFile | string): HandFile & FaceDownFile {
  const file = (typeof input === "string" ? parseJson(input.replace(/^\uFEFF/, "")) : input) as
    (HandFile & FaceDownFile) | null;
  const faceDown = isFaceDown(file?.commit?.record);
  if (!(faceDown ? [file?.commit] : [file?.commit, file?.deal, file?.reveal]).every(hasReceiptShape)) {
    throw new UnreadableError('a receipt in the hand file is not of the form {"record": "…", "proof": "…"}');
  }
  if (!file?.commit?.record && !file?.commit?.proof) throw new UnreadableError('the hand file has no "commit"');
  if (!faceDown) return file;
  if (
    ![file.proof, file.locks, file.history].every(isText) ||
    !isListOf(file.steps, (step) => typeof step === "string")
  ) {
    throw new UnreadableError('in the hand file, "proof", "locks", "history" and each of the "steps" must be text');
  }
  if (!fromBase64(file.locks ?? "")) throw new UnreadableError('in the hand file, "locks" is not base64');
  if (!isListOf(file.cards, hasOpeningShape)) {
    throw new UnreadableError('a card in the hand file is not of the form {"position": 0, "piece": 0, "salt": "…"}');
  }
  return file;
}
