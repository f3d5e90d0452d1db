// A Node client for the game socket.

import { isWellFormed } from "../bytes.js";
import { check, checkRange, VerificationError } from "../errors.js";
import type { HandFile } from "../handfile.js";
import { checkTable } from "../record.js";
import { seedBytes } from "../shuffle.js";
import { parseTrust } from "../trust.js";
import { checkHand } from "../verify.js";
import { Batcher, byteCount, MAX_BATCH_OPS, MAX_OPS_BYTES, type BatchReply } from "./batcher.js";
import { Checker } from "./checker.js";
import { Transport, type TransportOptions } from "./transport.js";
import { ApplianceError, isRefusal, isTransient, toError } from "./wire.js";
import type { CommitParams, CommitReply, DealParams, DealReply, Op, Replies, RevealParams, RevealReply, TableState } from "./wire.js";

export { ApplianceError };
export type { CommitParams, CommitReply, DealParams, DealReply, Op, RevealParams, RevealReply, TableState };
export type { ErrorCode } from "./wire.js";

export interface ClientOptions extends TransportOptions {
  /** The trust file's text. Every receipt is checked against it. */
  trust: string;
}

/** Each op's reply or error, in order. */
export type Results<Ops extends readonly Op[]> = { -readonly [I in keyof Ops]: Replies[Ops[I]["op"]] | Error };

const MAX_OP_BYTES = 128 * 1024;

/**
 * Steps taken together share a request. Calls are retried, and reject with ApplianceError if refused or
 * never answered, with VerificationError if a reply does not verify, and with RangeError if not sent.
 */
export class Client {
  readonly #transport: Transport;
  readonly #batcher: Batcher;
  readonly #checker: Checker;

  private constructor(transport: Transport, checker: Checker) {
    this.#transport = transport;
    this.#batcher = new Batcher(transport);
    this.#checker = checker;
  }

  /** Reads the trust file. It connects at the first call. */
  static async open({ trust, ...options }: ClientOptions): Promise<Client> {
    // Without a path, Node would connect to port 80 instead.
    if (!options.socket) throw new RangeError("socket must be the game socket's path");
    return new Client(new Transport(options), new Checker(await parseTrust(trust)));
  }

  commit(table: string, hand: number, params: CommitParams = {}): Promise<CommitReply> {
    return this.#step({ ...params, op: "commit", table, hand });
  }

  deal(table: string, hand: number, params: DealParams = {}): Promise<DealReply> {
    return this.#step({ ...params, op: "deal", table, hand });
  }

  reveal(table: string, hand: number, params: RevealParams = {}): Promise<RevealReply> {
    return this.#step({ ...params, op: "reveal", table, hand });
  }

  /** Takes up to 1,024 steps, in order, in one round trip. Each succeeds or fails alone. */
  async batch<const Ops extends readonly Op[]>(ops: Ops): Promise<Results<Ops>> {
    checkRange("the number of ops", ops.length, 0, MAX_BATCH_OPS);
    const encoded = ops.map(encode);
    const replies = (await this.#send(encoded.filter((op) => typeof op === "string"))).values();

    // Tables are checked side by side, and each table's steps in order.
    const latest = new Map<string, Promise<object>>();
    const results = encoded.map(async (sent) => {
      if (sent instanceof Error) return sent;
      const op = JSON.parse(sent) as Op;
      const reply = replies.next().value as object;
      const result = Promise.resolve(latest.get(op.table)).then(() => this.#result(op, reply));
      latest.set(op.table, result);
      return result;
    });
    return (await Promise.all(results)) as Results<Ops>;
  }

  /** Reads a hand's deal again, as after a restart. */
  async dealt(table: string, hand: number): Promise<DealReply> {
    const reply = await this.#transport.get<DealReply>(`${handPath(table, hand)}/deal`);
    await this.#checker.deal({ table, hand }, reply);
    return reply;
  }

  /** A hand's receipts so far. */
  async handFile(table: string, hand: number): Promise<HandFile> {
    const file = await this.#transport.get<HandFile>(handPath(table, hand));
    const checked = (await checkHand(file, this.#checker.trust)).hand;
    check(checked.table === table && checked.hand === hand, "the reply is for another hand");
    return file;
  }

  /** Where a table stands. One that has never been played stands before hand 1. */
  async table(table: string): Promise<TableState> {
    try {
      return await this.#transport.get<TableState>(tablePath(table));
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

  async #step<O extends Op>(op: O): Promise<Replies[O["op"]]> {
    const [result] = await this.batch([op]);
    if (result instanceof Error) throw result;
    return result;
  }

  async #send(ops: string[]): Promise<object[]> {
    if (ops.length === 0) return [];
    if (byteCount(ops) > MAX_OPS_BYTES) throw new RangeError("the batch is over 4 MiB: send fewer ops at a time");
    // Once any step is through, return: a paused appliance must not hold up the hand in play.
    const again = ({ results }: BatchReply): boolean => results.every(isRefusal) && results.some(isTransient);
    return (await this.#transport.repeat(() => this.#batcher.attempt(ops), again)).results;
  }

  async #result(op: Op, reply: object): Promise<object> {
    if (isRefusal(reply)) return toError(reply);
    try {
      await this.#checker.check(op, reply);
      return reply;
    } catch (error) {
      if (error instanceof VerificationError) return error;
      throw error;
    }
  }
}

function tablePath(table: string): string {
  checkTable(table);
  return `/v1/tables/${table}`;
}

function handPath(table: string, hand: number): string {
  checkRange("hand", hand, 1, Number.MAX_SAFE_INTEGER);
  return `${tablePath(table)}/hands/${hand}`;
}

/** An op that cannot be sent, such as one with a player's bad seed, must not fail the others in its request. */
function encode(op: Op): string | Error {
  try {
    handPath(op.table, op.hand);
    if (op.op === "deal") for (const { seed } of op.seats ?? []) if (seed !== undefined && seed !== null) seedBytes(seed);
    const text = JSON.stringify(op, (name, value: unknown) => {
      if (!isWellFormed(name) || (typeof value === "string" && !isWellFormed(value))) throw new RangeError("the step has an unpaired surrogate");
      return value;
    });
    return Buffer.byteLength(text) > MAX_OP_BYTES ? new RangeError("the step is over 128 KiB") : text;
  } catch (error) {
    return error as Error;
  }
}
