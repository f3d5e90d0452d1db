// What a guard remembers of each hand, and what follows from it. This is a stored format: see VERSION.

import { cardName, type Card } from "../cards.js";
import { UnreadableError, VerificationError } from "../errors.js";
import type { HandFile } from "../handfile.js";
import type { Receipt } from "../receipt.js";
import type { Commit, Outcome } from "../record.js";

const VERSION = 1;
const MAX_FAILURES = 16;

export type FailureCode = "bad-receipt" | "conflict" | "seed-missing" | "early-cards" | "wrong-card";
export type WarningCode =
  "voided" | "skipped" | "unrevealed" | "unfinished" | "unseeded" | "seed-late" | "no-deal" | "no-cards";

export interface Finding {
  code: FailureCode | WarningCode;
  /** A sentence for the player. */
  message: string;
}

export interface Report {
  hand: number;
  /** `verified` is the only pass. `warning` proves no cheating, but a house that cheats leaves such traces. */
  status: "open" | "verified" | "warning" | "failed";
  findings: Finding[];
  /** The log is a development appliance's, whose key protects nothing. Tell the player. */
  development: boolean;
  /** The hand file, and beside it the player's own testimony. Save it as JSON for `cutcard verify`. */
  evidence: HandFile & { player: Testimony };
}

export interface Testimony {
  seat?: number;
  seed?: string;
  /** Card names by position in dealing order. */
  shown: Record<number, string>;
  /** Receipts that the guard refused. */
  refused: Receipt[];
}

export interface Note extends Testimony {
  commit: Commit;
  file: HandFile;
  /** How many hands just before this one the guard never heard of. */
  skipped: number;
  failures: Finding[];
  /** The number of seats in the deal. */
  seats?: number;
  /** The deal has no seed at the player's seat, for this many times at the table. */
  lateSeeds?: number;
  /** The positions of each board after the first. */
  reruns?: number[][];
  finished?: boolean;
  /** The table has moved on, or the player has left, so the reveal should have come. */
  overdue?: boolean;
  outcome?: Outcome;
  voidReason?: string;
  cards?: Card[];
}

export interface Notebook {
  version: typeof VERSION;
  /** The highest hand heard of, and whether the player has stayed since. */
  latest: number;
  seated: boolean;
  lateSeeds?: number;
  notes: Note[];
}

export function readNotebook(stored: unknown): Notebook {
  if (stored === null || stored === undefined) return { version: VERSION, latest: 0, seated: false, notes: [] };
  const book = JSON.parse(stored as string) as Notebook | null;
  if (book?.version !== VERSION)
    throw new UnreadableError("the guard's notes are from another version: update the game");
  return book;
}

/** The receipt without other members. A missing one becomes an empty one, which cannot verify. */
export const copy = (receipt: Receipt | null | undefined): Receipt => ({
  record: receipt?.record ?? "",
  proof: receipt?.proof ?? "",
});

/** Notes a failure for good, and returns it as an error. */
export function fail(note: Note, code: FailureCode, message: string, refused?: Receipt): VerificationError {
  if (note.failures.length < MAX_FAILURES && !note.failures.some((failure) => failure.message === message)) {
    note.failures.push({ code, message });
    if (refused) note.refused.push(copy(refused));
  }
  return new VerificationError(message);
}

function wrongCards({ shown, cards }: Note): Finding[] {
  if (!cards) return [];
  return Object.entries(shown).flatMap(([position, name]): Finding[] => {
    const dealt = cardName(cards[Number(position)] as Card);
    return dealt === name
      ? []
      : [
          {
            code: "wrong-card",
            message: `Card ${Number(position) + 1} was shown as ${name}, but the deck held ${dealt}.`,
          },
        ];
  });
}

function warnings(note: Note): Finding[] {
  const { hand } = note.commit;
  const played = note.outcome === "played";
  const dealt = played || note.outcome === "voided";
  const withheld = note.overdue && !note.outcome;
  const rules: [holds: unknown, WarningCode, string][] = [
    [note.skipped, "skipped", `${note.skipped} hand(s) just before hand ${hand} were never shown to you.`],
    [
      note.seats !== undefined && !note.seed,
      "unseeded",
      "The cards were shuffled before you took part, so you gave no seed.",
    ],
    [
      note.lateSeeds,
      "seed-late",
      `The hand was dealt without your seed, as when it comes late. That makes ${note.lateSeeds} at this table.`,
    ],
    [
      note.voidReason,
      "voided",
      `The house gave this hand up ${note.outcome === "voided" ? "after" : "before"} the deal (${note.voidReason}).`,
    ],
    [
      dealt && note.seats === undefined,
      "no-deal",
      "This hand was dealt, but the deal's receipt never reached you, so it is unchecked.",
    ],
    [withheld, "unrevealed", "This hand was never revealed to you, so its cards are unchecked."],
    [
      note.seed && !note.finished && (played || withheld),
      "unfinished",
      "You gave a seed, but never saw this hand finish.",
    ],
    [played && Object.keys(note.shown).length === 0, "no-cards", "No card of this hand was shown to you."],
  ];
  return rules.filter(([holds]) => holds).map(([, code, message]) => ({ code, message }));
}

export function report(note: Note, development: boolean): Report {
  const failures = [...note.failures, ...wrongCards(note)];
  const findings = [...failures, ...warnings(note)];
  const { seat, seed, shown, refused } = note;
  return {
    hand: note.commit.hand,
    status: failures.length > 0 ? "failed" : findings.length > 0 ? "warning" : note.outcome ? "verified" : "open",
    findings,
    development,
    evidence: { ...note.file, player: { seat, seed, shown, refused } },
  };
}
