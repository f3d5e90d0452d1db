import type { Receipt } from "../receipt.js";
import type { Opening } from "./deck.js";

/** All that the game server has for one seat in one hand. It sends the whole of it at each change. */
export interface Feed {
  commit: Receipt;
  locks: string;
  /** The deal, the draws and the close, each with the cards that it turned face up and the seat's own envelope. */
  steps: { receipt: Receipt; cards?: Opening[]; envelope?: string }[];
  history: string;
}
