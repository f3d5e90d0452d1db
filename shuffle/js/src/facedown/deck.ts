// The cards of a face-down hand: the pieces, their locks, and the players' cut.

import { fromBase64, fromHex, isHex, sha256, toHex, utf8, type Bytes, type Hex } from "../bytes.js";
import { cardName, newShoe, type Deck } from "../cards.js";
import { check } from "../errors.js";
import { shuffleList } from "../shuffle.js";

export interface FaceDownGame {
  /** The default is `standard`. */
  deck?: Deck | "numbers";
  decks?: number;
  /** How many numbers, in place of `decks`. */
  size?: number;
  jokers?: number;
  /** The default is `flop`. */
  layout?: "flop" | "free";
  /** The cards dealt to each seat: by default 2, or 0 for `free`. */
  hole?: number;
}

/** A game with nothing left to a default. `decks` is 0 for `numbers`, and `size` is 0 for the others. */
export type WholeGame = Required<FaceDownGame>;

/** What a seat gives for one hand: the pledge of its seed, and the key that its cards are encrypted to. */
export interface Ticket {
  pledge: Hex;
  key: Hex;
}

/** A card, and what shows that it was locked at its position. */
export interface Opening {
  position: number;
  piece: number;
  salt: Hex;
  card?: string;
}

/** All that an opening is checked against. */
export interface LockedDeck {
  names: string[];
  locks: Bytes;
  cut: number[];
}

const LOCK_BYTES = 32;

export function wholeGame({
  deck = "standard",
  decks,
  size = 0,
  jokers = 0,
  layout = "flop",
  hole,
}: FaceDownGame): WholeGame {
  return {
    deck,
    decks: decks ?? (deck === "numbers" ? 0 : 1),
    size,
    jokers,
    layout,
    hole: hole ?? (layout === "flop" ? 2 : 0),
  };
}

export const sameGame = (a: FaceDownGame, b: FaceDownGame): boolean =>
  JSON.stringify(wholeGame(a)) === JSON.stringify(wholeGame(b));

export const run = (first: number, count: number): number[] => Array.from({ length: count }, (_, i) => first + i);

export function pieceNames({ deck, decks, size, jokers }: WholeGame): string[] {
  if (deck === "numbers") return run(0, size).map(String);
  return [...newShoe(deck, decks).map(cardName), ...Array<string>(jokers).fill("joker")];
}

export const pledgeOf = async (seed: Hex): Promise<Hex> =>
  toHex(await sha256(utf8("cutcard/v2 pledge"), fromHex(seed)));

/** Whether `seed`, which may be anything that a player sent, is the one that was pledged. */
export async function seedMatches(pledge: Hex, seed: unknown): Promise<boolean> {
  return isHex(seed) && isHex(pledge) && (await pledgeOf(seed)) === toHex(fromHex(pledge));
}

/** The slot at each position. */
export async function cutOf(commitId: Hex, seeds: (Hex | null)[], pieces: number): Promise<number[]> {
  const pledged = seeds.filter((seed) => seed !== null).map(fromHex);
  return shuffleList(toHex(await sha256(utf8("cutcard/v2 cut"), fromHex(commitId), ...pledged)), run(0, pieces));
}

export async function readLocks(base64: unknown, commit: WholeGame & { locks: Hex }): Promise<Bytes> {
  const locks = typeof base64 === "string" ? fromBase64(base64) : undefined;
  check(
    locks?.length === 2 * LOCK_BYTES * pieceNames(commit).length,
    "the locks are not two for each card of the deck",
  );
  check(toHex(await sha256(locks)) === commit.locks, "the locks are not the committed ones");
  return locks;
}

const u16 = (n: number): number[] => [n >> 8, n & 0xff];

/** Returns the opening with its card's name, if it holds. */
export async function checkOpening({ names, locks, cut }: LockedDeck, opening: Opening): Promise<Required<Opening>> {
  const { position, piece, salt } = opening;
  check(Number.isInteger(position) && Number.isInteger(piece) && isHex(salt), "a card's opening is malformed");
  const [slot, card] = [cut[position], names[piece]];
  check(slot !== undefined && card !== undefined, "a card's opening is outside the deck");
  const opens = async (lock: number, label: string, to: number): Promise<boolean> =>
    toHex(await sha256(utf8(label), fromHex(salt), u16(to))) ===
    toHex(locks.slice(lock * LOCK_BYTES, (lock + 1) * LOCK_BYTES));
  const holds =
    (await opens(slot, "cutcard/v2 slot", piece)) && (await opens(names.length + piece, "cutcard/v2 piece", slot));
  check(holds, `the card at position ${position} does not fit the locks`);
  check((opening.card ?? card) === card, `the card at position ${position} is not the one that its opening names`);
  return { position, piece, salt: toHex(fromHex(salt)), card };
}

/** Checks that a step's openings hold, and are of exactly the positions that its record gives. */
export async function checkOpenings(
  deck: LockedDeck,
  openings: unknown,
  positions: number[],
): Promise<Required<Opening>[]> {
  const given = (Array.isArray(openings) ? openings : []) as (Opening | null)[];
  const exact = given.length === positions.length && given.every((opening, i) => opening?.position === positions[i]);
  check(exact, "the cards are not at the positions that the record gives");
  return Promise.all((given as Opening[]).map((opening) => checkOpening(deck, opening)));
}
