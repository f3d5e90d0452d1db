// The Go packages shuffle and proof, compiled to WebAssembly. Every verdict and
// every card comes from here. The types mirror those of ../internal/report.
import "go-runtime";
import { assetNamed, fetchAsset } from "./net";

export type Verdict = "valid" | "open" | "undecided" | "invalid" | "unreadable" | "unsigned";
export type Cause = "hash" | "seed" | "chain" | "other-hand" | "mismatch" | "absent";

export interface Report {
  verdict: Verdict;
  cause?: Cause;
  problem?: string;
  checks: { name: string; verdict: Verdict; problem?: string }[];
  values: { name: string; text: string }[];
  hand?: Hand;
  deck?: Deck;
  seat?: number;
}

export interface Game {
  deck: string;
  decks: number;
  layout: string;
}

export interface Hand {
  link: Link;
  development: boolean;
  table: string;
  number: number;
  time: string;
  game: Game;
  dealt: boolean;
  seeded: boolean[];
  outcome?: "played" | "voided" | "unused";
  reason?: string;
  anchor?: { chain: string; tx: string };
}

export interface Deck {
  game: Game;
  cards: string[];
  seats: string[][];
  board: string[];
  swaps: { i: number; j: number; word: number; rejected: number }[];
}

export interface Link {
  origin: string;
  prevHash: string;
}

export interface Wanted {
  table: string;
  hand: number;
  next?: Link;
}

export interface Player {
  seed: string;
  seat?: number;
}

export interface Seeds {
  serverSeed: string;
  commitment: string;
  prevSeed: string;
  origin: string;
  table: string;
  game: Game;
  seats: { text: string; isHash: boolean }[];
}

export interface TrustFile {
  text: string;
  logs: string[];
  witnessed: boolean;
  development: boolean;
}

declare const Go: new () => { importObject: WebAssembly.Imports; run(instance: WebAssembly.Instance): Promise<void> };
declare const cutcardEngine: { maxFileSize: number; answer(question: string, params: string, file: Uint8Array): string };

export async function startEngine(): Promise<void> {
  const go = new Go();
  const wasm = await fetchAsset(assetNamed("engine"));
  const { instance } = await WebAssembly.instantiate(await wasm.arrayBuffer(), go.importObject);
  void go.run(instance); // sets cutcardEngine at once, and never ends
}

/** One byte past the limit is enough for the engine to refuse a file. */
export function readLimit(): number {
  return cutcardEngine.maxFileSize + 1;
}

function ask(question: string, params: object, file: Uint8Array = new Uint8Array()): unknown {
  return JSON.parse(cutcardEngine.answer(question, JSON.stringify(params), file.subarray(0, readLimit())));
}

export function judgeHand(file: Uint8Array, trust: TrustFile | undefined, want?: Wanted, player?: Player): Report {
  return ask("hand", { trust: trust?.text, want, ...player }, file) as Report;
}

export function dealSeeds(seeds: Seeds): Report {
  return ask("seeds", seeds) as Report;
}

export function readLink(table: string, hand: string): Wanted | Report {
  return ask("link", { table, hand }) as Wanted | Report;
}

export function readTrust(file: Uint8Array): TrustFile | Report {
  return ask("trust", {}, file) as TrustFile | Report;
}

export function cannotRead(problem: string, cause?: Cause): Report {
  return { verdict: "unreadable", cause, problem, checks: [], values: [] };
}
