// The rules that tie a version 1 hand's receipts together.

import { fromHex, isHex, plainHex, sha256, toHex, utf8 } from "./bytes.js";
import { cardName, dealPoker, seatsFit } from "./cards.js";
import { check, UnreadableError } from "./errors.js";
import type { HandFile } from "./handfile.js";
import { checkOneLog, verifyReceipt, type Logged } from "./receipt.js";
import {
  parseCommit,
  parseDeal,
  parseReveal,
  type Commit,
  type Deal,
  type Outcome,
  type Reveal,
  type Step,
} from "./record.js";
import { deckSeed, genesis, hashSeed, seededShuffle } from "./shuffle.js";
import { nearMisses, refusePasted } from "./slips.js";
import { isDevelopment, type Trust } from "./trust.js";

/** What a hand's receipts show. */
export interface Hand {
  /** Only a face-down hand has one. */
  version?: undefined;
  origin: string;
  /** The log is a development appliance's, whose key protects nothing. Tell the player. */
  development: boolean;
  table: string;
  hand: number;
  commit: Commit;
  deal?: Deal;
  reveal?: Reveal;
  outcome?: Outcome;
  /** The whole deck in dealing order, once a dealt hand is revealed. */
  cards?: string[];
  seats?: string[][];
  board?: string[];
}

export async function checkGenesis(commit: Commit, origin: string): Promise<void> {
  if (commit.hand > 1) return;
  check(
    commit.prevHash === (await hashSeed(await genesis(origin, commit.table))),
    "hand 1 does not start from the table's genesis",
  );
}

function checkSequence(steps: (Step & Logged)[]): void {
  for (const [i, later] of steps.entries()) {
    for (const earlier of steps.slice(0, i)) {
      check(earlier.table === later.table && earlier.hand === later.hand, "the receipts are of different hands");
      check(earlier.index < later.index && earlier.time <= later.time, "the steps were logged out of order");
      checkOneLog(earlier, later);
    }
  }
}

export async function checkSeeds(reveal: Reveal, commit: Commit): Promise<void> {
  check((await hashSeed(reveal.serverSeed)) === commit.seedHash, "the revealed server seed is not the committed one");
  check((await hashSeed(reveal.prevSeed)) === commit.prevHash, "the revealed previous seed is not the committed one");
}

async function dealtCards(
  commit: Commit,
  deal: Deal,
  reveal: Reveal,
): Promise<Pick<Hand, "cards" | "seats" | "board">> {
  const seed = await deckSeed(reveal.serverSeed, reveal.prevSeed, deal.seats);
  const cards = (await seededShuffle(seed, commit.deck, commit.decks)).map(cardName);
  return { cards, ...(commit.layout !== "shoe" && dealPoker(cards, commit.layout, deal.seats.length)) };
}

interface Checked {
  hand: Hand;
  witnessed: boolean;
}

/** Checks every rule of a hand file but the quorum, which live play does not wait for. */
export async function checkHand(file: HandFile, trust: Trust): Promise<Checked> {
  const checked = await checkReceipts(file, trust);
  const { deal, outcome = "unused" } = checked.hand;
  check(deal || outcome === "unused", `the hand closed as ${outcome}, but has no deal`);
  return checked;
}

/** As checkHand, for a player who may have missed the deal's receipt. */
export async function checkReceipts(file: HandFile, trust: Trust, wantOrigin?: string): Promise<Checked> {
  const first = await verifyReceipt(file.commit, trust, wantOrigin);
  const { origin } = first.checkpoint;
  const commit = parseCommit(first.record);
  const steps: (Step & Logged)[] = [{ ...commit, ...first }];

  async function read<S extends Step>(receipt: unknown, parse: (record: string) => S): Promise<S | undefined> {
    if (receipt === undefined || receipt === null) return undefined;
    const logged = await verifyReceipt(receipt, trust, origin);
    const step = parse(logged.record);
    steps.push({ ...step, ...logged });
    return step;
  }
  const deal = await read(file.deal, parseDeal);
  const reveal = await read(file.reveal, parseReveal);

  checkSequence(steps);
  await checkGenesis(commit, origin);
  if (deal) {
    check(deal.seedHash === commit.seedHash, "the deal is for another commitment");
    check(seatsFit(commit, deal.seats.length), "the deal's seats do not fit the layout");
  }
  if (reveal) {
    await checkSeeds(reveal, commit);
    check(!deal || reveal.outcome !== "unused", "the hand closed as unused, but has a deal");
  }

  const hand: Hand = {
    origin,
    development: isDevelopment(origin),
    table: commit.table,
    hand: commit.hand,
    commit,
    ...(deal && { deal }),
    ...(reveal && { reveal, outcome: reveal.outcome }),
    ...(deal && reveal && (await dealtCards(commit, deal, reveal))),
  };
  return { hand, witnessed: steps.every((step) => step.witnessed) };
}

/** The seats that gave a seed: of all, or of the one named. */
async function givers({ deal }: Hand, seed: string, seat?: number): Promise<number[]> {
  if (!deal) return [];
  const hash = toHex(await sha256(fromHex(deal.seedHash), utf8(seed)));
  return deal.seats.flatMap((other, i) => (other === hash && i === (seat ?? i) ? [i] : []));
}

async function refuseSlip(hand: Hand, typed: string, seat?: number): Promise<void> {
  for (const [seed, how] of nearMisses(typed)) {
    const [giver] = await givers(hand, seed, seat);
    if (giver === undefined) continue;
    throw new UnreadableError(
      `that is nearly the seed of seat ${giver}, which differs in ${how}; give it exactly as you sent it`,
    );
  }
  const { commit, deal, reveal } = hand;
  const hashed = isHex(typed) && (await hashSeed(typed));
  refusePasted(typed, {
    "the hand's seed hash": [commit.seedHash],
    "the hand's server seed": [hashed === commit.seedHash ? plainHex(typed) : null],
    "the previous hand's seed or its hash": [commit.prevHash, hashed === commit.prevHash ? plainHex(typed) : null],
    "the hand's deck seed": [deal && reveal && (await deckSeed(reveal.serverSeed, reveal.prevSeed, deal.seats))],
    "a seat's hash": deal?.seats ?? [],
  });
}

/** A hand that still waits for its deal passes. */
export async function checkPlayerSeed(hand: Hand, seed: string, seat?: number): Promise<void> {
  const { length } = await givers(hand, seed, seat);
  if (length === 0) await refuseSlip(hand, seed, seat);
  if (!hand.deal && !hand.reveal) return;
  check(hand.deal, "the hand has no deal, so the seed is not in it");
  check(
    length > 0,
    seat === undefined ? "no seat gave that seed" : `the deal does not have the player's seed at seat ${seat}`,
  );
  check(length === 1, "several seats gave that seed: say which seat was yours");
}
