import { isWellFormed, plainHex, randomHex, utf8, type Hex } from "../bytes.js";
import { cardId, DEFAULT_GAME, MAX_SEATS, type Game } from "../cards.js";
import { DamagedError } from "../damage.js";
import { check, checkRange, VerificationError } from "../errors.js";
import { run } from "../facedown/deck.js";
import { checkReceipts, type Hand } from "../hand.js";
import type { Receipt } from "../receipt.js";
import { checkTable, type Commit } from "../record.js";
import { MAX_SEED_BYTES, seatHash } from "../shuffle.js";
import { chooseOrigin, isDevelopment, parseTrust, type Trust } from "../trust.js";
import { inTurn, locked } from "../turns.js";
import { copy, fail, readNotebook, report, type Note, type Notebook, type Report } from "./notes.js";
import { awaitPublished, checkWait, type Wait } from "./published.js";
import { inHole, noteShown, onBoard, type Locate, type Shown } from "./shown.js";

/** `localStorage` fits, and so does a store that returns promises. */
export interface GuardStorage {
  /** Gives what was set, or null or undefined. */
  getItem(key: string): unknown;
  setItem(key: string, value: string): unknown;
}

export interface GuardOptions {
  /** The trust file's text, shipped with the client. */
  trust: string;
  /** The table's log. Needed only if the trust file names several. */
  origin?: string;
  table: string;
  /** The game that the player sat down to. The default is hold'em with a standard deck. */
  game?: Partial<Game>;
  /** What each commit's `context` must be, such as the hash of the house rules. */
  context?: Hex;
  /** Without it, a reload forgets every seed and all evidence. */
  storage?: GuardStorage;
  wait?: Wait;
  /** Called when a hand's status or findings change. */
  onReport?: (report: Report) => void;
}

/** What one hand's commit must say, where that is not what the guard was opened with. */
export type HandTerms = Pick<GuardOptions, "game" | "context">;

const RANDOM_BYTES = 32;
const MAX_PHRASE_BYTES = MAX_SEED_BYTES - 2 * RANDOM_BYTES - " ".length;
const VERIFIED_KEPT = 20;

/**
 * Checks every hand of one table on a player's behalf. For each hand call `seed` (or `watch`), `deal`,
 * the `saw` methods, `finished` and `reveal`. Calls take effect in the order made, and may be repeated.
 */
export class Guard {
  readonly #options: GuardOptions;
  readonly #trust: Trust;
  readonly #origin: string;
  #stored?: string;

  private constructor(options: GuardOptions, trust: Trust, origin: string) {
    this.#options = options;
    this.#trust = trust;
    this.#origin = origin;
  }

  static async open(options: GuardOptions): Promise<Guard> {
    const trust = await parseTrust(options.trust);
    const origin = chooseOrigin(trust, options.origin);
    checkTable(options.table);
    if (options.wait) checkWait(options.wait, trust);
    return new Guard(options, trust, origin);
  }

  /**
   * Verifies a commitment, notes the player's seat, and only then makes the seed to send to the game server.
   * The same commitment and seat always get the same seed: given two, the house could choose between them.
   */
  async seed(
    receipt: Receipt,
    options: HandTerms & { seat: number; phrase?: string },
  ): Promise<{ hand: number; seed: string }> {
    const { seat, phrase = "" } = options;
    checkRange("seat", seat, 0, MAX_SEATS - 1);
    if (!isWellFormed(phrase) || utf8(phrase).length > MAX_PHRASE_BYTES) {
      throw new RangeError(`the phrase must be at most ${MAX_PHRASE_BYTES} bytes of UTF-8`);
    }
    const { commit, seed } = await this.#update(async (book) => {
      const note = await this.#admit(book, receipt, options);
      note.seat ??= seat;
      if (note.seat !== seat)
        throw fail(note, "conflict", `Your seat for this hand changed from ${note.seat} to ${seat}.`);
      return note;
    });
    const { wait } = this.#options;
    // Outside the queue: the hand before this one is still being played.
    const published =
      wait && !seed ? await awaitPublished(wait, this.#trust, this.#origin, commit, receipt.record) : undefined;

    return this.#update(async (book) => {
      const note = find(book, commit.hand);
      if (published) {
        check((await this.#admit(book, published.commit)) === note, "the publisher served another hand");
        Object.assign(note.file, published);
      }
      if (!note.seed) {
        check(
          note.failures.length === 0 && !note.file.deal && !note.file.reveal,
          `hand ${commit.hand} can no longer take a seed`,
        );
        note.seed = phrase ? `${randomHex()} ${phrase}` : randomHex();
      }
      return { hand: commit.hand, seed: note.seed };
    });
  }

  /** Follows a hand without giving a seed, as after joining a shoe late. Returns its number. */
  watch(receipt: Receipt, terms?: HandTerms): Promise<number> {
    return this.#update(async (book) => (await this.#admit(book, receipt, terms)).commit.hand);
  }

  /** Confirms that the deal has the player's seed at their seat, or no seed there. If it rejects, do not bet. */
  deal(hand: number, receipt: Receipt): Promise<void> {
    return this.#update(async (book) => {
      const note = find(book, hand);
      const { deal } = await this.#add(note, "deal", receipt);
      expectReveals(book, hand - 1);
      if (note.seed) noteSeat(book, note, deal?.seats ?? [], await seatHash(note.commit.seedHash, note.seed));
      check(note.failures.length === 0, `hand ${hand} has already failed a check`);
    });
  }

  /** Notes cards shown from `position` on, in dealing order. Count positions in the client; never take them from the server. */
  saw(hand: number, position: number, cards: Shown): Promise<void> {
    return this.#saw(hand, cards, () => run(position, cards.length));
  }

  /** Notes the cards that a poker seat was dealt: by default the player's own. */
  sawHole(hand: number, cards: Shown, seat?: number): Promise<void> {
    return this.#saw(hand, cards, inHole(seat));
  }

  /** Notes a poker board so far, from the first card of the flop. If it is run again, give each board in turn. */
  sawBoard(hand: number, cards: Shown): Promise<void> {
    return this.#saw(hand, cards, onBoard);
  }

  /** Notes that the player saw the hand played to its end. The log's `played` is only the house's claim. */
  finished(hand: number): Promise<void> {
    return this.#update((book) => {
      find(book, hand).finished = true;
    });
  }

  /** Verifies the whole hand, and compares the cards shown with the cards dealt. */
  reveal(hand: number, receipt: Receipt): Promise<Report> {
    return this.#update(async (book) => {
      const note = find(book, hand);
      try {
        await this.#add(note, "reveal", receipt);
        expectReveals(book, hand - 1);
      } catch (error) {
        if (!(error instanceof VerificationError)) throw error;
      }
      return this.#report(note);
    });
  }

  /** The player has left the table: open hands are reported, and those played meanwhile do not count as skipped. */
  leave(): Promise<void> {
    return this.#update((book) => {
      expectReveals(book, book.latest);
      book.seated = false;
    });
  }

  /** The latest verified hands and all the others, in order. */
  reports(): Promise<Report[]> {
    return this.#update((book) => book.notes.map((note) => this.#report(note)));
  }

  /** Drops a hand's report and evidence. That hand can get no seed again. */
  forget(hand: number): Promise<void> {
    return this.#update((book) => {
      book.notes = book.notes.filter(({ commit }) => commit.hand !== hand);
    });
  }

  #report(note: Note): Report {
    return report(note, isDevelopment(this.#origin));
  }

  /** Runs one change at a time. Its notes are stored before its result leaves, even if it fails. */
  #update<T>(change: (book: Notebook) => T | Promise<T>): Promise<T> {
    const { storage, table, onReport } = this.#options;
    const key = `cutcard guard ${this.#origin} ${table}`;
    const summary = ({ status, findings }: Report): string => JSON.stringify([status, findings]);
    const turn = async (): Promise<T> => {
      // Read each time, since another tab may share the storage.
      const book = readNotebook(storage ? await storage.getItem(key) : this.#stored);
      const before = new Map(book.notes.map((note) => [note.commit.hand, summary(this.#report(note))]));
      try {
        return await change(book);
      } finally {
        const reports = book.notes.map((note) => this.#report(note));
        const old = reports.filter(({ status }) => status === "verified").slice(0, -VERIFIED_KEPT);
        book.notes = book.notes.filter(({ commit }) => !old.some(({ hand }) => hand === commit.hand));
        this.#stored = JSON.stringify(book);
        await storage?.setItem(key, this.#stored);
        for (const now of reports) if (summary(now) !== before.get(now.hand)) onReport?.(now);
      }
    };
    return storage ? inTurn(storage, () => locked(key, turn)) : inTurn(this, turn);
  }

  /** Verifies a commit, and returns its note: a new one only for a hand later than any before. */
  async #admit(book: Notebook, receipt: Receipt, terms: HandTerms = {}): Promise<Note> {
    const { commit } = (await checkReceipts({ commit: receipt }, this.#trust, this.#origin)).hand;
    check(commit.table === this.#options.table, `the commitment is for table ${commit.table}`);
    const known = book.notes.find((note) => note.commit.hand === commit.hand);
    if (known && known.file.commit.record !== receipt.record) {
      throw fail(known, "conflict", "The house signed two commitments for this hand.", receipt);
    }
    // A hand that was admitted on terms of its own is not held to the table's when it comes again.
    const { game, context }: HandTerms = known ? { game: commit } : this.#options;
    checkTerms(commit, { game: terms.game ?? game, context: terms.context ?? context });
    if (known) return known;

    check(
      commit.hand > book.latest,
      `hand ${commit.hand} is older than hand ${book.latest}: give the guard commitments in order`,
    );
    const broken = book.notes.find((note) => !follows(commit, note.commit));
    if (broken)
      throw fail(broken, "conflict", `The commitment for hand ${commit.hand} does not follow from this one.`, receipt);

    const skipped = book.seated ? commit.hand - book.latest - 1 : 0;
    const note: Note = { commit, file: { commit: copy(receipt) }, skipped, failures: [], shown: {}, refused: [] };
    book.notes.push(note);
    book.latest = commit.hand;
    book.seated = true;
    expectReveals(book, commit.hand - 2);
    return note;
  }

  async #add(note: Note, step: "deal" | "reveal", receipt: Receipt): Promise<Hand> {
    const file = { ...note.file, [step]: copy(receipt) };
    const { hand } = await checkReceipts(file, this.#trust).catch((error: unknown) => {
      if (!(error instanceof VerificationError) || error instanceof DamagedError) throw error;
      throw fail(note, "bad-receipt", `The ${step} does not verify: ${error.message}.`, receipt);
    });
    const earlier = note.file[step];
    if (earlier && earlier.record !== receipt.record)
      throw fail(note, "conflict", `The house signed two ${step}s for this hand.`, receipt);
    const { deal, reveal, cards } = hand;
    Object.assign(note, {
      file,
      seats: deal?.seats.length,
      outcome: reveal?.outcome,
      voidReason: reveal?.voidReason,
      cards: cards?.map(cardId),
    });
    return hand;
  }

  #saw(hand: number, cards: Shown, locate: Locate): Promise<void> {
    return this.#update((book) => noteShown(find(book, hand), cards, locate));
  }
}

function checkTerms(commit: Commit, { game, context }: HandTerms): void {
  const { deck, decks, layout } = { ...DEFAULT_GAME, ...game };
  check(
    commit.deck === deck && commit.decks === decks && commit.layout === layout,
    "the commitment is for another game",
  );
  check(
    context === undefined || commit.context === plainHex(context),
    "the commitment does not pin the expected context",
  );
}

const follows = (later: Commit, earlier: Commit): boolean =>
  later.seedHash !== earlier.seedHash && (later.hand !== earlier.hand + 1 || later.prevHash === earlier.seedHash);

/** A seat without a seed is how a late one is dealt, so it is counted. Any other change is the house's doing. */
function noteSeat(book: Notebook, note: Note, seats: (Hex | null)[], hash: Hex): void {
  const logged = seats[note.seat as number];
  if (logged === hash) return;
  if (logged !== null || seats.includes(hash))
    throw fail(note, "seed-missing", `Your seed is not in the deal at seat ${note.seat}.`);
  note.lateSeeds ??= book.lateSeeds = (book.lateSeeds ?? 0) + 1;
}

function find(book: Notebook, hand: number): Note {
  const note = book.notes.find(({ commit }) => commit.hand === hand);
  check(note, `the guard has no commitment for hand ${hand}: call seed or watch first`);
  return note;
}

function expectReveals(book: Notebook, upTo: number): void {
  for (const note of book.notes) if (note.commit.hand <= upTo) note.overdue = true;
}
