import { checkRange } from "./errors.js";

/** A card's id: 13 × suit + rank, from 0 (`2c`) to 51 (`As`). */
export type Card = number;
export type Deck = "standard" | "spanish" | "short";
export type Layout = "holdem" | "omaha" | "shoe";

export interface Game {
  deck: Deck;
  decks: number;
  layout: Layout;
}

/** Who holds what in a poker layout. */
export interface PokerDeal<C> {
  seats: C[][];
  board: C[];
}

export const DEFAULT_GAME: Game = { deck: "standard", decks: 1, layout: "holdem" };
export const MAX_SEATS = 64;
export const MAX_DECKS = 8;
export const BOARD_SIZE = 5;
export const HOLE_CARDS: Record<Layout, number> = { holdem: 2, omaha: 4, shoe: 0 };

const RANKS = "23456789TJQKA";
const SUITS = "cdhs";
const MISSING_RANKS: Record<Deck, string> = { standard: "", spanish: "T", short: "2345" };
const NAMES = Array.from(SUITS).flatMap((suit) => Array.from(RANKS, (rank) => rank + suit));

export const DECKS = Object.keys(MISSING_RANKS) as Deck[];

export const isDeck = (name: string): name is Deck => Object.hasOwn(MISSING_RANKS, name);
export const isLayout = (name: string): name is Layout => Object.hasOwn(HOLE_CARDS, name);

export function cardName(card: Card): string {
  checkRange("a card", card, 0, NAMES.length - 1);
  return NAMES[card] as string;
}

export function cardId(name: string): Card {
  const card = NAMES.indexOf(name);
  if (card < 0) throw new RangeError(`${JSON.stringify(name)} is not a card: write a rank (${RANKS}), then a suit (${SUITS})`);
  return card;
}

/** An unshuffled shoe: the deck in ascending id, `decks` times over. */
export function newShoe(deck: Deck = "standard", decks = 1): Card[] {
  if (!isDeck(deck)) throw new RangeError("deck must be standard, spanish or short");
  checkRange("decks", decks, 1, MAX_DECKS);
  const one = NAMES.filter((name) => !MISSING_RANKS[deck].includes(name.charAt(0))).map(cardId);
  return Array.from({ length: decks }, () => one).flat();
}

export function seatsFit({ deck, layout }: Game, seats: number): boolean {
  if (layout === "shoe") return seats <= MAX_SEATS;
  return seats >= 2 && seats * HOLE_CARDS[layout] + BOARD_SIZE <= newShoe(deck).length;
}

/** Lays out cards, given in dealing order, for a game of poker. */
export function dealPoker<C>(cards: readonly C[], layout: "holdem" | "omaha", seats: number): PokerDeal<C> {
  const each = HOLE_CARDS[layout];
  checkRange("seats", seats, 2, Math.floor((cards.length - BOARD_SIZE) / each));
  return {
    seats: Array.from({ length: seats }, (_, seat) => cards.slice(seat * each, (seat + 1) * each)),
    board: cards.slice(seats * each, seats * each + BOARD_SIZE),
  };
}
