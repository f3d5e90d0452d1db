import type { Hex } from "./bytes.js";
import { isDeck, isLayout, MAX_DECKS, type Game } from "./cards.js";
import { check, VerificationError } from "./errors.js";

export type Outcome = "played" | "voided" | "unused";

export interface Step {
  time: string;
  table: string;
  hand: number;
  context?: Hex;
}

export interface Commit extends Step, Game {
  seedHash: Hex;
  prevHash: Hex;
}

export interface Deal extends Step {
  seedHash: Hex;
  /** Each seat's hash, or null for a seat that gave no seed. */
  seats: (Hex | null)[];
}

export interface Reveal extends Step {
  outcome: Outcome;
  voidReason?: string;
  serverSeed: Hex;
  prevSeed: Hex;
}

export const TABLE = "[A-Za-z0-9][A-Za-z0-9._:-]{0,63}";
export const HEX = "[0-9a-f]{64}";
export const NAME = "[a-z0-9-]{1,32}";
const TIME = "\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z";

/** A step's record: the lines that all steps share, around those of its kind. */
export const grammar = (version: number, kind: string, body: string): RegExp =>
  new RegExp(
    `^cutcard/v${version} ${kind}\ntime (${TIME})\ntable (${TABLE})\nhand ([1-9]\\d*)\n${body}(?:context (${HEX})\n)?$`,
  );

const GRAMMAR = {
  commit: grammar(
    1,
    "commit",
    `deck (${NAME}) ([1-9]\\d*)\nlayout (${NAME})\nseed-hash (${HEX})\nprev-hash (${HEX})\n`,
  ),
  deal: grammar(1, "deal", `seed-hash (${HEX})\n((?:seat (?:-|(?!0{64})${HEX})\n)*)`),
  reveal: grammar(
    1,
    "reveal",
    `outcome (played|(?:voided|unused) ${NAME})\nserver-seed (${HEX})\nprev-seed (${HEX})\n`,
  ),
};

export function checkTable(name: string): void {
  if (typeof name !== "string" || !new RegExp(`^${TABLE}$`).test(name)) {
    throw new RangeError("table must be 1 to 64 of A-Z a-z 0-9 . _ : - and begin with a letter or digit");
  }
}

/** Returns the fields that all steps share, then those of this kind. */
export function parseStep(kind: string, form: RegExp, record: string): [Step, ...(string | undefined)[]] {
  const match = form.exec(record);
  check(match, `the ${kind} is not a well-formed ${kind} record`);
  const [, time = "", table = "", hand, ...fields] = match;
  const context = fields.pop();
  // Date rolls 30 February over into March, so a real time is one that comes back unchanged.
  check(new Date(time).toJSON() === time, `the ${kind}'s time does not exist`);
  check(Number.isSafeInteger(Number(hand)), `the ${kind}'s hand number is too large`);
  return [{ time, table, hand: Number(hand), ...(context && { context }) }, ...fields];
}

export const needsNewerVersion = (what: string): VerificationError =>
  new VerificationError(
    `the commit has ${what} that this version does not know: use a newer version of Cutcard`,
    "undecided",
  );

export function parseCommit(record: string): Commit {
  if (/^(?!cutcard\/v1 (commit|deal|reveal|event)\n)[ -~]+\n/.test(record)) throw needsNewerVersion("a first line");
  const [step, deck = "", count, layout = "", seedHash = "", prevHash = ""] = parseStep(
    "commit",
    GRAMMAR.commit,
    record,
  );
  if (!isDeck(deck) || !isLayout(layout)) throw needsNewerVersion("a deck or layout");
  const decks = Number(count);
  check(decks <= (layout === "shoe" ? MAX_DECKS : 1), "the commit's number of decks does not go with its layout");
  return { ...step, deck, decks, layout, seedHash, prevHash };
}

export function parseDeal(record: string): Deal {
  const [step, seedHash = "", lines = ""] = parseStep("deal", GRAMMAR.deal, record);
  const seats = lines
    .split("\n")
    .slice(0, -1)
    .map((line) => (line === "seat -" ? null : line.slice("seat ".length)));
  return { ...step, seedHash, seats };
}

export function parseReveal(record: string): Reveal {
  const [step, words = "", serverSeed = "", prevSeed = ""] = parseStep("reveal", GRAMMAR.reveal, record);
  const [outcome, voidReason] = words.split(" ");
  return { ...step, outcome: outcome as Outcome, ...(voidReason && { voidReason }), serverSeed, prevSeed };
}
