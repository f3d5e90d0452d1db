// Hand files of version 2.

import { fromHex, plainHex, toHex, type Hex } from "../bytes.js";
import { check, VerificationError } from "../errors.js";
import type { FaceDownFile } from "../handfile.js";
import { checkOneLog, verifyReceipt } from "../receipt.js";
import type { Outcome } from "../record.js";
import { isDevelopment, type Trust } from "../trust.js";
import { Chain } from "./chain.js";
import { checkOpening, readLocks, type LockedDeck } from "./deck.js";
import { hashHistory, signedLines, splitHistory } from "./history.js";
import { recordId, type FaceDownCommit, type FaceDownStep } from "./record.js";

/** What a face-down hand's file shows. */
export interface FaceDownHand {
  version: 2;
  origin: string;
  /** The log is a development appliance's, whose key protects nothing. Tell the player. */
  development: boolean;
  table: string;
  hand: number;
  /** Its `seats` say who pledged, and whose cards the game server could read: those without a key. */
  commit: FaceDownCommit;
  commitId: Hex;
  /** `lines` is how many lines of the file's history a step signs. Lines after the last of them are unsigned. */
  steps: (FaceDownStep & { lines?: number })[];
  outcome?: Outcome;
  /** The cards that were checked, by position. With none, the file shows the records alone. */
  opened: Record<number, string>;
  /** The cards that `up` turned, if the file has the locks. */
  board?: string[];
}

export interface Records {
  chain: Chain;
  cut: number[];
  origin: string;
  witnessed: boolean;
}

/** Checks a file's proofs and records, but for the quorum, which live play does not wait for. */
export async function checkRecords(file: FaceDownFile, trust: Trust, wantOrigin?: string): Promise<Records> {
  const first = await verifyReceipt(file.commit, trust, wantOrigin);
  const { origin } = first.checkpoint;
  const chain = new Chain({ record: first.record, id: await recordId(first.record) }, Number(first.index));
  const steps = file.steps ?? [];
  check(steps.length > 0 === Boolean(file.proof), "the file must have a proof if and only if it has steps");
  if (steps.length === 0) return { chain, cut: [], origin, witnessed: first.witnessed };

  const last = await verifyReceipt({ record: steps.at(-1), proof: file.proof }, trust, origin);
  checkOneLog(first, last);
  for (const record of steps) chain.add({ record, id: await recordId(record) });
  check(chain.steps.every(({ after }) => after.index < last.index), "the steps were logged out of order");
  return { chain, cut: await chain.cut(), origin, witnessed: first.witnessed && last.witnessed };
}

async function checkCards({ locks, cards }: FaceDownFile, { chain, cut }: Records): Promise<Record<number, string>> {
  const opened: Record<number, string> = {};
  check(locks || !cards?.length, "the file has cards, but not the locks that they open");
  if (!locks) return opened;
  const deck: LockedDeck = { names: chain.names, locks: await readLocks(locks, chain.commit), cut };
  for (const opening of cards ?? []) {
    check(opening.position < chain.dealt, `the card at position ${opening.position} was never dealt`);
    check(!(opening.position in opened), `the card at position ${opening.position} is opened twice`);
    opened[opening.position] = (await checkOpening(deck, opening)).card;
  }
  return opened;
}

async function checkHistory({ history }: FaceDownFile, chain: Chain): Promise<(number | null)[]> {
  if (history === undefined || history === null) return [];
  const lines = splitHistory(history);
  const signed = signedLines(chain.steps, await hashHistory(lines));
  check(!signed.includes(-1), "the history is not the one that the steps signed");
  check(!chain.close?.context || signed.at(-1) === lines.length, "the history has lines that the close did not sign");
  return signed;
}

function checkPlayer({ id, deal, close }: Chain, { seed, seat, commit }: { seed?: Hex; seat?: number; commit?: Hex }): void {
  check(commit === undefined || toHex(fromHex(commit)) === id, "this is not the commit for which the seed was disclosed");
  if (seed === undefined || (!deal && !close)) return;
  check(deal, "the hand has no deal, so the seed is not in it");
  const seats = deal.seeds.flatMap((other, i) => (other === plainHex(seed) ? [i] : []));
  check(seats.length === 1, seats.length === 0 ? "no seat disclosed that seed" : "several seats disclosed that seed");
  check(seats[0] === (seat ?? seats[0]), `the deal does not have the player's seed at seat ${seat}`);
}

export async function checkFaceDown(
  file: FaceDownFile,
  trust: Trust,
  player: { seed?: Hex; seat?: number; commit?: Hex } = {},
): Promise<{ hand: FaceDownHand; witnessed: boolean }> {
  const records = await checkRecords(file, trust);
  const { chain, origin, witnessed } = records;
  const opened = await checkCards(file, records);
  const signed = await checkHistory(file, chain);
  checkPlayer(chain, player);
  const unopened = chain.steps.flatMap(({ faceUp }) => faceUp).find((position) => !(position in opened));
  if (file.locks && unopened !== undefined) {
    throw new VerificationError(`the file lacks the opening of the face-up card at position ${unopened}`, "undecided");
  }
  const hand: FaceDownHand = {
    version: 2,
    origin,
    development: isDevelopment(origin),
    table: chain.commit.table,
    hand: chain.commit.hand,
    commit: chain.commit,
    commitId: chain.id,
    steps: chain.steps.map((step, i) => ({ ...step, ...(typeof signed[i] === "number" && { lines: signed[i] }) })),
    ...(chain.close && { outcome: chain.close.outcome }),
    opened,
    ...(file.locks && { board: chain.board.map((position) => opened[position] as string) }),
  };
  return { hand, witnessed };
}
