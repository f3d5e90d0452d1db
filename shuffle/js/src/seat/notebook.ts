// A player's stored state at one table: a wallet, a note for each hand, and an index of the notes.

import { UnreadableError } from "../errors.js";
import { reportOf, type SeatCode, type SeatReport } from "./findings.js";
import { chainOf, type Note } from "./note.js";
import type { Change, Store } from "./storage.js";
import type { Wallet } from "./wallet.js";

const VERSION = 1;
const VERIFIED_KEPT = 20;
const OTHERS_KEPT = 200;

export interface Tally {
  hands: number;
  /** How many hands have each finding. */
  findings: Partial<Record<SeatCode, number>>;
}

interface Summary {
  hand: number;
  status: SeatReport["status"];
  codes: SeatCode[];
  /** The game server has yet to pass on the close. */
  unfinished: boolean;
  /** The close has yet to be seen, or to be found in the publisher's log. */
  awaited: boolean;
}

interface Index {
  /** The highest hand heard of, and whether the player has had a seat since. */
  latest: number;
  seated: boolean;
  hands: Summary[];
  /** The hands whose notes were dropped. */
  past: Tally;
}

function count(tally: Tally, { codes }: Summary): void {
  tally.hands++;
  for (const code of codes) tally.findings[code] = (tally.findings[code] ?? 0) + 1;
}

/** One turn at the storage: what is read from it may be changed, and `save` writes the changes. */
export class Notebook {
  readonly #read = new Map<string, string | undefined>();
  readonly #notes = new Map<number, Note>();
  readonly #before = new Map<number, string>();
  readonly #dropped: number[] = [];
  readonly #changes: Change[] = [];
  #wallet?: Wallet;
  index!: Index;

  private constructor(
    readonly store: Store,
    readonly name: string,
    readonly development: boolean,
  ) {}

  /** `hand` is the one that the turn is about, if any. Its note is read along with the rest. */
  static async open(store: Store, name: string, development: boolean, hand?: number): Promise<Notebook> {
    const book = new Notebook(store, name, development);
    await book.#load(["index", "wallet", ...(hand === undefined ? [] : [`hand ${hand}`])]);
    book.index = (await book.#get<Index>("index")) ?? {
      latest: 0,
      seated: false,
      hands: [],
      past: { hands: 0, findings: {} },
    };
    return book;
  }

  async wallet(): Promise<Wallet> {
    return (this.#wallet ??= (await this.#get<Wallet>("wallet")) ?? { tickets: [] });
  }

  async note(hand: number): Promise<Note | undefined> {
    if (this.#notes.has(hand)) return this.#notes.get(hand);
    const note = await this.#get<Note>(`hand ${hand}`);
    if (note) this.#before.set(hand, gist(reportOf(note, this.development)));
    return note && this.add(note);
  }

  async notes(wanted: (summary: Summary) => boolean): Promise<Note[]> {
    const hands = this.index.hands.filter(wanted).map(({ hand }) => hand);
    await this.#load(hands.map((hand) => `hand ${hand}`));
    const notes = await Promise.all(hands.map((hand) => this.note(hand)));
    return notes.filter((note) => note !== undefined);
  }

  add(note: Note): Note {
    this.#notes.set(note.terms.hand, note);
    return note;
  }

  drop(summary: Summary): void {
    count(this.index.past, summary);
    this.index.hands = this.index.hands.filter((other) => other !== summary);
    this.#dropped.push(summary.hand);
  }

  tally(): Tally {
    const tally = structuredClone(this.index.past);
    for (const summary of this.index.hands) count(tally, summary);
    return tally;
  }

  /** Returns the reports that changed. The wallet goes first: whatever else a crash loses, a seed stays bound. */
  async save(): Promise<SeatReport[]> {
    if (this.#wallet) this.#put("wallet", this.#wallet);
    const changed: SeatReport[] = [];
    for (const [hand, note] of this.#notes) {
      this.#put(`hand ${hand}`, note);
      const report = reportOf(note, this.development);
      if (gist(report) !== this.#before.get(hand)) changed.push(report);
      this.#list(note, report);
    }
    if (changed.length > 0) this.#prune();
    this.#put("index", this.index);
    for (const hand of this.#dropped) this.#changes.push([`${this.name} hand ${hand}`]);
    if (this.#changes.length > 0) await this.store.write(this.#changes);
    return changed;
  }

  #list(note: Note, { hand, status, findings }: SeatReport): void {
    const closed = chainOf(note).close !== undefined;
    const summary: Summary = {
      hand,
      status,
      codes: findings.map(({ code }) => code),
      unfinished: !closed || note.told < note.steps.length,
      awaited: !closed || note.unpublished,
    };
    this.index.hands = [...this.index.hands.filter((other) => other.hand !== hand), summary].sort(
      (a, b) => a.hand - b.hand,
    );
  }

  #prune(): void {
    const isDone = ({ status, awaited }: Summary): boolean => status === "verified" && !awaited;
    const sound = this.index.hands.filter(({ status }) => status !== "failed");
    const old = [
      ...sound.filter(isDone).slice(0, -VERIFIED_KEPT),
      ...sound.filter((hand) => !isDone(hand)).slice(0, -OTHERS_KEPT),
    ];
    for (const summary of old) this.drop(summary);
  }

  async #load(parts: string[]): Promise<void> {
    const unread = parts.filter((part) => !this.#read.has(part));
    if (unread.length === 0) return;
    const texts = await this.store.read(unread.map((part) => `${this.name} ${part}`));
    unread.forEach((part, i) => this.#read.set(part, texts[i] ?? undefined));
  }

  async #get<T>(part: string): Promise<T | undefined> {
    await this.#load([part]);
    const text = this.#read.get(part);
    if (text === undefined) return undefined;
    const stored = JSON.parse(text) as { version: number; value: T } | null;
    if (stored?.version !== VERSION)
      throw new UnreadableError("the guard's notes are from another version: update the game");
    return stored.value;
  }

  #put(part: string, value: unknown): void {
    const text = JSON.stringify({ version: VERSION, value });
    if (text !== this.#read.get(part)) this.#changes.push([`${this.name} ${part}`, text]);
  }
}

const gist = ({ status, findings }: SeatReport): string => JSON.stringify([status, findings]);
