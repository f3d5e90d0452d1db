import { randomUUID } from "node:crypto";
import { cardId, hashText, type Card } from "cutcard";
import type { Client } from "cutcard/client";
import { BETS, cardsOut, CUT_CARD, GAME, HOLE, HOUSE_RULES, IllegalPlay, play, points, type Move, type Round, type View } from "./rules.js";

export const TABLE_PREFIX = "spanish21-";
const BUY_IN = 1000;

export type Action =
  | { do: "look" | "next-shoe" | Move }
  | { do: "seed"; seed: string }
  | { do: "bet"; bet: number }
  | { do: "cheat"; on: boolean };

/** One visitor's table. The cards and the balance stay here; the page gets only a View. */
export class Table {
  readonly #name = TABLE_PREFIX + randomUUID();
  #shoe?: View["shoe"];
  #cards: Card[] = [];
  #balance = BUY_IN;
  #inPlay = false;
  #cheat = false;
  #swapped = false;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly appliance: Client) {}

  /** Takes one action at a time. A step that the appliance did not answer is sent again at the next. */
  act(action: Action): Promise<View> {
    const view = this.#queue.then(async () => {
      if (!this.#shoe || (action.do === "next-shoe" && this.#shoe.reveal)) this.#shoe = await this.#commit();
      const shoe = this.#shoe;
      await this.#apply(shoe, action);
      if (this.#atCutCard(shoe)) shoe.reveal ??= (await this.appliance.reveal(this.#name, shoe.number)).receipt;
      return structuredClone({ table: this.#name, balance: this.#balance, cheat: this.#cheat, shoe });
    });
    this.#queue = view.catch(() => undefined);
    return view;
  }

  async #commit(): Promise<View["shoe"]> {
    const number = (this.#shoe?.number ?? 0) + 1;
    const { receipt } = await this.appliance.commit(this.#name, number, { ...GAME, context: await hashText(HOUSE_RULES) });
    this.#swapped = false;
    return { number, commit: receipt, rounds: [] };
  }

  async #apply(shoe: View["shoe"], action: Action): Promise<void> {
    switch (action.do) {
      case "look":
      case "next-shoe":
        return;
      case "cheat":
        this.#cheat = action.on === true;
        return;
      case "seed": {
        if (shoe.deal) return;
        if (typeof action.seed !== "string") throw new IllegalPlay("The shuffle needs your seed.");
        const { cards, receipt } = await this.appliance.deal(this.#name, shoe.number, { seats: [{ seed: action.seed }] });
        this.#cards = cards.map(cardId);
        shoe.deal = receipt;
        return;
      }
      case "bet":
        if (!shoe.deal || this.#inPlay || this.#atCutCard(shoe) || !BETS.includes(action.bet)) throw new IllegalPlay("That bet is not open now.");
        if (this.#cheat && !this.#swapped) this.#swapHoleCard(cardsOut(shoe.rounds));
        return this.#advance(shoe, shoe.rounds, action.bet, []);
      default: {
        const round = shoe.rounds.at(-1);
        if (!round || !this.#inPlay) throw new IllegalPlay("That move is not allowed now.");
        return this.#advance(shoe, shoe.rounds.slice(0, -1), round.bet, [...round.moves, action.do]);
      }
    }
  }

  /** Plays the round after `earlier` up to its latest move, and settles the chips. */
  #advance(shoe: View["shoe"], earlier: Round[], bet: number, moves: Move[]): void {
    const rest = this.#cards.slice(cardsOut(earlier));
    const { hands, legal, used } = play({ bet, moves, cards: rest });
    const move = moves.at(-1);
    const cost = move === "hit" || move === "stand" ? 0 : bet;
    if (cost > this.#balance) throw new IllegalPlay("You have too few chips for that.");

    this.#balance -= cost;
    this.#inPlay = legal.length > 0;
    shoe.rounds = [...earlier, { bet, moves, cards: rest.slice(0, used).map((card, i) => (this.#inPlay && i === HOLE ? null : card)) }];
    if (this.#inPlay) return;
    for (const { stake, net = 0 } of hands) this.#balance += stake + net;
    if (this.#balance < Math.min(...BETS)) this.#balance += BUY_IN; // it is play money
  }

  #atCutCard(shoe: View["shoe"]): boolean {
    return !this.#inPlay && cardsOut(shoe.rounds) >= CUT_CARD;
  }

  /** The cheat, for the guard to catch: once a shoe, the dealer trades a poor hole card for a picture card from the bottom. */
  #swapHoleCard(start: number): void {
    const hole = this.#cards[start + HOLE] as Card;
    if (points(hole) === 1 || points(hole) === 10) return;
    const bottom = this.#cards.findLastIndex((card) => points(card) === 10);
    [this.#cards[start + HOLE], this.#cards[bottom]] = [this.#cards[bottom] as Card, hole];
    this.#swapped = true;
  }
}
