// The checks on a commit, which come before any seed is disclosed.

import { plainHex, type Hex } from "../bytes.js";
import { check } from "../errors.js";
import { Chain } from "../facedown/chain.js";
import { sameGame } from "../facedown/deck.js";
import { hashHistory } from "../facedown/history.js";
import { recordId } from "../facedown/record.js";
import { verifyReceipt, type Receipt } from "../receipt.js";
import { hashText } from "../shuffle.js";
import type { Trust } from "../trust.js";
import { chainOf, fail, type Note, type Terms } from "./note.js";
import type { Notebook } from "./notebook.js";
import { spend, type Held } from "./wallet.js";

/** What the client knows without asking the house. */
export interface Pinned {
  trust: Trust;
  origin: string;
  table: string;
  escrow: Hex[];
  hasPublisher: boolean;
}

/** Starts a hand's note. It throws unless the receipt is a signed commit of that hand: there is then no hand to report on. */
export async function admit(book: Notebook, pinned: Pinned, terms: Terms, receipt: Receipt): Promise<Note> {
  const { record, index } = await verifyReceipt(receipt, pinned.trust, pinned.origin);
  const entry = { record, id: await recordId(record), proof: receipt.proof, index: Number(index) };
  const { commit } = new Chain(entry, entry.index);
  check(
    commit.table === pinned.table && commit.hand === terms.hand,
    `the commit is for hand ${commit.hand} of table ${commit.table}`,
  );

  const { hand, seat } = terms;
  const { latest, seated } = book.index;
  const note = book.add({
    terms,
    commit: entry,
    steps: [],
    cut: [],
    cards: {},
    history: [],
    hashes: await hashHistory([]),
    actions: [],
    told: 0,
    judged: 0,
    linesChecked: 0,
    heard: Date.now(),
    unpublished: pinned.hasPublisher,
    bygone: hand <= latest - 2,
    skipped: seated && seat !== undefined ? Math.max(hand - latest - 1, 0) : 0,
    unknownEscrow: !commit.escrow.every((key) => pinned.escrow.map(plainHex).includes(key)),
    failures: [],
    refused: [],
  });
  await checkTerms(note, terms);
  checkFollows(await book.note(hand - 1), note);
  checkFollows(note, await book.note(hand + 1));
  if (seat !== undefined) spend(await book.wallet(), commit.seats[seat] ?? {});
  if (hand > latest) Object.assign(book.index, { latest: hand, seated: seat !== undefined });
  else await fillGap(book, note);
  for (const earlier of await book.notes((other) => other.unfinished && other.hand <= hand - 2)) earlier.bygone = true;
  return note;
}

/** A hand that comes late no longer counts as skipped. */
async function fillGap(book: Notebook, note: Note): Promise<void> {
  const { hand } = note.terms;
  const following = book.index.hands.find((other) => other.hand > hand);
  const next = following && (await book.note(following.hand));
  if (!next || next.terms.hand - next.skipped > hand) return;
  note.skipped = hand - (next.terms.hand - next.skipped);
  next.skipped -= note.skipped + 1;
}

export async function checkTerms(note: Note, { seats, seat, game = {}, ref, setup }: Terms): Promise<void> {
  const { commit } = chainOf(note);
  note.terms.seat ??= seat;
  const differences: [differs: boolean, string][] = [
    [!sameGame(commit, game), "game"],
    [commit.ref !== ref, "name for the hand"],
    [commit.seats.length !== seats, "number of players"],
    [commit.context !== (await hashText(setup)), "seating or stakes"],
    [seat !== undefined && seat !== note.terms.seat, "seat for you"],
  ];
  const what = differences.find(([differs]) => differs)?.[1];
  if (what) fail(note, "wrong-terms", `The house's commit does not have the ${what} that your screen shows.`);
}

function checkFollows(earlier?: Note, later?: Note): void {
  if (!earlier || !later) return;
  const { after } = chainOf(later).commit;
  if (after?.id === earlier.commit.id && after.index === earlier.commit.index) return;
  const message = `The commit of hand ${later.terms.hand} does not follow the one that you were shown for hand ${earlier.terms.hand}.`;
  fail(later, "conflict", message, { proved: true, refused: earlier.commit });
}

/** Finds the player's ticket in the commit, and takes its keys if it is at their seat and nowhere else. */
export async function takeSeat(book: Notebook, note: Note): Promise<void> {
  const { seat } = note.terms;
  if (seat === undefined || note.keys) return;
  const { seats } = chainOf(note).commit;
  const { pledge, key } = seats[seat] ?? {};
  const { tickets } = await book.wallet();
  const ticket = tickets.find((held) => (pledge ? held.pledge === pledge : held.key === key));
  const isAmong = (own: typeof tickets, other: (typeof seats)[number]): boolean =>
    own.some((held) => held.pledge === other.pledge || held.key === other.key);
  // Any rival can copy the player's earlier tickets from the log, and gains nothing by it.
  const current = ticket ? [ticket] : tickets.filter(({ retired }) => !retired);
  if (seats.some((other, i) => i !== seat && isAmong(current, other))) {
    fail(note, "wrong-key", "The house put your ticket at a seat that is not yours.");
  } else if (ticket && ticket.key !== key) {
    fail(note, "wrong-key", "The house put a key that is not yours at your seat, so it could read your cards.");
  } else if (!ticket && isAmong(tickets, { key })) {
    fail(
      note,
      "wrong-key",
      "The house put a pledge that is not yours at your seat, so it would cut the deck in your place.",
    );
  } else if (ticket) {
    note.keys = { pledge: ticket.pledge, key: ticket.key, privateKey: ticket.privateKey, actionKey: ticket.actionKey };
    ticket.retired = true;
  }
}

/**
 * Holds the hand to what has become of the player's seed, which may since have been disclosed for another commit.
 * It returns the ticket that the commit pledges.
 */
export async function checkSeed(book: Notebook, note: Note): Promise<Held | undefined> {
  const { commit, deal } = chainOf(note);
  const pledge = note.keys && commit.seats[note.terms.seat ?? -1]?.pledge;
  const ticket = (await book.wallet()).tickets.find((held) => held.pledge === pledge);
  const { seed, disclosedFor } = ticket ?? {};
  const isSpent = disclosedFor !== undefined && disclosedFor.id !== note.commit.id;
  note.hasSeed = seed !== undefined && !isSpent;
  // An earlier deck that is never dealt gains the house nothing.
  if (!seed || !disclosedFor || (!deal && commit.hand < disclosedFor.hand)) return ticket;
  note.disclosed = { seed, commit: disclosedFor.id };
  if (!isSpent) return ticket;
  const refused = (await book.note(disclosedFor.hand))?.commit;
  const message =
    "The house dealt again after seeing your seed: " +
    `this deck has the ticket whose seed you disclosed for hand ${disclosedFor.hand}.`;
  fail(note, "ticket-reused", message, { proved: refused !== undefined, refused });
  return ticket;
}
