// All that passes between a player and the game server. Every request can be sent twice without harm.

import type { Feed, Ticket } from "cutcard";
import type { Cards } from "./game/holdem.js";

export const BUY_IN = { min: 100, usual: 1000, max: 2000 };

export type Request =
  /** Answered with a RoomView, as soon as its `version` is not `seen`. */
  | { do: "watch"; seen?: string }
  /** Answered with an earlier hand's HandView. */
  | { do: "hand"; hand: number }
  | { do: "sit"; name: string; chips: number }
  | { do: "sit-out" | "sit-in" | "leave" }
  /** Answered with `spent`, the hands whose commits already have one of these tickets. */
  | { do: "tickets"; tickets: Ticket[] }
  | { do: "seed"; hand: number; seed: string }
  /** `turn` is how many lines the history had when the player chose. */
  | { do: "act"; hand: number; turn: number; line: string }
  | { do: "report"; hand: number; codes: string[] }
  | { do: "cheat"; cheat: string };

export interface RoomView {
  version: string;
  sitters: SitterView[];
  you?: SitterView & { pledges: string[]; owesSeed: boolean };
  hand?: HandView;
  /** The action clock, when the view was made. */
  clock?: { leftMs: number; fullMs: number };
  /** The appliance is not answering. */
  stalled: boolean;
  knows: Knowledge;
  cheats?: { id: string; label: string; when: string; armed: boolean }[];
}

export interface SitterView {
  name: string;
  /** Absent while they wait for a bot to give up its chair. */
  chair?: number;
  chips: number;
  bot: boolean;
  out: boolean;
  leaving: boolean;
}

export interface HandView {
  number: number;
  setup: string;
  seat?: number;
  feed: Feed;
}

/** What the server has stored of the current hand's cards. */
export interface Knowledge {
  /** Every card that it can read. */
  cards: Cards;
  /** How each seat's envelope begins. */
  envelopes: string[];
}

export interface Config {
  trust: string;
  publisher: string;
}

export const isTableName = (name: unknown): name is string =>
  typeof name === "string" && /^[a-z0-9][a-z0-9-]{0,31}$/.test(name);

/** A table's name at the appliance. */
export const logName = (table: string): string => `poker-${table}`;
