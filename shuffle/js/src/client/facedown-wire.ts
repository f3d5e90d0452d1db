// The game socket's JSON for face-down hands.

import type { Hex } from "../bytes.js";
import type { FaceDownGame, Opening, Ticket } from "../facedown/deck.js";
import type { Move } from "../facedown/record.js";
import type { Receipt } from "../receipt.js";
import type { Outcome } from "../record.js";
import type { HandId } from "./wire.js";

export interface Params {
  commit: FaceDownGame & { seats: Partial<Ticket>[]; ref?: string; context?: Hex };
  deal: { seats: { seed?: Hex }[]; context?: Hex };
  draw: { moves: Move[]; context?: Hex };
  close: { void?: string; missing?: number[]; context?: Hex };
}

export type FaceDownOp = HandId &
  (
    | ({ op: "commit" } & Params["commit"])
    | ({ op: "deal" } & Params["deal"])
    | ({ op: "draw"; draw: number } & Params["draw"])
    | ({ op: "close" } & Params["close"])
  );

export interface FaceDownCommitReply extends HandId {
  receipt: Receipt;
  locks: string;
}

export interface FaceDownDealReply extends HandId {
  receipt: Receipt;
  /** For each seat its envelope, or its cards if it has no key, or neither if it got nothing. */
  seats: { envelope?: string; cards?: Opening[] }[];
}

export interface DrawReply extends FaceDownDealReply {
  draw: number;
  /** The cards turned face up, in order. */
  cards: Opening[];
}

export interface CloseReply extends HandId {
  receipt: Receipt;
  outcome: Outcome;
}

export interface FaceDownReplies {
  commit: FaceDownCommitReply;
  deal: FaceDownDealReply;
  draw: DrawReply;
  close: CloseReply;
}
