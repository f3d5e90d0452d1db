// What the page and the server say to each other.

import type { Receipt } from "cutcard";
import type { Move, Round } from "./rules.js";

export type Action =
  { do: "next-shoe" | Move } | { do: "seed"; seed: string } | { do: "bet"; bet: number } | { do: "cheat"; on: boolean };

/** An action is taken only at the turn that it was chosen for, so one that comes twice is played once. */
export type Play = Action & { turn: number };

export type Request = Play | { do: "sit" | "look" } | { do: "leave"; table: string; shoe: number };

export interface Shoe {
  number: number;
  commit: Receipt;
  deal?: Receipt;
  rounds: Round[];
  reveal?: Receipt;
}

export interface View {
  table: string;
  /** How many actions the table has taken. */
  turn: number;
  balance: number;
  cheat: boolean;
  shoe: Shoe;
}

/** It has no view if the player has no table. The reply to `leave` has the shoe's reveal. */
export interface Reply {
  view?: View;
  reveal?: Receipt;
}
