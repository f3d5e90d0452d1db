// The cards that a player was shown, by their positions in the deck.

import { BOARD_SIZE, cardId, cardName, HOLE_CARDS, newShoe, type Card } from "../cards.js";
import { checkRange } from "../errors.js";
import { run } from "../facedown/deck.js";
import { fail, type Note } from "./notes.js";

export type Shown = readonly (Card | string)[];

/** Gives the position of each card. */
export type Locate = (note: Note, names: string[]) => number[];

/** The cards that another run of the board shares with the first: none, the flop, or the turn too. */
const SHARED = [0, 3, 4];

export function noteShown(note: Note, cards: Shown, locate: Locate): void {
  if (note.seats === undefined) throw fail(note, "early-cards", "Cards were shown before the deal's receipt.");
  const names = cards.map((card) => cardName(typeof card === "string" ? cardId(card) : card));
  const positions = locate(note, names);
  const { length } = newShoe(note.commit.deck, note.commit.decks);
  for (const position of positions) checkRange("position", position, 0, length - 1);
  for (const [i, position] of positions.entries()) {
    const first = (note.shown[position] ??= names[i] as string);
    if (first !== names[i])
      fail(note, "wrong-card", `Card ${position + 1} was shown as ${first}, then as ${names[i]}.`);
  }
}

export const inHole =
  (seat?: number): Locate =>
  (note, names) => {
    const each = HOLE_CARDS[note.commit.layout];
    const holder = seat ?? note.seat ?? NaN;
    checkRange("the number of hole cards", names.length, each, each);
    checkRange("seat", holder, 0, (note.seats ?? 0) - 1);
    return run(holder * each, each);
  };

/** A board that departs from whole earlier ones at the start of a street is another run, from the next cards of the deck. */
export const onBoard: Locate = (note, names) => {
  const start = (note.seats ?? 0) * HOLE_CARDS[note.commit.layout];
  const inOrder = run(start, names.length);
  if (names.length > BOARD_SIZE) return inOrder;
  const first = run(start, BOARD_SIZE);
  const boards = [first, ...(note.reruns ?? [])];
  const departsAt = (board: number[]): number =>
    names.findIndex((name, i) => name !== (note.shown[board[i] as number] ?? name));
  const known = boards.find((board) => departsAt(board) < 0);
  if (known) return known.slice(0, names.length);

  const last = (boards.at(-1) as number[]).at(-1) as number;
  const shared = departsAt(first);
  if (!(last in note.shown) || !SHARED.includes(shared)) return inOrder;
  const rerun = [...first.slice(0, shared), ...run(last + 1, BOARD_SIZE - shared)];
  if (last + BOARD_SIZE - shared >= newShoe(note.commit.deck, note.commit.decks).length) return inOrder;
  note.reruns = [...boards.slice(1), rerun];
  return rerun.slice(0, names.length);
};
