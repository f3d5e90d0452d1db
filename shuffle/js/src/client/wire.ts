// The game socket's JSON.

import type { Hex } from "../bytes.js";
import type { Game } from "../cards.js";
import type { Receipt } from "../receipt.js";
import type { Outcome } from "../record.js";

export interface CommitParams extends Partial<Game> {
  context?: Hex;
}

export interface DealParams {
  /** One for each player dealt in, with or without a seed. */
  seats?: { seed?: string }[];
  context?: Hex;
}

export interface RevealParams {
  /** The reason for closing the hand unplayed: 1 to 32 of a-z 0-9 - */
  void?: string;
  context?: Hex;
}

export interface HandId {
  table: string;
  hand: number;
}

export type Op = HandId &
  (({ op: "commit" } & CommitParams) | ({ op: "deal" } & DealParams) | ({ op: "reveal" } & RevealParams));

export interface CommitReply extends HandId {
  seed_hash: Hex;
  receipt: Receipt;
}

export interface DealReply extends HandId {
  /** Secret until the reveal, like `cards`, `seats` and `board`. Only `receipt` is for players. */
  deck_seed: Hex;
  cards: string[];
  seats?: string[][];
  board?: string[];
  receipt: Receipt;
}

export interface RevealReply extends HandId {
  outcome: Outcome;
  server_seed: Hex;
  prev_seed: Hex;
  receipt: Receipt;
}

export interface Replies {
  commit: CommitReply;
  deal: DealReply;
  reveal: RevealReply;
}

export interface TableState {
  table: string;
  next_hand: number;
  face_down?: boolean;
  /** `draws` is how many a face-down hand has had. */
  open: { hand: number; state: "committed" | "dealt"; draws?: number }[];
}

export type ErrorCode =
  | "bad_request"
  | "forbidden"
  | "not_found"
  | "out_of_order"
  | "conflict"
  | "archived"
  | "too_large"
  | "overloaded"
  | "unavailable";

export interface Refusal {
  error: { code: ErrorCode; message: string };
}

/** A refusal, or no answer. After `unavailable` the step may have been logged: send the same request again. */
export class ApplianceError extends Error {
  override name = "ApplianceError";

  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}

export const isRefusal = (reply: object): reply is Refusal => "error" in reply;

export const isTransient = (reply: object): boolean =>
  isRefusal(reply) && (reply.error.code === "unavailable" || reply.error.code === "overloaded");

// Even "overloaded" may follow an attempt that was logged.
export const toError = (refusal: Refusal): ApplianceError =>
  new ApplianceError(isTransient(refusal) ? "unavailable" : refusal.error.code, refusal.error.message);
