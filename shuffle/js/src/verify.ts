import type { Hex } from "./bytes.js";
import { checkRange, UnreadableError } from "./errors.js";
import type { FaceDownHand } from "./facedown/verify.js";
import { checkHand, checkPlayerSeed, type Hand } from "./hand.js";
import { isFaceDownFile, readHandFile, type FaceDownFile, type HandFile } from "./handfile.js";
import { seedBytes } from "./shuffle.js";
import { parseTrust } from "./trust.js";
import { verdictOf, type Verification } from "./verdict.js";

export interface PlayerSeed {
  /** Also require that this seed is in the deal: at `seat`, or else at exactly one seat. */
  seed?: string;
  seat?: number;
  /** For a face-down hand, the id of the commit for which the seed was disclosed. Without it, the seed shows no fair cut. */
  commit?: Hex;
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
  handFile: HandFile | FaceDownFile | string,
  trustText: string,
  player: PlayerSeed = {},
): Promise<Verification<Hand | FaceDownHand>> {
  if (player.seed !== undefined) seedBytes(player.seed);
  if (player.seat !== undefined) checkRange("seat", player.seat, 0, Number.MAX_SAFE_INTEGER);
  if (player.seat !== undefined && player.seed === undefined)
    throw new RangeError("a seat needs the seed that it gave");
  const file = readHandFile(handFile);
  if (isFaceDownFile(file)) {
    const late = await import("#face-down");
    return late.verifyFaceDown(file, trustText, player).catch((error: unknown) => {
      // Beside cutcard.min.js, that module has its own copy of the class.
      throw error instanceof late.UnreadableError ? new UnreadableError(error.message) : error;
    });
  }
  return verifyVersion1(file, trustText, player);
}

async function verifyVersion1(file: HandFile, trustText: string, player: PlayerSeed): Promise<Verification> {
  const { seed, seat, commit } = player;
  const trust = await parseTrust(trustText);
  if (commit !== undefined) throw new UnreadableError("a commit's id goes with a face-down hand, and this is not one");
  return verdictOf(async () => {
    const checked = await checkHand(file, trust);
    if (seed !== undefined) await checkPlayerSeed(checked.hand, seed, seat);
    return checked;
  });
}
