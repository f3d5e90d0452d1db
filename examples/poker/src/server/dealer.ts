// Moves a table on, one step at a time. Each step is chosen from the stored state alone, so a restart needs no
// recovery of its own.

import { EventEmitter } from "node:events";
import { ApplianceError, type Client } from "cutcard/client";
import { timeoutLine } from "../game/actions.js";
import { logName } from "../messages.js";
import { load, type Store } from "cutcard-plumbing/store.js";
import { adoptVoid, close, commit, deal, draw, handFile, missingSeeds, positionOf, type Hand } from "./hand.js";
import { arrange, hasTicket, nextSetup, playing, takeTicket, type Seating, type Sitter } from "./seating.js";

const RETRY_MS = 500;
/** How often a quiet table looks for idle seats. */
const LOOK_MS = 5000;

export interface House {
  appliance: Client["faceDown"];
  store: Store;
  /** Bots join until this many play. */
  fill: number;
  actMs: number;
  seedMs: number;
  idleMs: number;
  /** The pause before a draw. The one between hands is five times as long. */
  pauseMs: number;
}

/** Emits "change" once a change is stored. */
export class Dealer extends EventEmitter {
  readonly state: Seating & { hand?: Hand };
  /** The hand in which each pledge and key was committed. */
  readonly spent = new Map<string, number>();
  stalled = false;
  stopped = false;
  /** When the wait for the next thing began. A restart gives everyone their full time again. */
  since = Date.now();
  readonly #heard = new Map<string, number>();
  #timer?: NodeJS.Timeout;
  #running = false;
  #woken = false;

  constructor(
    readonly name: string,
    readonly house: House,
  ) {
    super();
    this.setMaxListeners(0);
    this.state = load<Dealer["state"]>(house.store, name) ?? { sitters: [], bigBlindChair: -1, bank: 0 };
    for (let number = 1; number <= (this.state.hand?.number ?? 0); number++) this.#spend(this.hand(number)!);
  }

  hand(number: number): Hand | undefined {
    if (number === this.state.hand?.number) return this.state.hand;
    return load<Hand>(this.house.store, `${this.name}.${number}`);
  }

  sitter(player: string): Sitter | undefined {
    return this.state.sitters.find((sitter) => sitter.player === player);
  }

  hear(player: string): void {
    if (this.sitter(player)) this.#heard.set(player, Date.now());
  }

  /** Call it in the same tick as the change, so that nobody is shown what a crash could take back. */
  save({ quietly = false } = {}): void {
    this.#write(this.name, this.state);
    if (!quietly) this.emit("change");
  }

  /** Saves a change that ends the current wait. */
  progress(): 0 {
    this.since = Date.now();
    this.save();
    return 0;
  }

  wake(): void {
    this.#woken = true;
    if (!this.#running) void this.#run();
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.#timer);
    this.emit("change");
  }

  async #run(): Promise<void> {
    this.#running = true;
    clearTimeout(this.#timer);
    let waitMs = 0;
    while (!this.stopped && (waitMs <= 0 || this.#woken)) {
      this.#woken = false;
      waitMs = await this.#attempt();
    }
    this.#running = false;
    if (!this.stopped) this.#timer = setTimeout(() => this.wake(), Math.min(waitMs, LOOK_MS));
  }

  async #attempt(): Promise<number> {
    try {
      const waitMs = await this.step().catch((error: unknown) => this.#afterRefusal(error));
      this.#setStalled(false);
      return waitMs;
    } catch (error) {
      if (!this.stalled && !this.stopped) console.error(`Table ${this.name} waits: ${String(error)}`);
      this.#setStalled(true);
      return RETRY_MS;
    }
  }

  async #afterRefusal(error: unknown): Promise<number> {
    const { hand } = this.state;
    const refused = error instanceof ApplianceError && (error.code === "out_of_order" || error.code === "conflict");
    if (refused && hand?.commit && (await adoptVoid(this.house.appliance, hand))) return this.#settle(hand);
    throw error;
  }

  /** Does the next thing and gives 0, or gives how long to wait for it. */
  protected async step(): Promise<number> {
    const { hand } = this.state;
    const { appliance } = this.house;
    if (!hand || hand.closed) return this.#begin();
    if (!hand.commit) return commit(appliance, hand).then(() => this.progress());
    if (hand.ending) return close(appliance, hand).then(() => this.#settle(hand));
    if (hand.steps.length === 0) return this.#deal(hand);

    const { due, seats } = positionOf(hand);
    switch (due.kind) {
      case "line":
        hand.history.push(due.line);
        // The house's lines come in runs, and a run is saved whole.
        return positionOf(hand).due.kind === "line" ? this.step() : this.progress();
      case "action":
        return this.#awaitAction(hand, due.seat);
      case "draw":
        return this.#left(this.house.pauseMs) || draw(appliance, hand, due.moves).then(() => this.progress());
      case "close":
        hand.ending = { stacks: seats.map(({ stack }) => stack) };
        return this.progress();
    }
  }

  #begin(): number {
    const { state, house } = this;
    const pause = state.hand ? this.#left(5 * house.pauseMs) : 0;
    if (pause) return pause;

    const before = JSON.stringify(state.sitters);
    arrange(state, house.fill, (sitter) => this.#isIdle(sitter));
    if (JSON.stringify(state.sitters) !== before) return this.progress();

    const players = playing(state).filter(hasTicket);
    const grace = players.length < playing(state).length ? this.#left(house.seedMs) : 0;
    if (grace || players.length < 2 || players.every(({ botToken }) => botToken)) return grace || LOOK_MS;

    const seats = players.map((sitter) => ({ player: sitter.player, ticket: takeTicket(sitter) }));
    const number = (state.hand?.number ?? 0) + 1;
    state.hand = { table: logName(this.name), number, ...nextSetup(state, players), seats, history: [], steps: [] };
    this.#spend(state.hand);
    return this.progress();
  }

  async #deal(hand: Hand): Promise<number> {
    const missing = missingSeeds(hand);
    if (missing.length === 0) return deal(this.house.appliance, hand).then(() => this.progress());
    const gone = missing.every((seat) => this.sitter(hand.seats[seat]!.player)!.leaving);
    const left = gone ? 0 : this.#left(this.house.seedMs);
    if (left) return left;
    hand.ending = { void: "missing-seed", missing };
    return this.progress();
  }

  #awaitAction(hand: Hand, seat: number): number {
    const sitter = this.sitter(hand.seats[seat]!.player)!;
    const left = sitter.leaving ? 0 : this.#left(this.house.actMs);
    if (left) return left;
    hand.history.push(timeoutLine(seat));
    sitter.outSince ??= Date.now();
    return this.progress();
  }

  /** The chips move in the same write that marks the hand closed, so they move once. */
  #settle(hand: Hand): number {
    const { stacks, missing } = hand.ending!;
    for (const [seat, { player, ticket }] of hand.seats.entries()) {
      const sitter = this.sitter(player)!;
      sitter.chips = stacks?.[seat] ?? sitter.chips;
      if (missing?.includes(seat)) sitter.keyAlone = ticket.key;
    }
    if (stacks) this.state.bigBlindChair = hand.bigBlindChair;
    hand.closed = true;
    this.#write(`${this.name}.${hand.number}`, hand);
    this.#write(`${this.name}.${hand.number}.hand`, handFile(hand));
    return this.progress();
  }

  #spend({ seats, number }: Hand): void {
    for (const { ticket } of seats) if (ticket.pledge) this.spent.set(ticket.pledge, number).set(ticket.key!, number);
  }

  #isIdle({ player, outSince }: Sitter): boolean {
    if (!this.#heard.has(player)) this.hear(player);
    const idle = Date.now() - Math.min(outSince ?? Infinity, this.#heard.get(player)!) > this.house.idleMs;
    if (idle) this.#heard.delete(player);
    return idle;
  }

  #left(ms: number): number {
    return Math.max(0, this.since + ms - Date.now());
  }

  #setStalled(stalled: boolean): void {
    if (stalled === this.stalled) return;
    this.stalled = stalled;
    this.emit("change");
  }

  /** After a failed write, memory is ahead of the store. The table stops, and the room loads it afresh. */
  #write(key: string, value: unknown): void {
    if (this.stopped) throw new Error(`table ${this.name} has stopped`);
    try {
      this.house.store.set(key, JSON.stringify(value));
    } catch (error) {
      console.error(`Table ${this.name} could not be stored: ${String(error)}`);
      this.stop();
      throw error;
    }
  }
}
