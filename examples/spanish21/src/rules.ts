// Spanish 21, as a pure function of the bet, the moves and the cards in shoe order.
// The page runs it too, so the server cannot choose who gets which card.

import { cardName, type Card, type Game } from "cutcard";

export const GAME: Game = { deck: "spanish", decks: 6, layout: "shoe" };
export const SHOE_SIZE = 288;
export const CUT_CARD = 216;
export const BETS = [10, 20, 50];
export const BUY_IN = 1000;
export const HOLE = 3;
const MAX_HANDS = 4;

/** Its hash is each commit's `context`, so the house cannot move the cut card once it has seen the shoe. */
export const HOUSE_RULES = `Six decks without tens. No round starts once ${CUT_CARD} cards are out.
Cards go to the player, the dealer, the player, then the dealer face down.
The dealer peeks for blackjack and hits soft 17.
A player's 21 always wins. Blackjack pays 3:2.
Double on any number of cards, for one more card. Split equal values into up to ${MAX_HANDS} hands.
Unless doubled, a 21 of five cards pays 3:2, of six 2:1, of more 3:1.
Unless doubled, 6-7-8 or 7-7-7 pays 3:2, in one suit 2:1, in spades 3:1.`;

export const MOVES = ["hit", "stand", "double", "split"] as const;
export type Move = (typeof MOVES)[number];

export interface Round {
  bet: number;
  moves: Move[];
  /** In shoe order. The dealer's hole card is null until the round is over. */
  cards: (Card | null)[];
}

export interface PlayerHand {
  cards: Card[];
  stake: number;
  doubled?: boolean;
  /** Won or lost, once the round is over. */
  net?: number;
}

export interface Position {
  dealer: (Card | null)[];
  hands: PlayerHand[];
  /** The hand to move, and its moves. There are none once the round is over. */
  active: number;
  legal: Move[];
  used: number;
}

export class IllegalPlay extends Error {}

export function points(card: Card): number {
  const rank = cardName(card).charAt(0);
  return rank === "A" ? 1 : Number(rank) || 10;
}

export function score(cards: (Card | null)[]): { total: number; soft: boolean } {
  const values = cards.flatMap((card) => (card === null ? [] : [points(card)]));
  const hard = values.reduce((sum, value) => sum + value, 0);
  const soft = values.includes(1) && hard <= 11;
  return { total: soft ? hard + 10 : hard, soft };
}

function oddsOf21({ cards, doubled }: PlayerHand, split: boolean): number {
  if (doubled) return 1;
  if (cards.length === 2) return split ? 1 : 1.5;
  if (cards.length >= 5) return cards.length === 5 ? 1.5 : cards.length === 6 ? 2 : 3;
  if (!["678", "777"].includes(cards.map(points).sort().join(""))) return 1;
  const suits = new Set(cards.map((card) => cardName(card).charAt(1)));
  return suits.size > 1 ? 1.5 : suits.has("s") ? 3 : 2;
}

function odds(hand: PlayerHand, dealerTotal: number, split: boolean): number {
  const { total } = score(hand.cards);
  if (total > 21) return -1;
  if (total === 21) return oddsOf21(hand, split);
  return dealerTotal > 21 ? 1 : Math.sign(total - dealerTotal);
}

function legalMoves({ cards }: PlayerHand, hands: number): Move[] {
  const isPair = cards.length === 2 && new Set(cards.map(points)).size === 1;
  return isPair && hands < MAX_HANDS ? ["hit", "stand", "double", "split"] : ["hit", "stand", "double"];
}

/** Plays a round as far as its moves go. `cards` may run on past those that it needs. */
export function play({ bet, moves, cards }: Round): Position {
  let used = 0;
  let made = 0;
  const draw = (): Card => {
    const card = cards[used++];
    if (typeof card !== "number") throw new IllegalPlay("A card is missing from the round.");
    return card;
  };
  const [first, up, second, hole] = [draw(), draw(), draw(), cards[used++] ?? null];
  const hands: PlayerHand[] = [{ cards: [first, second], stake: bet }];
  const dealer = [up, hole];
  const dealerHasBlackjack = score(dealer).total === 21;

  for (const [active, hand] of hands.entries()) {
    for (let standing = dealerHasBlackjack; !standing;) {
      if (hand.cards.length === 1) hand.cards.push(draw());
      if (score(hand.cards).total >= 21) break;
      const legal = legalMoves(hand, hands.length);
      const move = moves[made++];
      if (move === undefined) return { dealer: [up, null], hands, active, legal, used };
      if (!legal.includes(move)) throw new IllegalPlay("That move is not allowed now.");
      if (move === "split") hands.splice(active + 1, 0, { cards: hand.cards.splice(1), stake: bet });
      if (move === "double") Object.assign(hand, { stake: 2 * bet, doubled: true });
      if (move === "double" || move === "hit") hand.cards.push(draw());
      standing = move === "double" || move === "stand";
    }
  }
  if (made < moves.length) throw new IllegalPlay("The round is over.");
  if (hole === null) throw new IllegalPlay("The dealer's card is still face down.");

  const dealerHits = ({ total, soft } = score(dealer)): boolean => total < 17 || (total === 17 && soft);
  if (hands.some((hand) => score(hand.cards).total < 21)) while (dealerHits()) dealer.push(draw());
  for (const hand of hands) hand.net = hand.stake * odds(hand, score(dealer).total, hands.length > 1);
  return { dealer, hands, active: -1, legal: [], used };
}

export const cardsOut = (rounds: Round[]): number => rounds.reduce((sum, round) => sum + round.cards.length, 0);

export const inPlay = (rounds: Round[]): boolean => rounds.slice(-1).some((round) => play(round).legal.length > 0);

/** The cut card is out, and the last round is over. */
export const isSpent = (rounds: Round[]): boolean => cardsOut(rounds) >= CUT_CARD && !inPlay(rounds);

/** The player's chips after these rounds, less any stakes in play. It is play money, so one who runs out gets more. */
export function chips(opening: number, rounds: Round[]): { balance: number; refilled: boolean } {
  let balance = opening;
  let refilled = false;
  for (const { hands, legal } of rounds.map(play)) {
    for (const { stake, net } of hands) balance += net ?? -stake;
    refilled = legal.length === 0 && balance < Math.min(...BETS);
    if (refilled) balance += BUY_IN;
  }
  return { balance, refilled };
}
