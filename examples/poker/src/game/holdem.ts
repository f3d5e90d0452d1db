// The rules of no-limit hold'em, as a script. It stops at each thing that must happen next, and goes on when the
// history or the cards show that it has. Nothing here knows of servers, screens or proofs.

import type { Move } from "cutcard";
import type { Action, Choice } from "./actions.js";
import { pots, split } from "./pots.js";
import { strength } from "./ranking.js";
import { setupLines, type Setup } from "./setup.js";

export const HOLE = 2;
const STREETS = [3, 1, 1];

/** Face-up cards, by position in the deck. */
export type Cards = Record<number, string>;

export type Due =
  | { kind: "line"; line: string; pays: boolean }
  | { kind: "action"; seat: number; choices: Choice[] }
  | { kind: "draw"; moves: Move[]; positions: number[] }
  | { kind: "close" };

export interface Seat {
  stack: number;
  /** Chips put in on this street, and in the whole hand. */
  bet: number;
  paid: number;
  won: number;
  /** Also after mucking. */
  folded: boolean;
  shown?: string[];
  /** The latest action on this street, and the bet that stood after it. */
  acted?: Action;
  answered?: number;
}

type Script<Result = void> = Generator<Due, Result, Action>;

export const holePositions = (seat: number): number[] => run(seat * HOLE, HOLE);
const run = (first: number, count: number): number[] => Array.from({ length: count }, (_, i) => first + i);

export class Holdem {
  readonly seats: Seat[];
  readonly board: string[] = [];
  /** The bet to match, and the size of the last full raise. */
  #bet = 0;
  #raise = 0;
  #aggressor?: number;

  constructor(
    readonly setup: Setup,
    private readonly cards: Cards,
  ) {
    this.seats = setup.seats.map(({ chips }) => ({ stack: chips, bet: 0, paid: 0, won: 0, folded: false }));
  }

  *play(): Script {
    const { button, smallBlind, bigBlind } = this.setup;
    for (const line of setupLines(this.setup)) yield { kind: "line", line, pays: false };

    // Heads-up, the button posts the small blind.
    const [small, big] = this.#from(this.seats.length === 2 ? button : button + 1) as [number, number];
    yield* this.#post(small, smallBlind);
    yield* this.#post(big, bigBlind);
    yield* this.#betting(big + 1, bigBlind);

    for (const count of STREETS) {
      if (this.#live().length === 1) break;
      if (this.#withChips().length < 2) yield* this.#show(this.#live());
      yield* this.#turn(count);
      yield* this.#betting(button + 1, 0);
    }
    if (this.#live().length > 1) yield* this.#showdown();
    yield* this.#payout();
  }

  *#post(seat: number, blind: number): Script {
    const chips = Math.min(blind, this.#seat(seat).stack);
    yield { kind: "line", line: `seat ${seat} posts ${chips}`, pays: false };
    this.#put(seat, chips);
  }

  *#betting(first: number, bet: number): Script {
    this.#bet = bet;
    this.#raise = this.setup.bigBlind;
    this.#aggressor = undefined;
    for (let seat = this.#nextToAct(first); seat !== undefined; seat = this.#nextToAct(seat + 1)) {
      this.#apply(seat, yield { kind: "action", seat, choices: this.#choices(seat) });
    }
    yield* this.#returnUncalled();
  }

  /** A street's bets lie in front of the seats until the next cards come, so that its last call can be seen. */
  #gather(): void {
    for (const seat of this.seats) {
      Object.assign(seat, { bet: 0, answered: undefined, acted: seat.folded ? seat.acted : undefined });
    }
  }

  #nextToAct(first: number): number | undefined {
    const [live, withChips] = [this.#live(), this.#withChips(first)];
    if (live.length === 1) return undefined;
    if (withChips.length > 1) return withChips.find((seat) => this.#seat(seat).answered !== this.#bet);
    // The last seat with chips has nobody to bet against, and acts only to answer an all-in.
    return withChips.find((seat) => live.some((other) => this.#seat(other).bet > this.#seat(seat).bet));
  }

  #choices(seat: number): Choice[] {
    const { stack, bet, answered } = this.#seat(seat);
    const call = Math.min(this.#bet - bet, stack);
    const choices: Choice[] = [
      { verb: "folds" },
      call > 0 ? { verb: "calls", min: call, max: call } : { verb: "checks" },
    ];

    // Short all-ins reopen the betting only once they add up to a full raise.
    const open = answered === undefined || this.#bet - answered >= this.#raise;
    const canGoHigher = (who: number): boolean => this.#seat(who).bet + this.#seat(who).stack > this.#bet;
    if (!open || !canGoHigher(seat) || this.#live().filter(canGoHigher).length < 2) return choices;
    const max = bet + stack;
    return [
      ...choices,
      { verb: this.#bet === 0 ? "bets" : "raises to", min: Math.min(this.#bet + this.#raise, max), max },
    ];
  }

  #apply(seat: number, action: Action): void {
    const player = this.#seat(seat);
    if (action.verb === "folds" || action.verb === "mucks") player.folded = true;
    if (action.verb === "calls") this.#put(seat, action.chips);
    if (action.verb === "bets" || action.verb === "raises to") {
      this.#put(seat, action.chips - player.bet);
      this.#raise = Math.max(this.#raise, action.chips - this.#bet);
      this.#bet = action.chips;
      this.#aggressor = seat;
    }
    player.acted = action;
    player.answered = this.#bet;
  }

  *#returnUncalled(): Script {
    const [highest, second] = this.seats.map(({ bet }) => bet).sort((a, b) => b - a) as [number, number];
    if (highest === second) return;
    const seat = this.seats.findIndex(({ bet }) => bet === highest);
    yield { kind: "line", line: `seat ${seat} takes back ${highest - second}`, pays: false };
    this.#put(seat, second - highest);
  }

  *#turn(count: number): Script {
    const positions = run(this.seats.length * HOLE + this.board.length, count);
    yield { kind: "draw", moves: [{ move: "up", count }], positions };
    this.#gather();
    this.board.push(...this.#faces(positions));
  }

  *#show(seats: number[]): Script {
    const hidden = seats.filter((seat) => !this.#seat(seat).shown);
    if (hidden.length === 0) return;
    const moves = hidden.map((seat): Move => ({ move: "show", position: seat * HOLE, count: HOLE }));
    yield { kind: "draw", moves, positions: hidden.flatMap(holePositions) };
    this.#gather();
    for (const seat of hidden) this.#seat(seat).shown = this.#faces(holePositions(seat));
  }

  /** With anyone all in, every hand is shown. Otherwise the last to bet on the river shows, and the rest may muck. */
  *#showdown(): Script {
    if (this.#withChips().length < this.#live().length) return yield* this.#show(this.#live());
    const [first, ...rest] = this.#live(this.#aggressor);
    yield* this.#show([first!]);
    for (const seat of rest) {
      this.#apply(seat, yield { kind: "action", seat, choices: [{ verb: "mucks" }, { verb: "shows" }] });
      if (!this.#seat(seat).folded) yield* this.#show([seat]);
    }
  }

  *#payout(): Script {
    this.#gather();
    const all = pots(this.seats);
    for (const [i, pot] of all.entries()) {
      const source = all.length === 1 ? "" : i === 0 ? " from the main pot" : ` from side pot ${i}`;
      const winners = this.#best(this.#live().filter((seat) => pot.seats.includes(seat)));
      for (const { seat, chips } of split(pot.chips, winners)) {
        yield { kind: "line", line: `seat ${seat} wins ${chips}${source}`, pays: true };
        this.#seat(seat).stack += chips;
        this.#seat(seat).won += chips;
      }
    }
  }

  #best(seats: number[]): number[] {
    if (seats.length === 1) return seats;
    const strengths = seats.map((seat) => strength([...this.#seat(seat).shown!, ...this.board]));
    return seats.filter((_, i) => strengths[i] === Math.max(...strengths));
  }

  #put(seat: number, chips: number): void {
    const player = this.#seat(seat);
    player.stack -= chips;
    player.bet += chips;
    player.paid += chips;
  }

  /** Seats clockwise from `first`, which by default is on the button's left. */
  #from(first = this.setup.button + 1): number[] {
    return run(first, this.seats.length).map((seat) => seat % this.seats.length);
  }

  #live(first?: number): number[] {
    return this.#from(first).filter((seat) => !this.#seat(seat).folded);
  }

  #withChips(first?: number): number[] {
    return this.#live(first).filter((seat) => this.#seat(seat).stack > 0);
  }

  #seat(seat: number): Seat {
    return this.seats[seat]!;
  }

  #faces(positions: number[]): string[] {
    return positions.map((position) => this.cards[position]!);
  }
}
