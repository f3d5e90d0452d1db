// The house's cheats, for a visitor to order and for their guard to catch.
//
// A STUDIO DELETES THIS FILE, and has main.ts import Table from "./table.js". Nothing else depends on it.

import { generateKeyPairSync } from "node:crypto";
import type { Move, Ticket } from "cutcard";
import { HOLE } from "../game/holdem.js";
import type { HandView, Request, RoomView } from "../messages.js";
import { demand } from "cutcard-plumbing/refusal.js";
import { draw, missingSeeds, positionOf, seatOf, type Hand } from "./hand.js";
import { Table as HonestTable } from "./table.js";

const CHEATS = {
  peek: { label: "Look at my cards", when: "as soon as you hold some" },
  river: { label: "Turn the river early", when: "when a hand of yours reaches the turn" },
  muck: { label: "Look at my mucked hand", when: "after you next fold or muck" },
  key: { label: "Put its own key at my seat", when: "in the next hand" },
  swap: { label: "Swap a card", when: "on the next flop" },
  withhold: { label: "Withhold my cards", when: "in the next hand" },
  redeal: { label: "Deal again after seeing my seed", when: "in the next hand" },
  payout: { label: "Pay the wrong player", when: "at the next payout" },
};

interface Trick {
  cheat: keyof typeof CHEATS;
  victim: string;
  /** The hand in which the guard can find it. Absent until the cheat is done. */
  hand?: number;
  /** The step that it touched, and whether that is a draw which the rules did not call for. */
  step?: number;
  secret?: boolean;
  /** A ticket whose seed the house has seen. */
  ticket?: Partial<Ticket>;
  caught?: boolean;
}

export class Table extends HonestTable {
  #trick?: Trick;

  override async answer(player: string, request: Request): Promise<object> {
    if (request.do === "report") this.#ownUp(player, request.hand);
    if (request.do !== "cheat") return super.answer(player, request);
    demand(Object.hasOwn(CHEATS, request.cheat), "The house does not know that cheat.");
    demand(this.sitter(player), "Take a seat first.");
    demand(
      !this.#trick?.hand || this.#trick.hand !== this.#inPlay()?.number,
      "The house is already cheating in this hand.",
    );
    this.#trick = { cheat: request.cheat as Trick["cheat"], victim: player };
    this.emit("change");
    this.wake();
    return {};
  }

  protected override view(player: string): RoomView {
    const armed = this.#trick?.victim === player && this.#trick.hand === undefined ? this.#trick.cheat : undefined;
    const cheats = Object.entries(CHEATS).map(([id, words]) => ({ id, ...words, armed: id === armed }));
    return { ...super.view(player), cheats };
  }

  protected override async step(): Promise<number> {
    const [trick, hand] = [this.#trick, this.#inPlay()];
    // A step that got no answer must go again as it was.
    if (!trick || !hand || this.stalled) return super.step();
    if (trick.caught && hand.number === trick.hand) {
      hand.ending = { void: "caught-cheating" };
      return this.progress();
    }
    if (trick.hand !== undefined || seatOf(hand, trick.victim) < 0) return super.step();
    const done = this.#cheat(trick, hand, seatOf(hand, trick.victim));
    if (done === false) return super.step();
    trick.hand = hand.number;
    if (done !== true) await done;
    return this.progress();
  }

  /** Gives false if the moment has not come. */
  #cheat(trick: Trick, hand: Hand, seat: number): boolean | Promise<void> {
    const { ticket } = hand.seats[seat]!;
    const { due, seats, board } = positionOf(hand);
    const show: Move = { move: "show", position: seat * HOLE, count: HOLE };
    const secretly = (move: Move): Promise<void> => {
      Object.assign(trick, { step: hand.steps.length, secret: true });
      return draw(this.house.appliance, hand, [move]);
    };

    switch (trick.cheat) {
      case "peek":
        return due.kind === "action" && !seats[seat]!.folded && !seats[seat]!.shown && secretly(show);
      case "river":
        return due.kind === "action" && board.length === 4 && secretly({ move: "up", count: 1 });
      case "muck":
        return seats[seat]!.folded && secretly(show);
      case "key":
        if (hand.commit || !ticket.pledge) return false;
        ticket.key = houseKey();
        return true;
      case "swap":
        trick.step = hand.steps.length;
        return due.kind === "draw" && due.moves[0]!.move === "up" && board.length === 0;
      case "withhold":
        return !hand.commit;
      case "redeal":
        return redeal(trick, hand, seat);
      case "payout":
        return due.kind === "line" && due.pays && payNeighbour(hand);
    }
  }

  protected override handView(hand: Hand, player: string): HandView {
    const view = structuredClone(super.handView(hand, player));
    const trick = this.#trick;
    if (trick?.hand !== hand.number) return view;
    const { steps } = view.feed;

    // A secret draw is held back for as long as the game can go on without it.
    if (trick.secret && steps.length - 1 === trick.step && !hand.ending) {
      const { due, draws } = positionOf(hand);
      if (due.kind === "action" && draws.length < trick.step) steps.pop();
    }
    if (player !== trick.victim) return view;
    if (trick.cheat === "withhold" && steps[0]) delete steps[0].envelope;
    const card = trick.cheat === "swap" ? steps[trick.step!]?.cards?.[0] : undefined;
    if (card) Object.assign(card, { piece: (card.piece + 1) % 52, card: undefined });
    return view;
  }

  /** Once caught, the house gives the hand up, so that the table need not wait for clocks to run out. */
  #ownUp(player: string, number: number): void {
    if (this.#trick?.victim !== player || this.#trick.hand !== number) return;
    this.#trick.caught = true;
    this.wake();
  }

  #inPlay(): Hand | undefined {
    const { hand } = this.state;
    return hand && !hand.ending ? hand : undefined;
  }
}

/** Gives up the deck once the seed is in, and then puts the same ticket in the next commit. */
function redeal(trick: Trick, hand: Hand, seat: number): boolean {
  const place = hand.seats[seat]!;
  if (trick.ticket && !hand.commit) {
    place.ticket = trick.ticket;
    return true;
  }
  if (hand.steps.length === 0 && place.seed && missingSeeds(hand).length === 0) {
    trick.ticket = place.ticket;
    hand.ending = { void: "misdeal" };
  }
  return false;
}

function houseKey(): string {
  const { x } = generateKeyPairSync("x25519").publicKey.export({ format: "jwk" });
  return Buffer.from(x!, "base64url").toString("hex");
}

/** Gives each winning to the seat on the winner's left. */
function payNeighbour(hand: Hand): true {
  const stacks = positionOf(hand).seats.map(({ stack }) => stack);
  const honest = [...hand.history];
  for (let { due } = positionOf(hand); due.kind === "line"; { due } = positionOf(hand, honest)) {
    honest.push(due.line);
    const [, winner, chips] = /^seat (\d) wins (\d+)/.exec(due.line)!;
    const neighbour = (Number(winner) + 1) % stacks.length;
    hand.history.push(due.line.replace(/\d/, String(neighbour)));
    stacks[neighbour]! += Number(chips);
  }
  hand.ending = { stacks };
  return true;
}
