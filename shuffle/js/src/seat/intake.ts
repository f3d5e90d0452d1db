// Takes what the game server and the publisher send into a note. Only what verifies gets in.

import { fromBase64, type Bytes } from "../bytes.js";
import { check, whyNot } from "../errors.js";
import { checkOpenings, readLocks, type Opening } from "../facedown/deck.js";
import type { Feed } from "../facedown/feed.js";
import { hashHistory, splitHistory } from "../facedown/history.js";
import { parseFaceDownCommit, parseFaceDownStep, recordId } from "../facedown/record.js";
import { checkRecords } from "../facedown/verify.js";
import type { FaceDownFile } from "../handfile.js";
import { parseProof } from "../proof.js";
import { checkOneLog, verifyReceipt, type Logged, type Receipt } from "../receipt.js";
import type { Pinned } from "./admit.js";
import { chainOf, fail, hear, type Note } from "./note.js";
import { openEnvelope } from "./secrets.js";

const MAX_HISTORY_LENGTH = 128 * 1024;

const twoRecords = (note: Note, refused: Receipt): void =>
  fail(note, "conflict", "The house signed two different records for one step of this hand.", {
    proved: true,
    refused,
  });

export async function takeFeed(note: Note, pinned: Pinned, feed: Feed): Promise<void> {
  const progress = (): number => note.told + note.history.length;
  const before = progress();
  // What nobody signed accuses nobody. It ends this feed, and the next may be whole.
  note.unreadable = await whyNot(async () => {
    if (feed.commit?.record !== note.commit.record) return takeOtherCommit(note, pinned, feed.commit);
    if (!note.locks) await readLocks(feed.locks, chainOf(note).commit);
    note.locks ??= feed.locks;
    check(Array.isArray(feed.steps) && typeof feed.history === "string", "it is not a hand's feed");
    check(feed.history.length <= MAX_HISTORY_LENGTH, "the history is over 128 KiB");
    const lines = splitHistory(feed.history);
    // Steps and lines rest on each other, so nothing is taken until all of the feed has been read.
    await takeSteps(note, feed.steps, await proveSteps(note, pinned, feed.steps));
    await takeHistory(note, lines);
  });
  if (progress() > before) hear(note);
}

async function takeOtherCommit(note: Note, { trust, origin, table }: Pinned, receipt: Receipt): Promise<void> {
  const commit = parseFaceDownCommit((await verifyReceipt(receipt, trust, origin)).record);
  check(commit.table === table && commit.hand === note.terms.hand, "the commit is of another hand");
  twoRecords(note, receipt);
}

async function takeHistory(note: Note, lines: string[]): Promise<void> {
  if (lines.some((line, i) => line !== (note.history[i] ?? line))) {
    return fail(note, "wrong-history", "The house rewrote a part of the hand's history that you had already seen.");
  }
  if (lines.length <= note.history.length) return;
  note.hashes = await hashHistory(lines, note.hashes);
  note.history = lines;
}

const placeOf = (note: Note, receipt?: Receipt): number =>
  note.steps.findIndex(({ record }) => record === receipt?.record);

/** Checks the receipts that the note lacks. */
async function proveSteps(
  note: Note,
  { trust, origin, table }: Pinned,
  steps: Feed["steps"],
): Promise<Map<string, Logged>> {
  const proved = new Map<string, Logged>();
  for (const step of steps) {
    if (placeOf(note, step?.receipt) >= 0) continue;
    const logged = await verifyReceipt(step?.receipt, trust, origin);
    const isOurs = logged.record.includes(`\ntable ${table}\nhand ${note.terms.hand}\n`);
    check(isOurs && logged.record !== note.commit.record, "a receipt is not of a step of this hand");
    check(!proved.has(logged.record), "a step comes twice");
    proved.set(logged.record, logged);
  }
  return proved;
}

async function takeSteps(note: Note, steps: Feed["steps"], proved: Map<string, Logged>): Promise<void> {
  for (const [i, step] of steps.entries()) {
    const logged = proved.get(step.receipt.record);
    if (logged) await extend(note, logged, step.receipt);
    const at = placeOf(note, step.receipt);
    if (at < 0) return;
    if (at > i) hidden(note);
    note.told = Math.max(note.told, at + 1);
    await takeCards(note, at, step);
  }
}

const hidden = (note: Note, refused?: Receipt): void =>
  fail(
    note,
    "hidden-step",
    "The house took a step in this hand that it kept from you. Such a step can show it cards.",
    { refused },
  );

/** Adds a signed record of this hand, or notes why it cannot come next. */
async function extend(note: Note, logged: Logged, receipt: Receipt): Promise<void> {
  const fault = await whyNot(async () => {
    const chain = chainOf(note);
    const { after } = parseFaceDownStep(logged.record);
    if (after.id !== chain.lastId) {
      const forks = [note.commit, ...note.steps].some(({ id }) => id === after.id);
      return forks ? twoRecords(note, receipt) : hidden(note, receipt);
    }
    const last = parseProof(note.proof ?? note.commit.proof);
    check(after.index === Number(last.index) && logged.index > last.index, "the steps were logged out of order");
    checkOneLog(parseProof(note.commit.proof), logged);
    const entry = { record: logged.record, id: await recordId(logged.record) };
    if (chain.add(entry).kind === "deal") note.cut = await chain.cut();
    note.steps.push(entry);
    note.proof = receipt.proof;
  });
  if (fault)
    fail(note, "bad-record", `The house signed a record that breaks the protocol: ${fault}.`, {
      proved: true,
      refused: receipt,
    });
}

async function takeCards(note: Note, step: number, { cards, envelope }: Feed["steps"][number]): Promise<void> {
  const { keys, terms } = note;
  if (!cards?.length && !envelope) return;
  const { names, steps } = chainOf(note);
  const { id, faceUp, faceDown } = steps[step] as (typeof steps)[number];

  async function open(whose: string, positions: number[], read: () => Opening[] | Promise<Opening[]>): Promise<void> {
    if (positions.every((position) => position in note.cards)) return;
    const deck = { names, cut: note.cut, locks: fromBase64(note.locks as string) as Bytes };
    const fault = await whyNot(async () => {
      for (const opening of await checkOpenings(deck, await read(), positions)) note.cards[opening.position] = opening;
    });
    if (fault) fail(note, "false-card", `The house swapped ${whose}: ${fault}.`, { step });
  }
  if (cards?.length) await open("a face-up card", faceUp, () => cards);
  if (envelope && keys)
    await open("a card of yours", faceDown[terms.seat ?? -1] ?? [], () => openEnvelope(keys, id, envelope));
}

/** Compares the publisher's records with the note's, and takes those that go further. A file that does not verify is ignored. */
export async function takePublished(note: Note, { trust, origin, table }: Pinned, file: FaceDownFile): Promise<void> {
  await whyNot(async () => {
    const { chain, cut, witnessed } = await checkRecords(file, trust, origin);
    check(chain.commit.table === table && chain.commit.hand === note.terms.hand, "the file is of another hand");
    if (chain.close && witnessed) note.unpublished = false;
    if (chain.id !== note.commit.id) return twoRecords(note, file.commit);
    const { proof = "" } = file;
    const steps = chain.steps.map(({ id }, i) => ({ id, record: file.steps?.[i] as string }));
    if (steps.some(({ id }, i) => id !== (note.steps[i]?.id ?? id)))
      return twoRecords(note, { record: steps.at(-1)?.record ?? "", proof });
    if (steps.length <= note.steps.length) return;
    Object.assign(note, { steps, proof, cut });
    hear(note);
  });
}
