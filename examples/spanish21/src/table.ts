import { cardId, hashText, type Card } from "cutcard";
import type { Client } from "cutcard/client";
import { demand } from "cutcard-plumbing/refusal.js";
import type { Action, Play, Shoe, View } from "./messages.js";
import { BETS, BUY_IN, cardsOut, chips, GAME, HOLE, HOUSE_RULES, inPlay, isSpent, play, points } from "./rules.js";
import type { Move, Round } from "./rules.js";

/** One visitor's table. The cards stay here; the page gets only a View. */
export class Table {
  #shoe?: Shoe;
  #cards: Card[] = [];
  #turn = 0;
  /** The chips that the player began this shoe with. */
  #opening = BUY_IN;
  #cheat = false;
  #swapped = false;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly appliance: Client,
    readonly name: string,
  ) {}

  /** Takes an action if this is its turn. A step that the appliance did not answer is sent again at the next call. */
  view(action?: Play): Promise<View> {
    return this.#inTurn(async () => {
      this.#shoe ??= await this.#commit(1);
      if (action?.turn === this.#turn) {
        await this.#apply(this.#shoe, action);
        this.#turn++;
      }
      const shoe = this.#shoe;
      if (isSpent(shoe.rounds)) shoe.reveal ??= (await this.appliance.reveal(this.name, shoe.number)).receipt;
      const { balance } = chips(this.#opening, shoe.rounds);
      return structuredClone({ table: this.name, turn: this.#turn, balance, cheat: this.#cheat, shoe });
    });
  }

  /** Gives up the shoe in play, which reveals it. */
  close(reason: string): Promise<void> {
    return this.#inTurn(async () => {
      for (const { hand } of (await this.appliance.table(this.name)).open) {
        await this.appliance.reveal(this.name, hand, { void: reason });
      }
    });
  }

  #inTurn<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(task);
    this.#queue = result.catch(() => undefined);
    return result;
  }

  async #commit(number: number): Promise<Shoe> {
    const { receipt } = await this.appliance.commit(this.name, number, {
      ...GAME,
      context: await hashText(HOUSE_RULES),
    });
    return { number, commit: receipt, rounds: [] };
  }

  async #apply(shoe: Shoe, action: Action): Promise<void> {
    const { rounds } = shoe;
    switch (action.do) {
      case "next-shoe":
        demand(shoe.reveal, "This shoe is still in play.");
        this.#shoe = await this.#commit(shoe.number + 1);
        this.#opening = chips(this.#opening, rounds).balance;
        this.#swapped = false;
        return;
      case "cheat":
        this.#cheat = action.on === true;
        return;
      case "seed": {
        demand(!shoe.deal, "The shoe is shuffled already.");
        demand(typeof action.seed === "string", "The shuffle needs your seed.");
        const { cards, receipt } = await this.appliance.deal(this.name, shoe.number, {
          seats: [{ seed: action.seed }],
        });
        this.#cards = cards.map(cardId);
        shoe.deal = receipt;
        return;
      }
      case "bet":
        demand(
          shoe.deal && !inPlay(rounds) && !isSpent(rounds) && BETS.includes(action.bet),
          "That bet is not open now.",
        );
        if (this.#cheat && !this.#swapped) this.#swapHoleCard(cardsOut(rounds));
        return this.#advance(shoe, rounds, action.bet, []);
      default: {
        const round = rounds.at(-1);
        demand(round && play(round).legal.includes(action.do), "That move is not allowed now.");
        return this.#advance(shoe, rounds.slice(0, -1), round.bet, [...round.moves, action.do]);
      }
    }
  }

  /** Plays the round after `earlier` up to its latest move. */
  #advance(shoe: Shoe, earlier: Round[], bet: number, moves: Move[]): void {
    const rest = this.#cards.slice(cardsOut(earlier));
    const { hands, legal, used } = play({ bet, moves, cards: rest });
    const staked = hands.reduce((sum, { stake }) => sum + stake, 0);
    demand(staked <= chips(this.#opening, earlier).balance, "You have too few chips for that.");
    const cards = rest.slice(0, used).map((card, i) => (legal.length > 0 && i === HOLE ? null : card));
    shoe.rounds = [...earlier, { bet, moves, cards }];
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
