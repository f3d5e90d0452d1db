// The player's side, without the screen. What it knows is in IndexedDB, which a reload keeps and all tabs share.

import { Guard, hashText, type Report } from "cutcard";
import { connect } from "cutcard-plumbing/connect.js";
import { Refusal } from "cutcard-plumbing/refusal.js";
import { get, set } from "idb-keyval";
import { checkCards, checkPlay, type Checked } from "./checks.js";
import type { Action, Play, Reply, Request, View } from "./messages.js";
import { GAME, HOUSE_RULES, IllegalPlay } from "./rules.js";

const KEY = "spanish21";
const FORMER_KEPT = 10;

export interface Notes {
  token: string;
  trust: string;
  latest?: Checked;
  /** Stored before it is sent, and sent again until it is answered. */
  pending?: Play;
  /** How the house broke the game's rules. */
  foul?: string;
  /** The server no longer has the table. */
  lost?: boolean;
  /** The reports of earlier tables, so that a house cannot bury a shoe by losing its table. */
  former: Report[];
}

/** Runs one task at a time, across tabs too. The notes are stored even if it fails. */
export function withSeat<T>(task: (seat: Seat) => Promise<T>): Promise<T> {
  return navigator.locks.request(KEY, async () => {
    const seat = new Seat((await get<Notes>(KEY)) ?? (await newNotes([])));
    await seat.save();
    return task(seat).finally(() => seat.save());
  });
}

async function newNotes(former: Report[]): Promise<Notes> {
  const response = await fetch("/trust");
  if (!response.ok) throw new Error("The server did not give its trust file.");
  return { token: crypto.randomUUID(), trust: await response.text(), former };
}

export class Seat {
  constructor(public notes: Notes) {}

  save(): Promise<void> {
    return set(KEY, this.notes);
  }

  /** Sends the action that is pending, or else just looks, and checks the answer. */
  async sync(): Promise<void> {
    const { notes } = this;
    if (notes.foul || notes.lost) return;
    const { view } = await this.#send(notes.pending ?? { do: notes.latest ? "look" : "sit" }).catch(
      (error: unknown) => {
        if (error instanceof Refusal) delete notes.pending;
        throw error;
      },
    );
    if (!view) {
      notes.lost = true;
      return this.#leave();
    }
    try {
      const checked = checkPlay(notes.latest, notes.pending, view);
      await checkCards(await this.#guard(view.table), view.shoe);
      Object.assign(notes, { latest: checked, pending: undefined });
    } catch (error) {
      if (!(error instanceof IllegalPlay)) throw error;
      notes.foul = error.message;
    }
  }

  /** `turn` is the one on the screen when the player chose. */
  async act(action: Action, turn: number): Promise<void> {
    if (this.notes.pending) await this.sync();
    const { latest, foul, lost } = this.notes;
    if (foul || lost) return;
    if (turn !== latest?.view.turn) throw new Refusal("The table had moved on, so that was not played.");
    this.notes.pending = { ...action, turn };
    await this.save();
    await this.sync();
  }

  async seed({ table, shoe }: View, phrase: string): Promise<string> {
    return (await (await this.#guard(table)).seed(shoe.commit, { seat: 0, phrase })).seed;
  }

  async moveToNewTable(): Promise<void> {
    await this.#leave();
    const all = [...this.notes.former, ...(await this.reports())];
    this.notes = await newNotes(all.filter(({ status }, i) => status === "failed" || i >= all.length - FORMER_KEPT));
    await this.save();
    await this.sync();
  }

  /** The guard's reports on this table. It knows nothing of bets and chips, so a foul is added to its shoe's. */
  async reports(): Promise<Report[]> {
    const { latest, foul } = this.notes;
    const reports = latest ? await (await this.#guard(latest.view.table)).reports() : [];
    return reports.map((report) =>
      foul && report.hand === latest?.view.shoe.number ? withFoul(report, foul) : report,
    );
  }

  /** Asks for the shoe's reveal, to check the cards that were shown. Without it, the guard reports them as unchecked. */
  async #leave(): Promise<void> {
    if (!this.notes.latest) return;
    const { table, shoe } = this.notes.latest.view;
    const guard = await this.#guard(table);
    const { reveal } = await this.#send({ do: "leave", table, shoe: shoe.number }).catch((): Reply => ({}));
    if (reveal) await guard.reveal(shoe.number, reveal);
    await guard.leave();
  }

  async #guard(table: string): Promise<Guard> {
    const storage = { getItem: get, setItem: set };
    return Guard.open({ trust: this.notes.trust, table, game: GAME, context: await hashText(HOUSE_RULES), storage });
  }

  async #send(request: Request): Promise<Reply> {
    try {
      return (await connect(location.href, this.notes.token)(request, new AbortController().signal)) as Reply;
    } catch (cause) {
      throw cause instanceof Refusal
        ? cause
        : new Error("The table did not answer. Trying again plays nothing twice.", { cause });
    }
  }
}

/** `cutcard verify` shows a finding in the evidence as the player's word. */
function withFoul(report: Report, message: string): Report {
  const finding = { code: "conflict", severity: "failure", message } as const;
  const player = { ...report.evidence.player, findings: [finding] };
  return {
    ...report,
    status: "failed",
    findings: [finding, ...report.findings],
    evidence: { ...report.evidence, player },
  };
}
