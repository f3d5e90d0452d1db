import { isWellFormed, randomHex, type Hex } from "../bytes.js";
import { MAX_SEATS } from "../cards.js";
import { check, checkRange } from "../errors.js";
import type { Ticket } from "../facedown/deck.js";
import type { Feed } from "../facedown/feed.js";
import { readHandFile, type FaceDownFile } from "../handfile.js";
import { verifierLink } from "../link.js";
import { checkTable } from "../record.js";
import { chooseOrigin, isDevelopment, parseTrust } from "../trust.js";
import { inTurn, locked } from "../turns.js";
import { admit, checkSeed, checkTerms, takeSeat, type Pinned } from "./admit.js";
import { reportOf, type SeatReport } from "./findings.js";
import { takeFeed, takePublished } from "./intake.js";
import type { Note, Terms } from "./note.js";
import { Notebook, type Tally } from "./notebook.js";
import { referee, type Rules } from "./referee.js";
import { actionLine, decrypt, encrypt } from "./secrets.js";
import { browserStore, storeIn, type SeatStorage } from "./storage.js";
import { viewOf, type SeatView } from "./view.js";
import { forAnotherDevice, merge, offer, type Held } from "./wallet.js";

export interface SeatOptions {
  /** The trust file's text, shipped with the client. */
  trust: string;
  /** The table's log. Needed only if the trust file names several. */
  origin?: string;
  table: string;
  /** Keeps the notes of several players apart in one storage. */
  player: string;
  rules: Rules;
  /** The escrow keys that the player accepts. */
  escrow?: Hex[];
  /** The publisher's address, under which it serves `hands/{table}/{n}`. */
  publisher?: string;
  /** How often `sweep` runs by itself. The default is 5 seconds, and 0 is never. */
  pollMs?: number;
  /** The verifier page's address. The default is the publisher's. */
  verifier?: string;
  /** The default is IndexedDB. Node has none, so give one there, and share it with no other process. */
  storage?: SeatStorage;
  /** Called when a hand's status or findings change, once they are stored. */
  onReport?: (report: SeatReport) => void;
}

const PATIENCE_MS = 10 * 60_000;
const FETCH_MS = 10_000;

/**
 * Plays the client's part in each face-down hand of one table. The game server's feeds go in, and cards come out.
 * Calls take effect in the order made, may be repeated, and take turns with those of other tabs.
 */
export class SeatGuard {
  readonly #options: SeatOptions;
  readonly #pinned: Pinned;
  #closed = false;
  #timer?: ReturnType<typeof setTimeout>;

  private constructor(options: SeatOptions, pinned: Pinned) {
    this.#options = options;
    this.#pinned = pinned;
    this.#poll();
  }

  static async open(options: SeatOptions): Promise<SeatGuard> {
    const { table, escrow = [], publisher, rules, storage } = options;
    checkTable(table);
    if (typeof rules !== "function") throw new RangeError("rules must be the game's rules, as a function");
    if (!storage && !(globalThis.indexedDB && globalThis.navigator?.locks)) {
      throw new RangeError("storage is needed here, since IndexedDB or Web Locks are missing");
    }
    const trust = await parseTrust(options.trust);
    return new SeatGuard(options, {
      trust,
      origin: chooseOrigin(trust, options.origin),
      table,
      escrow,
      hasPublisher: Boolean(publisher),
    });
  }

  /** The next ticket and its spare. Send them to the game server on sitting down, and after each new commit. */
  tickets(): Promise<Ticket[]> {
    return this.#update(async (book) => offer(await book.wallet()));
  }

  /**
   * Checks a hand's feed, and returns the hand as far as it holds. What the house did wrong is in the view's report.
   * It rejects, with VerificationError, only if it has never had a signed commit of that hand.
   */
  follow(terms: Terms, feed: Feed): Promise<SeatView> {
    // As it will be stored, and safe from the caller's later changes.
    const shown = JSON.parse(JSON.stringify(terms)) as Terms;
    return this.#update(async (book) => {
      if (shown.seat !== undefined) checkRange("seat", shown.seat, 0, Math.min(shown.seats, MAX_SEATS) - 1);
      const note = (await book.note(shown.hand)) ?? (await admit(book, this.#pinned, shown, feed.commit));
      if (JSON.stringify(shown) !== JSON.stringify(note.terms)) await checkTerms(note, shown);
      await takeSeat(book, note);
      await takeFeed(note, this.#pinned, feed);
      await checkSeed(book, note);
      await referee(note, this.#options.rules);
      return viewOf(note, book.development);
    }, shown.hand);
  }

  /** The seed to send to the game server, or nothing unless the view has `wantsSeed`. */
  disclose(hand: number): Promise<Hex | undefined> {
    return this.#update(async (book) => {
      const note = await find(book, hand);
      // Since the commit came, another tab may have disclosed this seed for another.
      const ticket = await checkSeed(book, note);
      if (!ticket?.seed || !viewOf(note, book.development).wantsSeed) return undefined;
      ticket.disclosedFor = { id: note.commit.id, hand };
      note.disclosed = { seed: ticket.seed, commit: note.commit.id };
      return ticket.seed;
    }, hand);
  }

  /**
   * Makes the history's line for an action such as "raises to 60". `turn` is how many lines the player had seen:
   * if the history has grown since, or the view lacks `mayAct`, it rejects with VerificationError.
   */
  act(hand: number, action: string, turn?: number): Promise<{ line: string; turn: number }> {
    return this.#update(async (book) => {
      if (!/^[^\r\n]{1,200}$/.test(action) || !isWellFormed(action))
        throw new RangeError("an action is one line of up to 200 characters");
      const note = await find(book, hand);
      const now = note.history.length;
      check(note.keys && viewOf(note, book.development).mayAct, `you cannot act in hand ${hand} now`);
      check(now === (turn ?? now), "the hand has moved on since you chose that action");
      const line = await actionLine(
        note.keys,
        note.commit.id,
        note.hashes[now] as Hex,
        `seat ${note.terms.seat} ${action}`,
      );
      if (!note.actions.some((sent) => sent.line === line)) note.actions.push({ line, turn: now, steps: note.judged });
      return { line, turn: now };
    }, hand);
  }

  view(hand: number): Promise<SeatView | undefined> {
    return this.#update(async (book) => {
      const note = await book.note(hand);
      return note && viewOf(note, book.development);
    });
  }

  /** The player has left the table. Hands played meanwhile do not count as skipped, and open ones are still followed. */
  leave(): Promise<void> {
    return this.#update(async (book) => {
      book.index.seated = false;
      for (const note of await book.notes(({ unfinished }) => unfinished)) note.left = true;
    });
  }

  /** The hands whose close the game server has not passed on. Ask it for their feeds. */
  unfinished(): Promise<number[]> {
    return this.#update((book) => book.index.hands.filter(({ unfinished }) => unfinished).map(({ hand }) => hand));
  }

  /** Looks in the publisher's log for each close that is awaited, and reports those that are ten minutes late. */
  async sweep(): Promise<void> {
    const hands = await this.#update((book) =>
      book.index.hands.filter(({ awaited, unfinished }) => awaited || unfinished),
    );
    for (const { hand, awaited } of hands) {
      // Outside the turn, so that a slow publisher does not hold up play.
      const file = awaited ? await this.#published(hand) : undefined;
      await this.#update(async (book) => {
        const note = await book.note(hand);
        if (!note) return;
        if (file) {
          await takePublished(note, this.#pinned, file);
          await checkSeed(book, note);
          await referee(note, this.#options.rules);
        }
        note.silent = Date.now() - note.heard >= PATIENCE_MS;
      });
    }
  }

  /** In order: every failed hand, the last 20 that are verified, and the last 200 others. */
  reports(): Promise<SeatReport[]> {
    return this.#update(async (book) => (await book.notes(() => true)).map((note) => reportOf(note, book.development)));
  }

  /** Counts every hand ever followed here, and its findings. One warning is lag; many are a pattern. */
  tally(): Promise<Tally> {
    return this.#update((book) => book.tally());
  }

  /** Drops a hand's report and evidence. */
  forget(hand: number): Promise<void> {
    return this.#update((book) => {
      const summary = book.index.hands.find((other) => other.hand === hand);
      if (summary) book.drop(summary);
    });
  }

  /** The address at which the verifier page opens a hand's evidence. */
  link(hand: number): Promise<string> {
    const page = this.#options.verifier ?? this.#options.publisher?.replace(/\/?$/, "/");
    return this.#update(async (book) => {
      if (!page) throw new RangeError("a link needs the verifier's or the publisher's address");
      return verifierLink(page, reportOf(await find(book, hand), book.development).evidence);
    });
  }

  /** The tickets' secrets, encrypted. `secrets` may be kept at the server. `key` stays the same, and is the player's alone. */
  exportSecrets(): Promise<{ secrets: string; key: string }> {
    return this.#update(async (book) => {
      const wallet = await book.wallet();
      const key = (wallet.exportKey ??= randomHex());
      return { secrets: await encrypt(key, this.#label, JSON.stringify(forAnotherDevice(wallet))), key };
    });
  }

  /** Takes another device's secrets. Its cards open with the next feed. */
  importSecrets(secrets: string, key: string): Promise<void> {
    return this.#update(async (book) =>
      merge(await book.wallet(), JSON.parse(await decrypt(key, this.#label, secrets)) as Held[]),
    );
  }

  /** Stops the sweeps. */
  close(): void {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  get #label(): string {
    return `cutcard seat ${this.#pinned.origin} ${this.#pinned.table}`;
  }

  /** Runs one change at a time. Nothing leaves, a seed least of all, until the change is stored. */
  async #update<T>(change: (book: Notebook) => T | Promise<T>, hand?: number): Promise<T> {
    const { player, storage } = this.#options;
    const name = `${this.#label} ${JSON.stringify(player)}`;
    const store = storage ? storeIn(storage) : browserStore;
    const [result, reports] = await inTurn(storage ?? browserStore, () =>
      locked(name, async () => {
        const book = await Notebook.open(store, name, isDevelopment(this.#pinned.origin), hand);
        return [await change(book), await book.save()] as const;
      }),
    );
    for (const report of reports) this.#options.onReport?.(report);
    return result;
  }

  /** A publisher that does not answer is asked again, and shows in the end as a close that was not found. */
  async #published(hand: number): Promise<FaceDownFile | undefined> {
    const { publisher, table } = this.#options;
    if (!publisher) return undefined;
    const url = `${publisher.replace(/\/$/, "")}/hands/${table}/${hand}`;
    const answer = fetch(url, { cache: "no-store", signal: AbortSignal.timeout(FETCH_MS) });
    return answer.then(async (response) => readHandFile(await response.text())).catch(() => undefined);
  }

  #poll(): void {
    const { pollMs = 5000 } = this.#options;
    if (this.#closed || pollMs === 0) return;
    this.#timer = setTimeout(() => void this.sweep().finally(() => this.#poll()), pollMs);
    // In Node, a guard alone does not keep the process alive.
    this.#timer.unref?.();
  }
}

async function find(book: Notebook, hand: number): Promise<Note> {
  const note = await book.note(hand);
  check(note, `the guard has no commit of hand ${hand}: call follow first`);
  return note;
}
