import { DamagedError } from "./damage.js";
import { UnreadableError, VerificationError } from "./errors.js";
import type { Hand } from "./hand.js";
import type { Outcome } from "./record.js";

export type Verdict = "valid" | "open" | "undecided" | "invalid";

/** `H` is what the file shows: a `Hand` of version 1, a `FaceDownHand`, or either. */
export type Verification<H = Hand> =
  | ({ verdict: "valid" | "open"; reason?: undefined } & H)
  | ({ verdict: "undecided" | "invalid"; reason: string } & { [K in keyof H]?: undefined });

/** What a hand file's checks come to. Damage gets no verdict. */
export async function verdictOf<H extends { outcome?: Outcome }>(
  checks: () => Promise<{ hand: H; witnessed: boolean }>,
): Promise<Verification<H>> {
  try {
    const { hand, witnessed } = await checks();
    if (witnessed) return { verdict: hand.outcome ? "valid" : "open", ...hand };
    throw new VerificationError("too few witnesses cosigned: get the hand file from the publisher", "undecided");
  } catch (error) {
    if (error instanceof DamagedError) throw new UnreadableError(error.message);
    if (error instanceof VerificationError) return { verdict: error.verdict, reason: error.message };
    throw error;
  }
}
