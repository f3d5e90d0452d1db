// The half of verifyHand that a page loads only once it meets a face-down hand.

import { isHex } from "../bytes.js";
import { UnreadableError } from "../errors.js";
import type { FaceDownFile } from "../handfile.js";
import { parseTrust } from "../trust.js";
import { verdictOf, type Verification } from "../verdict.js";
import type { PlayerSeed } from "../verify.js";
import { checkFaceDown, type FaceDownHand } from "./verify.js";

export { UnreadableError };

export async function verifyFaceDown(
  file: FaceDownFile,
  trustText: string,
  player: PlayerSeed,
): Promise<Verification<FaceDownHand>> {
  const trust = await parseTrust(trustText);
  if (![player.seed, player.commit].every((hex) => hex === undefined || isHex(hex))) {
    throw new UnreadableError("for a face-down hand, the seed and the commit's id are each 64 hex digits");
  }
  return verdictOf(() => checkFaceDown(file, trust, player));
}
