// The records of version 2, each on its own.

import { sha256, toHex, utf8, type Hex } from "../bytes.js";
import { isDeck, MAX_DECKS, MAX_SEATS, BOARD_SIZE } from "../cards.js";
import { check } from "../errors.js";
import { grammar, HEX, NAME, needsNewerVersion, parseStep, TABLE, type Outcome, type Step } from "../record.js";
import { pieceNames, type Ticket, type WholeGame } from "./deck.js";

/** A record, by its place in the log and its id. */
export interface Link {
  index: number;
  id: Hex;
}

export type Move =
  | { move: "up"; count: number }
  | { move: "down"; count: number; /** -1 is nobody. */ seat: number }
  | { move: "show"; position: number; count: number };

export interface FaceDownCommit extends Step, WholeGame {
  after?: Link;
  ref?: string;
  locks: Hex;
  seats: Partial<Ticket>[];
  escrow: Hex[];
}

export interface FaceDownDeal extends Step {
  kind: "deal";
  after: Link;
  seeds: (Hex | null)[];
}

export interface Draw extends Step {
  kind: "draw";
  after: Link;
  draw: number;
  /** Each with the first position that it moves. */
  moves: (Move & { position: number })[];
}

export interface Close extends Step {
  kind: "close";
  after: Link;
  outcome: Outcome;
  voidReason?: string;
  missing: number[];
  escrow: string[];
}

export type FaceDownStep = FaceDownDeal | Draw | Close;

const MAX_JOKERS = 16;
const MAX_NUMBERS = 512;
const N = "(?:0|[1-9]\\d*)";
const COUNT = "[1-9]\\d*";
const AFTER = `after (${N}) (${HEX})\n`;
const OR_NONE = `(?:-|${HEX})`;

const COMMIT = grammar(
  2,
  "commit",
  `(?:${AFTER})?(?:ref (${TABLE})\n)?deck (${NAME}) (${COUNT})\n(?:jokers (${COUNT})\n)?` +
    `layout (${NAME}) (${N})\nlocks (${HEX})\n((?:seat ${OR_NONE} ${OR_NONE}\n)*)((?:escrow ${HEX}\n){0,2})`,
);
const DEAL = grammar(2, "deal", `${AFTER}((?:seed ${OR_NONE}\n)*)`);
const DRAW = grammar(
  2,
  "draw",
  `${AFTER}draw (${COUNT})\n((?:(?:up|show) ${N} ${COUNT}\n|down ${N} ${COUNT} (?:-|${N})\n){1,64})`,
);
const CLOSE = grammar(
  2,
  "close",
  `${AFTER}outcome (played|(?:voided|unused) ${NAME})\n((?:missing ${N}\n)*)((?:escrow [0-9a-f]{160}\n){0,2})`,
);

export const isFaceDown = (record: unknown): boolean =>
  typeof record === "string" && record.trimStart().startsWith("cutcard/v2");

/** A record's RFC 6962 leaf hash. */
export const recordId = async (record: string): Promise<Hex> => toHex(await sha256([0], utf8(record)));

/** The words of each line. */
const rows = (lines = ""): string[][] =>
  lines
    .split("\n")
    .slice(0, -1)
    .map((line) => line.split(" "));

function link(index = "", id = ""): Link {
  check(Number.isSafeInteger(Number(index)), "a record names an index that is too large");
  return { index: Number(index), id };
}

function checkFit(commit: FaceDownCommit): void {
  const { deck, decks, size, jokers, layout, hole, seats } = commit;
  const isDeckSize =
    deck === "numbers" ? size >= 2 && size <= MAX_NUMBERS && jokers === 0 : decks <= MAX_DECKS && jokers <= MAX_JOKERS;
  check(isDeckSize, "the commit's deck has a size that is not allowed");
  const pieces = pieceNames(commit).length;
  const left = pieces - seats.length * hole;
  const fits = layout === "flop" ? seats.length >= 2 && hole >= 1 && left >= BOARD_SIZE : hole <= pieces && left >= 0;
  check(fits && seats.length <= MAX_SEATS, "the commit's seats do not fit its layout");
}

export function parseFaceDownCommit(record: string): FaceDownCommit {
  if (/^(?!cutcard\/(v1 (commit|deal|reveal|event)|v2 (commit|deal|draw|close))\n)[ -~]+\n/.test(record))
    throw needsNewerVersion("a first line");
  // A later layout may add lines, so these two are read before the rest.
  const named = (line: string): string | undefined => new RegExp(`\n${line} (${NAME})[ \n]`).exec(record)?.[1];
  const [deck = "standard", layout = "flop"] = [named("deck"), named("layout")];
  if (!(isDeck(deck) || deck === "numbers") || (layout !== "flop" && layout !== "free"))
    throw needsNewerVersion("a deck or layout");

  const [step, index, id, ref, , count, jokers = 0, , hole, locks = "", seats, escrow] = parseStep(
    "commit",
    COMMIT,
    record,
  );
  check(
    (id === undefined) === (step.hand === 1),
    "a commit must name the one before it, unless it is the table's first",
  );
  const commit: FaceDownCommit = {
    ...step,
    ...(id && { after: link(index, id) }),
    ...(ref && { ref }),
    deck,
    decks: deck === "numbers" ? 0 : Number(count),
    size: deck === "numbers" ? Number(count) : 0,
    jokers: Number(jokers),
    layout,
    hole: Number(hole),
    locks,
    seats: rows(seats).map(([, pledge, key]) => ({ ...(pledge !== "-" && { pledge }), ...(key !== "-" && { key }) })),
    escrow: rows(escrow).map(([, key = ""]) => key),
  };
  checkFit(commit);
  return commit;
}

function parseMove([move, first, count, seat]: string[]): Move & { position: number } {
  const cards = { position: Number(first), count: Number(count) };
  return move === "down"
    ? { move, ...cards, seat: seat === "-" ? -1 : Number(seat) }
    : { move: move as "up" | "show", ...cards };
}

export function parseFaceDownStep(record: string): FaceDownStep {
  if (record.startsWith("cutcard/v2 deal\n")) {
    const [step, index, id, seeds] = parseStep("deal", DEAL, record);
    return {
      kind: "deal",
      ...step,
      after: link(index, id),
      seeds: rows(seeds).map(([, seed = "-"]) => (seed === "-" ? null : seed)),
    };
  }
  if (record.startsWith("cutcard/v2 draw\n")) {
    const [step, index, id, draw, moves] = parseStep("draw", DRAW, record);
    return { kind: "draw", ...step, after: link(index, id), draw: Number(draw), moves: rows(moves).map(parseMove) };
  }
  check(record.startsWith("cutcard/v2 close\n"), "a step is not a deal, a draw or a close");
  const [step, index, id, words = "", missing, escrow] = parseStep("close", CLOSE, record);
  const [outcome, voidReason] = words.split(" ");
  return {
    kind: "close",
    ...step,
    after: link(index, id),
    outcome: outcome as Outcome,
    ...(voidReason && { voidReason }),
    missing: rows(missing).map(([, seat]) => Number(seat)),
    escrow: rows(escrow).map(([, sealed = ""]) => sealed),
  };
}

/** A move as it is asked for: only `show` names a position. */
export function asked(move: Move): Move {
  const { count } = move;
  if (move.move === "show") return { move: "show", position: move.position, count };
  return move.move === "down" ? { move: "down", count, seat: move.seat } : { move: move.move, count };
}

export const sameMoves = (a: Move[], b: Move[]): boolean =>
  JSON.stringify(a.map(asked)) === JSON.stringify(b.map(asked));
