// A Node client for the game socket.

import type { HandFile } from "../handfile.js";
import type { Receipt } from "../receipt.js";
import { checkTable } from "../record.js";
import { parseTrust, type Trust } from "../trust.js";
import { Checker } from "./checker.js";
import { FaceDownClient } from "./facedown.js";
import { handPath, Steps } from "./steps.js";
import { Transport, type TransportOptions } from "./transport.js";
import { ApplianceError } from "./wire.js";
import type {
  CommitParams,
  CommitReply,
  DealParams,
  DealReply,
  Op,
  Replies,
  RevealParams,
  RevealReply,
  TableState,
} from "./wire.js";
import { awaitWitnessed } from "./witnessed.js";

export { ApplianceError };
export type { CommitParams, CommitReply, DealParams, DealReply, Op, RevealParams, RevealReply, TableState };
export { seedMatches } from "../facedown/deck.js";
export { feedFor, type FaceDownClient } from "./facedown.js";
export type { CloseReply, DrawReply, FaceDownCommitReply, FaceDownDealReply, FaceDownOp } from "./facedown-wire.js";
export type { ErrorCode } from "./wire.js";

export interface ClientOptions extends TransportOptions {
  /** The trust file's text. Every receipt is checked against it. */
  trust: string;
}

/** Each op's reply or error, in order. */
export type Results<Ops extends readonly Op[]> = { -readonly [I in keyof Ops]: Replies[Ops[I]["op"]] | Error };

/**
 * Steps taken together share a request. Calls are retried, and reject with ApplianceError if refused or
 * never answered, with VerificationError if a reply does not verify, and with RangeError if not sent.
 */
export class Client {
  /** The steps of face-down hands. */
  readonly faceDown: FaceDownClient;
  readonly #transport: Transport;
  readonly #checker: Checker;
  readonly #steps: Steps<Op>;

  private constructor(transport: Transport, trust: Trust) {
    this.faceDown = new FaceDownClient(transport, trust);
    this.#transport = transport;
    this.#checker = new Checker(transport, trust);
    this.#steps = new Steps(transport, this.#checker);
  }

  /** Reads the trust file. It connects at the first call. */
  static async open({ trust, ...options }: ClientOptions): Promise<Client> {
    // Without a path, Node would connect to port 80 instead.
    if (!options.socket) throw new RangeError("socket must be the game socket's path");
    return new Client(new Transport(options), await parseTrust(trust));
  }

  commit(table: string, hand: number, params: CommitParams = {}): Promise<CommitReply> {
    return this.#steps.one({ ...params, op: "commit", table, hand });
  }

  deal(table: string, hand: number, params: DealParams = {}): Promise<DealReply> {
    return this.#steps.one({ ...params, op: "deal", table, hand });
  }

  reveal(table: string, hand: number, params: RevealParams = {}): Promise<RevealReply> {
    return this.#steps.one({ ...params, op: "reveal", table, hand });
  }

  /** Takes up to 1,024 steps, in order, in one round trip. Each succeeds or fails alone. */
  async batch<const Ops extends readonly Op[]>(ops: Ops): Promise<Results<Ops>> {
    return (await this.#steps.batch(ops)) as Results<Ops>;
  }

  /**
   * Waits until the publisher, at the address of its `listen_internal`, proves up to 1,024 receipts of either version
   * under a checkpoint that meets the trust file's quorum. It returns them with those proofs.
   */
  awaitWitnessed(publisher: string, receipts: readonly Receipt[], { timeoutMs = 60_000 } = {}): Promise<Receipt[]> {
    return awaitWitnessed(this.#checker.trust, publisher, receipts, timeoutMs);
  }

  /** Reads a hand's deal again, as after a restart. */
  async dealt(table: string, hand: number): Promise<DealReply> {
    const reply = await this.#transport.get<DealReply>(`${handPath(1, { table, hand })}/deal`);
    await this.#checker.deal({ table, hand }, reply);
    return reply;
  }

  /** A hand's receipts so far. */
  async handFile(table: string, hand: number): Promise<HandFile> {
    return (await this.#checker.read({ table, hand })).file;
  }

  /** Where a table stands. One that has never been played stands before hand 1. */
  async table(table: string): Promise<TableState> {
    checkTable(table);
    try {
      return await this.#transport.get<TableState>(`/v1/tables/${table}`);
    } catch (error) {
      if (error instanceof ApplianceError && error.code === "not_found") return { table, next_hand: 1, open: [] };
      throw error;
    }
  }

  /** Every table, or with `open` those that have open hands. */
  async *tables({ open = false, pageSize = 100 } = {}): AsyncGenerator<TableState> {
    const query = new URLSearchParams({ limit: String(pageSize), ...(open && { open: "true" }) });
    for (;;) {
      const page = await this.#transport.get<{ tables: TableState[]; next?: string }>(`/v1/tables?${query.toString()}`);
      yield* page.tables;
      if (!page.next) return;
      query.set("after", page.next);
    }
  }

  /** The key that the appliance claims. It is no substitute for a trust file. */
  key(): Promise<{ origin: string; vkey: string }> {
    return this.#transport.get("/v1/key");
  }

  /** Drops the connections. Calls under way reject with `unavailable`. */
  close(): void {
    this.#transport.close();
  }
}
