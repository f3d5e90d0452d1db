// What each verdict means, for a player.
import { counted } from "./dom";
import type { Cause, Hand, Report, Verdict } from "./engine";

export interface Words {
  headline: string;
  meaning: string;
}

const BY_VERDICT: Record<Verdict, Words> = {
  valid: {
    headline: "This hand checks out",
    meaning: "The house locked in its seed before the deal and revealed the same seed afterwards. These are the cards that follow from it.",
  },
  open: {
    headline: "Not revealed yet",
    meaning:
      "Everything so far is sound, but the house’s seed is not in this file, so the cards cannot be worked out. " +
      "The hand may still be in play, or the house may hold reveals back to keep folded cards private.",
  },
  undecided: {
    headline: "Cannot decide",
    meaning: "The file can be read, but this page lacks something that it needs to judge it. That is neither a pass nor an accusation.",
  },
  invalid: {
    headline: "This evidence is false",
    meaning:
      "Either the file was changed after it was signed, or the house broke the rules. " +
      "If it came straight from the house, keep it and ask them to explain.",
  },
  unreadable: {
    headline: "Cannot read this",
    meaning: "Nothing was checked, so this says nothing about the hand. See that you have the right thing, and copied all of it.",
  },
  unsigned: {
    headline: "These seeds give these cards",
    meaning: "Compare them with what you saw. Bare seeds carry no signature, so only a hand file can show that the house committed to them.",
  },
};

const BY_CAUSE: Record<Cause, Words> = {
  hash: {
    headline: "That is a hash, not a seed",
    meaning: "The two look alike and are easily mixed up. This says nothing against the hand.",
  },
  seed: {
    headline: "Your seed is not confirmed",
    meaning:
      "The house’s records agree with each other, but they do not show that seed as yours. " +
      "Check your typing first. If it is exact and this is your hand, keep the file and ask the house to explain.",
  },
  chain: {
    headline: "The table’s chain is broken",
    meaning: "The house signed two hands in a row that do not fit together. Keep both files.",
  },
  "other-hand": { headline: "The site sent a different hand", meaning: "The hand that you asked for was not checked." },
  "other-key": {
    headline: "This hand is signed with the site’s new key",
    meaning: "That is not the key in use here, so the hand was not judged. Read the warning above.",
  },
  slip: { headline: "Check what you typed", meaning: "This looks like a slip in typing or copying. It says nothing against the hand." },
  mismatch: {
    headline: "The seed does not match the commitment",
    meaning: "Check that both are from the same hand and copied whole. A hand file would show which of them the house signed.",
  },
  absent: {
    headline: "Cannot get this hand",
    meaning: "Nothing was checked. If your game gave you a hand file, open that instead.",
  },
};

export const NOTES_DIFFER: Words = {
  headline: "The player’s notes show a problem",
  meaning:
    "The player’s own client wrote these notes. Nobody signed them, so they are the player’s word. " +
    "If they are right, the house cheated or is broken: save the file and ask the house to explain.",
};

const FACE_DOWN: Partial<Record<Verdict, Words>> = {
  valid: {
    headline: "This hand checks out",
    meaning: "The house locked the deck before the deal, and its signed records fit together. Cards that nobody showed stay private.",
  },
  open: {
    headline: "Not closed yet",
    meaning: "Everything so far is sound, but this file does not have the end of the hand. It may still be in play.",
  },
};

const RECORDS_ALONE: Words = {
  headline: "The records of this hand check out",
  meaning: "They are signed and fit together, but this file opens no card, so none was checked. The file from your own game has your cards.",
};

export function wordsFor(report: Report): Words {
  if (report.cause) return BY_CAUSE[report.cause];
  const reason = report.hand?.reason ?? "";
  if (report.verdict === "valid" && report.hand?.outcome === "voided") {
    return {
      headline: "This hand checks out, but was voided",
      meaning: `The house dealt these cards, then gave the hand up. Its stated reason is “${reason}”. Frequent voids deserve a question.`,
    };
  }
  if (report.verdict === "valid" && report.hand?.outcome === "unused") {
    return {
      headline: "This hand checks out, but was never dealt",
      meaning: `The house committed to a deck and closed the hand without cards. Its stated reason is “${reason}”.`,
    };
  }
  if (report.verdict === "valid" && report.replay?.cards.every(({ card }) => card === undefined)) return RECORDS_ALONE;
  return (report.hand?.faceDown && FACE_DOWN[report.verdict]) ?? BY_VERDICT[report.verdict];
}

const LAYOUTS: Record<string, string> = { holdem: "Hold’em", omaha: "Omaha", shoe: "Shoe" };
const DECKS: Record<string, string> = { standard: "standard", spanish: "Spanish", short: "short" };

export function gameName({ game: { deck, decks, layout }, faceDown }: Hand): string {
  const name = DECKS[deck] ?? deck;
  const shoe = decks === 1 ? `${name} deck` : `${String(decks)} ${name} ${deck === "numbers" ? "" : "decks"}`.trim();
  if (!faceDown) return `${LAYOUTS[layout] ?? layout}, ${shoe}`;
  const { hole, jokers } = faceDown;
  return ["Face down", hole > 0 && counted(hole, "hole card"), shoe, jokers > 0 && counted(jokers, "joker")].filter(Boolean).join(", ");
}

export function timeOf(hand: Hand): string {
  return `${new Date(hand.time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" })} UTC`;
}
