export type { Chain } from "./anchor.js";
export type { Hex } from "./bytes.js";
export {
  cardId,
  cardName,
  dealPoker,
  newShoe,
  type Card,
  type Deck,
  type Game,
  type Layout,
  type PokerDeal,
} from "./cards.js";
export { UnreadableError, VerificationError } from "./errors.js";
export type { FaceDownGame, Opening, Ticket } from "./facedown/deck.js";
export type { Feed } from "./facedown/feed.js";
export type { FaceDownCommit, FaceDownStep, Move } from "./facedown/record.js";
export type { FaceDownHand } from "./facedown/verify.js";
export { Guard, type GuardOptions, type GuardStorage, type HandTerms } from "./guard/guard.js";
export type { Finding, Report, Testimony } from "./guard/notes.js";
export type { Wait } from "./guard/published.js";
export type { Hand } from "./hand.js";
export type { Anchor, FaceDownFile, HandFile } from "./handfile.js";
export { evidenceJson, verifierLink } from "./link.js";
export { MaskedNumber } from "./masked.js";
export type { Receipt } from "./receipt.js";
export type { Commit, Deal, Outcome, Reveal } from "./record.js";
export { hashText, localShuffle, seededShuffle } from "./shuffle.js";
export { verifyHand, type PlayerSeed, type Verdict, type Verification } from "./verify.js";
