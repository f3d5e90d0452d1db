// The Go packages shuffle and proof, compiled to WebAssembly. Every verdict and
// every card comes from here. The types mirror those of ../internal/report.
import "go-runtime";
import { assetNamed, fetchAsset } from "./net";

export type Verdict = "valid" | "open" | "undecided" | "invalid" | "unreadable" | "unsigned";
export type Cause = "hash" | "seed" | "chain" | "other-hand" | "other-key" | "slip" | "mismatch" | "absent";

export interface Report {
  verdict: Verdict;
  cause?: Cause;
  problem?: string;
  checks: { name: string; verdict: Verdict; problem?: string }[];
  values: { name: string; text: string }[];
  hand?: Hand;
  deck?: Deck;
  seat?: number;
  seedFound?: boolean;
  hints?: string[];
  notes?: { differences: Point[]; warnings: Point[] };
  replay?: Replay;
}

/** Something in the player's own notes, and what the signed records show about it. */
export interface Point {
  says: string;
  records?: string;
}

export interface Replay {
  cards: DealtCard[];
  moments: Moment[];
  proved: string[];
  limits: string[];
}

/** `dealt` and `shown` are steps; `shown` is 0 for a card that stayed face down, and `seat` is -1 for nobody. */
export interface DealtCard {
  position: number;
  card?: string;
  seat: number;
  dealt: number;
  shown: number;
}

export interface Moment {
  text: string;
  line: boolean;
  unsigned: boolean;
  positions: number[];
  step: number;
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
  faceDown?: { ref?: string; hole: number; jokers: number };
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

/** `log` is empty if the link names none. */
export interface Wanted {
  log: string;
  table: string;
  hand: number;
  next?: Link;
}

export interface Player {
  seed: string;
  seat?: number;
  commit?: string;
}

/** The trust file in use, and the site's if that is another. */
export interface Keys {
  readonly inUse?: TrustFile;
  readonly rival?: TrustFile;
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

export function judgeHand(file: Uint8Array, keys: Keys, want?: Wanted, player?: Player): Report {
  return ask("hand", { trust: keys.inUse?.text, rival: keys.rival?.text, want, ...player }, file) as Report;
}

export function dealSeeds(seeds: Seeds): Report {
  return ask("seeds", seeds) as Report;
}

export function readLink(link: URLSearchParams): Wanted | Report {
  return ask("link", { log: link.get("log"), table: link.get("table"), hand: link.get("hand") }) as Wanted | Report;
}

export function readTrust(file: Uint8Array): TrustFile | Report {
  return ask("trust", {}, file) as TrustFile | Report;
}

export function cannotRead(problem: string, cause?: Cause): Report {
  return { verdict: "unreadable", cause, problem, checks: [], values: [] };
}
