// The rules that tie a face-down hand's records together.

import type { Hex } from "../bytes.js";
import { check } from "../errors.js";
import { cutOf, pieceNames, run, seedMatches } from "./deck.js";
import { parseFaceDownCommit, parseFaceDownStep } from "./record.js";
import type { Close, Draw, FaceDownCommit, FaceDownDeal, FaceDownStep } from "./record.js";

/** A record with its id. */
export interface Entry {
  record: string;
  id: Hex;
}

/** A step, and the positions that it gave out. */
export type Taken = FaceDownStep & {
  id: Hex;
  faceUp: number[];
  /** For each seat, in rising order. */
  faceDown: number[][];
};

/** One hand's records, from its commit on. Each is checked as it is added. */
export class Chain {
  readonly commit: FaceDownCommit;
  readonly id: Hex;
  readonly names: string[];
  readonly steps: Taken[] = [];
  #top = 0;
  #turned = new Set<number>();

  /** `index` is the commit's place in the log. */
  constructor(
    commit: Entry,
    readonly index: number,
    steps: Entry[] = [],
  ) {
    this.commit = parseFaceDownCommit(commit.record);
    this.id = commit.id;
    this.names = pieceNames(this.commit);
    check((this.commit.after?.index ?? -1) < index, "the commit was logged before the one that it follows");
    for (const step of steps) this.add(step);
  }

  get deal(): FaceDownDeal | undefined {
    return this.steps[0]?.kind === "deal" ? this.steps[0] : undefined;
  }

  get close(): Close | undefined {
    const last = this.steps.at(-1);
    return last?.kind === "close" ? last : undefined;
  }

  get lastId(): Hex {
    return this.steps.at(-1)?.id ?? this.id;
  }

  /** How many cards have left the top of the deck. */
  get dealt(): number {
    return this.#top;
  }

  /** The positions that `up` turned, in order. */
  get board(): number[] {
    const moves = this.steps.flatMap((step) => (step.kind === "draw" ? step.moves : []));
    return moves.flatMap(({ move, position, count }) => (move === "up" ? run(position, count) : []));
  }

  /** Takes the next step. If it throws, the chain is as it was. A deal's seeds are checked by `cut`. */
  add({ record, id }: Entry): Taken {
    const step = parseFaceDownStep(record);
    this.#checkOrder(step);
    const taken: Taken = { ...step, id, faceUp: [], faceDown: this.commit.seats.map(() => []) };
    if (taken.kind === "deal") this.#deal(taken);
    else if (taken.kind === "draw") this.#draw(taken);
    else this.#checkClose(taken);
    this.steps.push(taken);
    return taken;
  }

  /** Checks the seeds against the pledges, and returns the slot at each position: none before the deal. */
  async cut(): Promise<number[]> {
    if (!this.deal) return [];
    for (const [seat, { pledge }] of this.commit.seats.entries()) {
      const seed = this.deal.seeds[seat];
      check(
        pledge ? await seedMatches(pledge, seed) : seed === null,
        `the deal's seed at seat ${seat} is not what was pledged`,
      );
    }
    return cutOf(this.id, this.deal.seeds, this.names.length);
  }

  #checkOrder({ table, hand, after, time }: FaceDownStep): void {
    const last = this.steps.at(-1);
    check(table === this.commit.table && hand === this.commit.hand, "the records are of different hands");
    check(!this.close, "a step comes after the close");
    check(after.id === this.lastId, "a step does not follow the record before it");
    const rises = last ? after.index > last.after.index : after.index === this.index;
    check(rises && time >= (last ?? this.commit).time, "the steps were logged out of order");
  }

  #deal(deal: FaceDownDeal & Taken): void {
    const { seats, hole } = this.commit;
    check(this.steps.length === 0, "the hand was dealt twice");
    check(deal.seeds.length === seats.length, "the deal does not have one line for each seat");
    deal.faceDown = seats.map((_, seat) => run(seat * hole, hole));
    this.#top = seats.length * hole;
  }

  #draw(draw: Draw & Taken): void {
    check(this.deal && draw.draw === this.steps.length, "the draws are not numbered from 1, after the deal");
    const turned = new Set(this.#turned);
    let top = this.#top;
    for (const move of draw.moves) {
      const fits =
        move.move === "show"
          ? move.position + move.count <= top
          : move.position === top && top + move.count <= this.names.length;
      check(fits, `draw ${draw.draw} moves cards that are not there`);
      const positions = run(move.position, move.count);
      if (move.move !== "show") top += move.count;
      if (move.move === "down") {
        check(this.commit.layout === "free", "the layout flop gives no card face down after the deal");
        check(move.seat < this.commit.seats.length, `draw ${draw.draw} gives cards to a seat that is not there`);
        draw.faceDown[move.seat]?.push(...positions);
        continue;
      }
      check(
        !positions.some((position) => turned.has(position)),
        `draw ${draw.draw} shows a card that is face up already`,
      );
      for (const position of positions) turned.add(position);
      draw.faceUp.push(...positions);
    }
    this.#turned = turned;
    this.#top = top;
  }

  #checkClose({ outcome, missing, escrow }: Close): void {
    check(
      (outcome === "unused") === !this.deal,
      `the hand closed as ${outcome}, but has ${this.deal ? "a" : "no"} deal`,
    );
    const named = missing.every(
      (seat, i) => outcome === "unused" && this.commit.seats[seat]?.pledge && seat > (missing[i - 1] ?? -1),
    );
    check(named, "the close names seats as missing that cannot be");
    check(
      escrow.length === this.commit.escrow.length,
      "the close does not have one escrow for each of the commit's keys",
    );
  }
}
