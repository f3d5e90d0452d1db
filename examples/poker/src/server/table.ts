// Answers the players at one table. Nothing that they send is trusted, and nothing is taken twice.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { Ticket } from "cutcard";
import { seedMatches } from "cutcard/client";
import { timeoutLine } from "../game/actions.js";
import type { HandView, Request, RoomView } from "../messages.js";
import { demand, Refusal } from "cutcard-plumbing/refusal.js";
import { Dealer, type House } from "./dealer.js";
import { knowledge, missingSeeds, positionOf, seatOf, viewFor, type Hand } from "./hand.js";
import { sit, viewOf, type Sitter } from "./seating.js";

const WATCH_MS = 20_000;

const isHex = (text: unknown): text is string => typeof text === "string" && /^[0-9a-f]{64}$/.test(text);

export class Table extends Dealer {
  #version = randomUUID();

  constructor(name: string, house: House) {
    super(name, house);
    this.on("change", () => (this.#version = randomUUID()));
  }

  async answer(player: string, request: Request): Promise<object> {
    this.hear(player);
    switch (request.do) {
      case "watch":
        if (request.seen === this.#version) await this.#news();
        if (this.stopped) throw new Error(`table ${this.name} has stopped`);
        return this.view(player);
      case "hand": {
        const hand = Number.isSafeInteger(request.hand) ? this.hand(request.hand) : undefined;
        demand(hand?.commit, "There is no such hand.");
        return this.handView(hand, player);
      }
      case "sit":
        sit(this.state, player, request.name, request.chips);
        return this.#changed();
      case "sit-out":
        this.#seated(player).outSince ??= Date.now();
        return this.#changed();
      case "sit-in":
        this.#seated(player).outSince = undefined;
        return this.#changed();
      case "leave":
        if (this.sitter(player)) this.#seated(player).leaving = true;
        return this.#changed();
      case "tickets":
        return this.#takeTickets(this.#seated(player), request.tickets);
      case "seed":
        return this.#takeSeed(player, request);
      case "act":
        return this.#takeAction(player, request);
      case "report":
        demand(Number.isSafeInteger(request.hand) && Array.isArray(request.codes), "A report has a hand and codes.");
        this.emit("report", request.hand, request.codes);
        return {};
      default:
        throw new Refusal("The server does not know that request.");
    }
  }

  protected view(player: string): RoomView {
    const { sitters, hand: latest } = this.state;
    const hand = latest && !latest.commit ? this.hand(latest.number - 1) : latest;
    const sitter = this.sitter(player);
    const open = hand && !hand.ending ? hand : undefined;
    const { actMs } = this.house;
    return {
      version: this.#version,
      sitters: sitters.map(viewOf),
      you: sitter && {
        ...viewOf(sitter),
        pledges: sitter.tickets.map(({ pledge }) => pledge),
        owesSeed: open !== undefined && missingSeeds(open).includes(seatOf(open, player)),
      },
      hand: hand && this.handView(hand, player),
      clock: open && { leftMs: Math.max(0, this.since + actMs - Date.now()), fullMs: actMs },
      stalled: this.stalled,
      knows: knowledge(hand),
    };
  }

  protected handView(hand: Hand, player: string): HandView {
    return viewFor(hand, player);
  }

  /** A ticket in two commits is evidence against the house, whether a late message or a rival offers it again. */
  #takeTickets(sitter: Sitter, offered: Ticket[]): object {
    const wellFormed =
      Array.isArray(offered) && offered.length <= 2 && offered.every((t) => isHex(t?.pledge) && isHex(t.key));
    demand(wellFormed, "Send up to two tickets, each a pledge and a key.");
    const parts = ({ pledge, key }: Ticket): string[] => [pledge, key];
    const held = this.state.sitters.flatMap((other) => (other === sitter ? [] : other.tickets.flatMap(parts)));
    demand(
      new Set([...held, ...offered.flatMap(parts)]).size === held.length + 2 * offered.length,
      "A ticket must be new.",
    );

    const fresh = offered.filter((ticket) => !parts(ticket).some((part) => this.spent.has(part)));
    if (fresh.some(({ pledge }) => !sitter.tickets.some((ticket) => ticket.pledge === pledge))) {
      sitter.tickets = fresh.map(({ pledge, key }) => ({ pledge, key }));
      this.#changed();
    }
    return { spent: offered.flatMap(({ pledge }) => this.spent.get(pledge) ?? []) };
  }

  async #takeSeed(player: string, { hand: number, seed }: Request & { do: "seed" }): Promise<object> {
    const hand = this.#current(number);
    const seat = hand.seats[seatOf(hand, player)];
    demand(
      seat?.ticket.pledge && isHex(seed) && (await seedMatches(seat.ticket.pledge, seed)),
      "That seed is not the pledged one.",
    );
    if (seat.seed) return {};
    demand(!hand.ending, "Your seed came too late for that hand.");
    seat.seed = seed;
    // Nobody waits for any seed but the last, so there is no news until then.
    return this.#changed({ quietly: missingSeeds(hand).length > 0 });
  }

  #takeAction(player: string, { hand: number, turn, line }: Request & { do: "act" }): object {
    demand(
      Number.isSafeInteger(number) && Number.isSafeInteger(turn) && typeof line === "string",
      "An action has a hand, a turn and a line.",
    );
    if (this.hand(number)?.history[turn] === line) return {};

    const hand = this.#current(number);
    demand(!hand.ending && turn === hand.history.length, "That turn has passed.");
    const { due } = positionOf(hand);
    demand(due.kind === "action" && due.seat === seatOf(hand, player), "It is not your turn.");
    demand(
      line !== timeoutLine(due.seat) && !positionOf(hand, [...hand.history, line]).foul,
      "The rules do not allow that.",
    );
    hand.history.push(line);
    this.since = Date.now();
    return this.#changed();
  }

  #current(number: number): Hand {
    const { hand } = this.state;
    demand(hand?.commit && hand.number === number, "That hand is over.");
    return hand;
  }

  #seated(player: string): Sitter {
    const sitter = this.sitter(player);
    demand(sitter, "You have no seat at this table.");
    return sitter;
  }

  #changed({ quietly = false } = {}): object {
    this.save({ quietly });
    this.wake();
    return {};
  }

  async #news(): Promise<void> {
    await once(this, "change", { signal: AbortSignal.timeout(WATCH_MS) }).catch(() => undefined);
  }
}
