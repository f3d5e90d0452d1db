// The only entry point that brings in HPKE.

export type { Evidence, SeatCode, SeatFinding, SeatReport } from "./findings.js";
export { SeatGuard, type SeatOptions } from "./guard.js";
export type { Terms } from "./note.js";
export type { Rules } from "./referee.js";
export type { SeatStorage } from "./storage.js";
export type { SeatView } from "./view.js";
export type { FaceDownGame, Opening, Ticket } from "../facedown/deck.js";
export type { Feed } from "../facedown/feed.js";
export type { Move } from "../facedown/record.js";
