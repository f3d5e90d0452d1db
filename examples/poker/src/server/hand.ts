// One hand as the server stores it, and its steps at the appliance. Each request is a function of what is stored, so
// after a crash or a lost reply the same request goes again, and the appliance gives the same answer.

import { hashText, type FaceDownFile, type Move, type Opening, type Ticket } from "cutcard";
import { feedFor, type Client } from "cutcard/client";
import type { Cards } from "../game/holdem.js";
import { replay, type Position } from "../game/replay.js";
import { setupLines, toText, type Setup } from "../game/setup.js";
import type { HandView, Knowledge } from "../messages.js";

type Steps = Client["faceDown"];
type Reply<Step extends "commit" | "deal" | "draw" | "close"> = Awaited<ReturnType<Steps[Step]>>;

export interface Hand {
  table: string;
  number: number;
  setup: Setup;
  bigBlindChair: number;
  seats: { player: string; ticket: Partial<Ticket>; seed?: string }[];
  history: string[];
  commit?: Reply<"commit">;
  steps: Reply<"deal" | "draw" | "close">[];
  /** Decided, and stored, before the close is sent. Without `stacks`, everyone keeps the chips that they began with. */
  ending?: { void?: string; missing?: number[]; stacks?: number[] };
  closed?: boolean;
}

const setupText = (hand: Hand): string => toText(setupLines(hand.setup));
const context = (hand: Hand): Promise<string> => hashText(toText(hand.history));
const faceUp = (hand: Hand): Opening[] => hand.steps.flatMap((step) => ("cards" in step ? step.cards : []));
const byPosition = (cards: Opening[]): Cards =>
  Object.fromEntries(cards.map(({ position, card }) => [position, card!]));

export const positionOf = (hand: Hand, history = hand.history): Position =>
  replay(hand.setup, history, byPosition(faceUp(hand)));

export const seatOf = (hand: Hand, player: string): number => hand.seats.findIndex((seat) => seat.player === player);

export const missingSeeds = (hand: Hand): number[] =>
  hand.seats.flatMap(({ ticket, seed }, seat) => (ticket.pledge && !seed ? [seat] : []));

export async function commit(appliance: Steps, hand: Hand): Promise<void> {
  const seats = hand.seats.map(({ ticket }) => ticket);
  hand.commit = await appliance.commit(hand.table, hand.number, { seats, context: await hashText(setupText(hand)) });
}

export async function deal(appliance: Steps, hand: Hand): Promise<void> {
  hand.steps.push(await appliance.deal(hand.table, hand.number, { seats: hand.seats.map(({ seed }) => ({ seed })) }));
}

export async function draw(appliance: Steps, hand: Hand, moves: Move[]): Promise<void> {
  hand.steps.push(
    await appliance.draw(hand.table, hand.number, hand.steps.length, { moves, context: await context(hand) }),
  );
}

export async function close(appliance: Steps, hand: Hand): Promise<void> {
  const { void: reason, missing } = hand.ending!;
  hand.steps.push(
    await appliance.close(hand.table, hand.number, { void: reason, missing, context: await context(hand) }),
  );
}

/** Takes the close from the log if the appliance's operator has voided the hand, and says whether they had. */
export async function adoptVoid(appliance: Steps, hand: Hand): Promise<boolean> {
  const { steps, proof } = await appliance.handFile(hand.table, hand.number);
  const record = steps?.at(-1);
  if (!record?.startsWith("cutcard/v2 close\n")) return false;
  const outcome = hand.steps.length === 0 ? "unused" : "voided";
  hand.steps.push({ table: hand.table, hand: hand.number, receipt: { record, proof: proof! }, outcome });
  hand.ending = { void: "operator" };
  return true;
}

export function viewFor(hand: Hand, player: string): HandView {
  const seat = seatOf(hand, player) < 0 ? undefined : seatOf(hand, player);
  const feed = feedFor(seat, { commit: hand.commit!, steps: hand.steps, history: toText(hand.history) });
  return { number: hand.number, setup: setupText(hand), seat, feed };
}

/** Every opening in any reply counts, so a seat dealt in the clear would show here. */
export function knowledge(hand?: Hand): Knowledge {
  const dealt = hand?.steps.flatMap((step) => ("seats" in step ? step.seats : [])) ?? [];
  return {
    cards: byPosition([...(hand ? faceUp(hand) : []), ...dealt.flatMap(({ cards }) => cards ?? [])]),
    envelopes: dealt.flatMap(({ envelope }) => envelope?.slice(0, 16) ?? []),
  };
}

/** What `cutcard verify` takes. The appliance soon forgets the locks and the cards, so this is the copy to keep. */
export function handFile(hand: Hand): FaceDownFile {
  return {
    commit: hand.commit!.receipt,
    steps: hand.steps.map(({ receipt }) => receipt.record),
    proof: hand.steps.at(-1)?.receipt.proof,
    locks: hand.commit!.locks,
    cards: faceUp(hand),
    history: toText(hand.history),
  };
}
