import { isHex, type Hex } from "./bytes.js";
import { DamagedError } from "./damage.js";
import { checkRange, UnreadableError, VerificationError } from "./errors.js";
import { checkFaceDown, type FaceDownHand } from "./facedown/verify.js";
import { checkHand, checkPlayerSeed, type Hand } from "./hand.js";
import { isFaceDownFile, readHandFile, type FaceDownFile, type HandFile } from "./handfile.js";
import { seedBytes } from "./shuffle.js";
import { parseTrust, type Trust } from "./trust.js";

export type Verdict = "valid" | "open" | "undecided" | "invalid";

/** `H` is what the file shows: a `Hand` of version 1, a `FaceDownHand`, or either. */
export type Verification<H = Hand> =
  | ({ verdict: "valid" | "open"; reason?: undefined } & H)
  | ({ verdict: "undecided" | "invalid"; reason: string } & { [K in keyof H]?: undefined });

export interface PlayerSeed {
  /** Also require that this seed is in the deal: at `seat`, or else at exactly one seat. */
  seed?: string;
  seat?: number;
  /** For a face-down hand, the id of the commit for which the seed was disclosed. Without it, the seed shows no fair cut. */
  commit?: Hex;
}

type AnyFile = HandFile | FaceDownFile;

async function checkFile(
  file: AnyFile,
  trust: Trust,
  player: PlayerSeed,
): Promise<{ hand: Hand | FaceDownHand; witnessed: boolean }> {
  const { seed, seat, commit } = player;
  if (isFaceDownFile(file)) {
    if (![seed, commit].every((hex) => hex === undefined || isHex(hex))) {
      throw new UnreadableError("for a face-down hand, the seed and the commit's id are each 64 hex digits");
    }
    return checkFaceDown(file, trust, player);
  }
  if (commit !== undefined) throw new UnreadableError("a commit's id goes with a face-down hand, and this is not one");
  const checked = await checkHand(file, trust);
  if (seed !== undefined) await checkPlayerSeed(checked.hand, seed, seat);
  return checked;
}

/**
 * Judges a hand file of either version, as JSON text or already parsed, against a trust file that came from
 * somewhere else. It rejects with UnreadableError, and gives no verdict, if either cannot be read or was damaged, or for a slip in the seed.
 * Text is typed as version 1. Where it may be face down, call `verifyHand<Hand | FaceDownHand>`, and look at `version`.
 */
export function verifyHand<H extends Hand | FaceDownHand = Hand>(
  handFile: (HandFile & { steps?: never }) | string,
  trustText: string,
  player?: PlayerSeed,
): Promise<Verification<H>>;
export function verifyHand(
  handFile: FaceDownFile,
  trustText: string,
  player?: PlayerSeed,
): Promise<Verification<FaceDownHand>>;
export async function verifyHand(
  handFile: AnyFile | string,
  trustText: string,
  player: PlayerSeed = {},
): Promise<Verification<Hand | FaceDownHand>> {
  if (player.seed !== undefined) seedBytes(player.seed);
  if (player.seat !== undefined) checkRange("seat", player.seat, 0, Number.MAX_SAFE_INTEGER);
  if (player.seat !== undefined && player.seed === undefined)
    throw new RangeError("a seat needs the seed that it gave");
  const file = readHandFile(handFile);
  const trust = await parseTrust(trustText);
  try {
    const { hand, witnessed } = await checkFile(file, trust, player);
    if (!witnessed)
      return { verdict: "undecided", reason: "too few witnesses cosigned: get the hand file from the publisher" };
    return { verdict: hand.outcome ? "valid" : "open", ...hand };
  } catch (error) {
    if (error instanceof DamagedError) throw new UnreadableError(error.message);
    if (error instanceof VerificationError) return { verdict: error.verdict, reason: error.message };
    throw error;
  }
}
