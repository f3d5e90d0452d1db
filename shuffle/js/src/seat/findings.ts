// What follows from a note: its warnings, its status and its evidence.

import type { Hex } from "../bytes.js";
import type { Chain } from "../facedown/chain.js";
import type { Ticket } from "../facedown/deck.js";
import { joinHistory, signedLines } from "../facedown/history.js";
import type { FaceDownFile } from "../handfile.js";
import type { Receipt } from "../receipt.js";
import { chainOf, type Note } from "./note.js";

export type FailureCode =
  | "peek"
  | "exposed-hand"
  | "early-card"
  | "hidden-step"
  | "wrong-key"
  | "false-card"
  | "ticket-reused"
  | "wrong-payout"
  | "illegal-line"
  | "wrong-history"
  | "forged-action"
  | "wrong-terms"
  | "conflict"
  | "bad-record";

type WarningCode =
  | "unopened"
  | "given-up"
  | "named-missing"
  | "dropped-action"
  | "unclosed"
  | "unpublished"
  | "unseen"
  | "uncut"
  | "foreign-ticket"
  | "unknown-escrow"
  | "skipped"
  | "unreadable";

export type SeatCode = FailureCode | WarningCode;

export interface SeatFinding {
  code: SeatCode;
  /** A `warning` could be lag. Count it, and never call it cheating. */
  severity: "failure" | "warning";
  /** Signed records in the evidence show it to anyone who knows the game's rules. Otherwise it is the player's word. */
  proved: boolean;
  /** The place in the evidence's `steps` of the step at fault. */
  step?: number;
  /** A sentence for the player. */
  message: string;
}

/** A hand file of what verified, and beside it the player's own notes, which nobody signed. */
export interface Evidence extends FaceDownFile {
  player: {
    seat?: number;
    ticket?: Ticket;
    /** The seed that was disclosed, and the id of the commit that it was disclosed for. */
    seed?: Hex;
    commit?: Hex;
    setup: string;
    history: string;
    /** The lines that the player sent, whether or not they reached the history. */
    actions: string[];
    /** Signed receipts that do not fit the file. */
    refused: Receipt[];
    findings: SeatFinding[];
  };
}

export interface SeatReport {
  table: string;
  hand: number;
  /** `verified` is the only pass. */
  status: "open" | "verified" | "warning" | "failed";
  findings: SeatFinding[];
  /** The log is a development appliance's, whose key protects nothing. Tell the player. */
  development: boolean;
  evidence: Evidence;
}

/** The positions that were dealt to the player face down. */
export const ownPositions = ({ terms }: Note, steps: Chain["steps"]): number[] =>
  steps.flatMap(({ faceDown }) => faceDown[terms.seat ?? -1] ?? []);

/** Whether every card that these steps owe the player has opened. */
export function allOpen(note: Note, steps: Chain["steps"]): boolean {
  const owed = [...steps.flatMap(({ faceUp }) => faceUp), ...(note.keys ? ownPositions(note, steps) : [])];
  return owed.every((position) => position in note.cards);
}

function unseenMessage(note: Note, chain: Chain): string {
  const own = ownPositions(note, chain.steps);
  const shown = chain.steps.slice(note.judged).some(({ faceUp }) => faceUp.some((position) => own.includes(position)));
  return `The public log has steps of this hand that never reached you, so they are unchecked.${shown ? " One turned your cards face up." : ""}`;
}

type Warning = [code: WarningCode, message: string, proved?: boolean];

/** What is amiss with the commit, and with the player's part in the cut. */
function* seatWarnings(note: Note, chain: Chain): Generator<Warning> {
  const { seat = -1 } = note.terms;
  const { pledge, key } = chain.commit.seats[seat] ?? {};
  if (note.skipped) yield ["skipped", `${note.skipped} hand(s) just before this one never reached you.`];
  if (note.unknownEscrow) yield ["unknown-escrow", "This hand's cards go to an escrow key that you do not know.", true];
  if (note.keys && !pledge) yield ["uncut", "You had no seed in this hand, so you did not cut the deck.", true];
  if (note.failures.length > 0 || seat < 0) return;
  if (!key) {
    yield ["foreign-ticket", "Your seat has no key in this hand, so the house can read your cards."];
  } else if (!note.keys) {
    const risk = "Unless you made it on another, the house can read your cards.";
    yield ["foreign-ticket", `The key at your seat was not made on this device. ${risk}`];
  } else if (pledge && chain.deal && note.disclosed?.commit !== chain.id) {
    yield ["uncut", "Your seed was disclosed on another device, so this one cannot tell that it cut this deck alone."];
  }
}

/** What has not reached the player, and how the hand ended. */
function* playWarnings(note: Note, chain: Chain): Generator<Warning> {
  const { close } = chain;
  const told = chain.steps.slice(0, note.told);
  if (note.unreadable) yield ["unreadable", `The game sent something that cannot be checked: ${note.unreadable}.`];
  if (note.failures.length === 0 && !allOpen(note, told)) yield ["unopened", unopenedMessage(note, told)];

  const disclosed = note.disclosed?.commit === chain.id;
  if (close?.outcome === "voided") {
    yield ["given-up", `The house gave this hand up after the deal (${close.voidReason}).`, true];
  } else if (close?.outcome === "unused" && disclosed) {
    const risk = "That can be lag, but it also lets a house deal again.";
    yield ["given-up", `The house gave this deck up after you disclosed your seed (${close.voidReason}). ${risk}`];
  }
  if (disclosed && close?.missing.includes(note.terms.seat ?? -1)) {
    yield ["named-missing", "The house says that your seed never came, although you sent it."];
  }
  if (hasDroppedAction(note, chain)) yield ["dropped-action", "An action of yours never reached the hand's history."];

  const overdue = note.silent || note.bygone;
  if (overdue && !close) yield ["unclosed", "You never saw this hand close."];
  if (close && note.unpublished && note.silent) yield ["unpublished", "This hand's close is not in the public log."];
  const isUnseen = note.told < chain.steps.length && !isChecked(note, chain);
  if (isUnseen && (overdue || note.left)) yield ["unseen", unseenMessage(note, chain)];
}

function unopenedMessage(note: Note, told: Chain["steps"]): string {
  return note.keys && ownPositions(note, told).some((position) => !(position in note.cards))
    ? "Your cards were dealt, but the house has not passed them on to you."
    : "A card was turned face up, but the house has not passed it on to you.";
}

/** Of several actions that the player sent for one turn, only one can be played. */
function hasDroppedAction({ actions, history, told }: Note, chain: Chain): boolean {
  const isWhole = chain.close !== undefined && told === chain.steps.length;
  const wasPlayed = (at: number): boolean => actions.some(({ turn, line }) => turn === at && line === history[at]);
  return actions.some(({ turn }) => (isWhole || turn < history.length) && !wasPlayed(turn));
}

function warnings(note: Note, chain: Chain): SeatFinding[] {
  const all = [...seatWarnings(note, chain), ...playWarnings(note, chain)];
  return all.map(([code, message, proved = false]) => ({ code, severity: "warning", proved, message }));
}

const isChecked = (note: Note, chain: Chain): boolean =>
  note.judged === chain.steps.length && allOpen(note, chain.steps);

/** As much of the history as the steps bear out. Any other would make the file invalid on the player's word. */
function signedHistory({ history, hashes }: Note, chain: Chain): string | undefined {
  const signed = signedLines(chain.steps, hashes);
  if (signed.includes(-1)) return undefined;
  return joinHistory(history.slice(0, chain.close ? (signed.at(-1) ?? undefined) : undefined));
}

export function reportOf(note: Note, development: boolean, chain = chainOf(note)): SeatReport {
  const { terms, commit, keys, locks, proof } = note;
  const findings = [...note.failures, ...warnings(note, chain)];
  const passed = chain.close && isChecked(note, chain) ? "verified" : "open";
  return {
    table: chain.commit.table,
    hand: terms.hand,
    status: note.failures.length > 0 ? "failed" : findings.length > 0 ? "warning" : passed,
    findings,
    development,
    evidence: {
      commit: { record: commit.record, proof: commit.proof },
      steps: note.steps.map(({ record }) => record),
      proof,
      locks,
      cards: Object.values(note.cards),
      history: signedHistory(note, chain),
      player: {
        seat: terms.seat,
        ticket: keys && { pledge: keys.pledge, key: keys.key },
        ...note.disclosed,
        setup: terms.setup,
        history: joinHistory(note.history),
        actions: note.actions.map(({ line }) => line),
        refused: note.refused,
        findings,
      },
    },
  };
}
