// Hand files of version 2.

import { plainHex, type Hex } from "../bytes.js";
import { DamagedError, recordDamage, undamagedHistories } from "../damage.js";
import { check, UnreadableError, VerificationError, whyNot } from "../errors.js";
import type { FaceDownFile } from "../handfile.js";
import { checkOneLog, verifyReceipt } from "../receipt.js";
import type { Outcome } from "../record.js";
import { refusePasted } from "../slips.js";
import { isDevelopment, type Trust } from "../trust.js";
import type { PlayerSeed } from "../verify.js";
import { Chain } from "./chain.js";
import { checkOpening, pledgeOf, readLocks, type LockedDeck } from "./deck.js";
import { hashHistory, signedLines, splitHistory } from "./history.js";
import { parseFaceDownStep, recordId, type FaceDownCommit, type FaceDownStep } from "./record.js";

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
  const entries = await Promise.all(steps.map(async (record) => ({ record, id: await recordId(record) })));
  // Each step is vouched for by the next, so damage is looked for from the last one back.
  for (let i = entries.length - 1; i > 0; i--) {
    if (parseFaceDownStep(steps[i] as string).after.id === entries[i - 1]?.id) continue;
    throw (
      recordDamage(steps[i - 1] as string) ??
      new VerificationError(`step ${i + 1} does not follow the one before it in the file`)
    );
  }
  for (const entry of entries) chain.add(entry);
  check(
    chain.steps.every(({ after }) => after.index < last.index),
    "the steps were logged out of order",
  );
  return { chain, cut: await chain.cut(), origin, witnessed: first.witnessed && last.witnessed };
}

async function checkCards({ locks, cards }: FaceDownFile, { chain, cut }: Records): Promise<Record<number, string>> {
  const opened: Record<number, string> = {};
  if (typeof locks !== "string") {
    check(!cards?.length, "the file has cards, but not the locks that they open");
    return opened;
  }
  const deck: LockedDeck = { names: chain.names, locks: await readLocks(locks, chain.commit), cut };
  for (const opening of cards ?? []) {
    check(opening.position < chain.dealt, `the card at position ${opening.position} was never dealt`);
    check(!(opening.position in opened), `the card at position ${opening.position} is opened twice`);
    opened[opening.position] = (await checkOpening(deck, opening)).card;
  }
  return opened;
}

async function tie(history: string, chain: Chain): Promise<(number | null)[]> {
  const lines = splitHistory(history);
  const signed = signedLines(chain.steps, await hashHistory(lines));
  check(!signed.includes(-1), "the history is not the one that the steps signed");
  check(!chain.close?.context || signed.at(-1) === lines.length, "the history has lines that the close did not sign");
  return signed;
}

async function checkHistory({ history }: FaceDownFile, chain: Chain): Promise<(number | null)[]> {
  if (history === undefined || history === null) return [];
  return tie(history, chain).catch(async (error: unknown) => {
    for (const guess of undamagedHistories(history)) {
      if (!(await whyNot(() => tie(guess, chain))))
        throw new DamagedError("the history", "has changed line endings, dashes or spaces");
    }
    throw error;
  });
}

async function checkSeed(chain: Chain, seed: Hex, seat?: number): Promise<void> {
  const pledge = await pledgeOf(seed);
  const { seats, locks } = chain.commit;
  const [pledger, ...others] = seats.flatMap((ticket, i) => (ticket.pledge === pledge ? [i] : []));
  if (pledger === undefined) {
    refusePasted(seed, {
      "a record's id": [chain, ...chain.steps].map(({ id }) => id),
      "a seat's pledge or key": seats.flatMap(({ pledge, key }) => [pledge, key]),
      "the hash of the locks": [locks],
    });
    throw new VerificationError("no seat pledged that seed");
  }
  check(others.length === 0, "several seats pledged that seed");
  check(pledger === (seat ?? pledger), `seat ${pledger} pledged that seed, not seat ${seat}`);
  // Any rival can bring that about.
  if (chain.close && !chain.deal) throw new VerificationError("the hand was given up without a deal", "undecided");
}

/** The commit comes first: a house that reused a ticket could put its seed where it looks like the player's slip. */
async function checkPlayer(chain: Chain, { seed, seat, commit }: PlayerSeed): Promise<void> {
  if (commit !== undefined) {
    const id = plainHex(commit);
    if (seed && [id, chain.id].includes(plainHex(seed)))
      throw new UnreadableError("the commit's id is given as the seed");
    if (chain.steps.some((step) => step.id === id))
      throw new UnreadableError("that is the id of a later step, not of the commit");
    check(id === chain.id, "this is not the commit for which the seed was disclosed");
  }
  if (seed !== undefined) await checkSeed(chain, seed, seat);
}

export async function checkFaceDown(
  file: FaceDownFile,
  trust: Trust,
  player: PlayerSeed = {},
): Promise<{ hand: FaceDownHand; witnessed: boolean }> {
  const records = await checkRecords(file, trust);
  const { chain, origin, witnessed } = records;
  const opened = await checkCards(file, records);
  const signed = await checkHistory(file, chain);
  await checkPlayer(chain, player);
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
