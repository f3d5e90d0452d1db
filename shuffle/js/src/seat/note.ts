// What a guard remembers of one hand. This is a stored format: see VERSION in notebook.ts.

import type { Hex } from "../bytes.js";
import { Chain, type Entry } from "../facedown/chain.js";
import type { FaceDownGame, Opening } from "../facedown/deck.js";
import type { Receipt } from "../receipt.js";
import type { FailureCode, SeatFinding } from "./findings.js";
import type { Keys } from "./secrets.js";

/** What the player's screen shows of a hand. The commit is held to it. */
export interface Terms {
  hand: number;
  /** How many are dealt in. */
  seats: number;
  /** The player's place among them, from 0. Leave it out to watch. */
  seat?: number;
  game?: FaceDownGame;
  ref?: string;
  /** Who sits where, the button and the stakes, in the game's own words. The commit's `context` must be its hash. */
  setup: string;
}

export interface Note {
  terms: Terms;

  // What has verified.
  commit: Entry & Receipt & { index: number };
  steps: Entry[];
  /** Of the last step. */
  proof?: string;
  locks?: string;
  cut: number[];
  cards: Record<number, Required<Opening>>;

  // What the player has seen and done.
  history: string[];
  /** The hash of each start of the history, from none of it to all. */
  hashes: Hex[];
  keys?: Keys;
  /** This device has the seed of the pledge at the player's seat, and has disclosed it for no other commit. */
  hasSeed?: boolean;
  disclosed?: { seed: Hex; commit: Hex };
  /** Each with how many lines and steps the player had seen. */
  actions: { line: string; turn: number; steps: number }[];

  // How far things have got.
  /** The steps that the game server has passed on. Any others came from the publisher. */
  told: number;
  /** The steps that the game's rules have allowed, and the lines that were checked for forgery. */
  judged: number;
  linesChecked: number;
  /** The rules have passed every step and line so far, and call for no move. */
  settled?: boolean;
  /** When the last news of the hand came, in milliseconds. */
  heard: number;
  /** No news has come for too long. */
  silent?: boolean;
  /** The hand after the next is committed, so the appliance has closed this one. */
  bygone?: boolean;
  left?: boolean;
  /** The close is still to be found in the publisher's log. */
  unpublished: boolean;

  // What went wrong.
  skipped: number;
  unknownEscrow: boolean;
  unreadable?: string;
  failures: SeatFinding[];
  refused: Receipt[];
}

const MAX_REFUSED = 8;

const chains = new WeakMap<Note, Chain>();

/** Each check asks for the chain, so it is parsed again only when it has changed. The last id vouches for the rest. */
export function chainOf(note: Note): Chain {
  const { commit, steps } = note;
  const known = chains.get(note);
  if (known?.lastId === (steps.at(-1) ?? commit).id) return known;
  const chain = new Chain(commit, commit.index, steps);
  chains.set(note, chain);
  return chain;
}

export function hear(note: Note): void {
  note.heard = Date.now();
  note.silent = false;
}

/** Notes a failure for good. The first of each code stands, unless signed records come to prove it. */
export function fail(
  note: Note,
  code: FailureCode,
  message: string,
  more: { proved?: boolean; step?: number; refused?: Receipt } = {},
): void {
  const { proved = false, step, refused } = more;
  const known = note.failures.find((failure) => failure.code === code);
  if (known) known.proved ||= proved;
  else note.failures.push({ code, severity: "failure", proved, ...(step !== undefined && { step }), message });
  if (refused && note.refused.length < MAX_REFUSED && !note.refused.some(({ record }) => record === refused.record)) {
    note.refused.push({ record: refused.record, proof: refused.proof });
  }
}
