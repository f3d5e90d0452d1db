import type { Outcome } from "../record.js";
import { allOpen, ownPositions, reportOf, type SeatReport } from "./findings.js";
import { chainOf, type Note, type Terms } from "./note.js";

/** A hand as far as it has verified. Draw the table from this alone. */
export interface SeatView {
  hand: number;
  terms: Terms;
  stage: "committed" | "dealt" | "closed";
  outcome?: Outcome;
  /** The commit holds, and `disclose` will give the seed. */
  wantsSeed: boolean;
  /** The player's cards have opened, no move is due and nothing has failed. Whose turn it is, is for the game to say. */
  mayAct: boolean;
  /** The player's pledge is in the commit, and its seed is known to be for this commit alone. */
  cut: boolean;
  history: string[];
  /** The player's cards, in the order dealt. */
  mine: string[];
  /** The cards that `up` turned, in order. */
  board: string[];
  /** Every card that the player may see, by position. */
  cards: Record<number, string>;
  report: SeatReport;
}

export function viewOf(note: Note, development: boolean): SeatView {
  const chain = chainOf(note);
  const { terms, keys, history } = note;
  const stage = chain.close ? "closed" : chain.deal ? "dealt" : "committed";
  // A house could show an old hand, whose cards it knows, as if it were in play.
  const playable =
    keys !== undefined && note.locks !== undefined && note.failures.length === 0 && !note.unknownEscrow && !note.bygone;
  const names = (positions: number[]): string[] => positions.flatMap((position) => note.cards[position]?.card ?? []);
  return {
    hand: terms.hand,
    terms,
    stage,
    ...(chain.close && { outcome: chain.close.outcome }),
    wantsSeed: playable && stage === "committed" && note.hasSeed === true,
    mayAct:
      playable &&
      stage === "dealt" &&
      note.settled === true &&
      note.judged === chain.steps.length &&
      allOpen(note, chain.steps),
    cut: note.hasSeed === true || note.disclosed?.commit === chain.id,
    history,
    mine: names(ownPositions(note, chain.steps)),
    board: names(chain.board),
    cards: Object.fromEntries(Object.values(note.cards).map(({ position, card }) => [position, card])),
    report: reportOf(note, development, chain),
  };
}
