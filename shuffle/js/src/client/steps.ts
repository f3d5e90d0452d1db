// Sends one version's steps, and checks what comes back.

import { isHex, isWellFormed, plainHex } from "../bytes.js";
import { checkRange, VerificationError } from "../errors.js";
import { checkTable } from "../record.js";
import { Batcher, byteCount, MAX_BATCH_OPS, MAX_OPS_BYTES, type BatchReply } from "./batcher.js";
import type { Transport } from "./transport.js";
import { ApplianceError, isRefusal, isTransient, toError, type HandId } from "./wire.js";

/** What differs between the versions. */
export interface Protocol<Op> {
  version: 1 | 2;
  /** The names of the members that hold hex. */
  hexMembers: string[];
  /** Throws RangeError for an op that would have the appliance refuse the whole request. */
  screen(op: Op): void;
  /** Throws VerificationError for a false reply, or ApplianceError if it cannot get what it needs to tell. */
  check(op: Op, reply: object): Promise<void>;
}

const MAX_OP_BYTES = 128 * 1024;

export class Steps<Op extends HandId> {
  readonly #batcher: Batcher;

  constructor(
    readonly transport: Transport,
    readonly protocol: Protocol<Op>,
  ) {
    this.#batcher = new Batcher(transport, `/v${protocol.version}/batch`);
  }

  async one<Reply>(op: Op): Promise<Reply> {
    const [result] = await this.batch([op]);
    if (result instanceof Error) throw result;
    return result as Reply;
  }

  /** Each op's reply or error, in order. */
  async batch(ops: readonly Op[]): Promise<object[]> {
    checkRange("the number of ops", ops.length, 0, MAX_BATCH_OPS);
    const encoded = ops.map((op) => this.#encode(op));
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
    return Promise.all(results);
  }

  async #send(ops: string[]): Promise<object[]> {
    if (ops.length === 0) return [];
    if (byteCount(ops) > MAX_OPS_BYTES) throw new RangeError("the batch is over 4 MiB: send fewer ops at a time");
    // Once any step is through, return: a paused appliance must not hold up the hand in play.
    const again = ({ results }: BatchReply): boolean => results.every(isRefusal) && results.some(isTransient);
    return (await this.transport.repeat(() => this.#batcher.attempt(ops), again)).results;
  }

  async #result(op: Op, reply: object): Promise<object> {
    if (isRefusal(reply)) return toError(reply);
    try {
      await this.protocol.check(op, reply);
      return reply;
    } catch (error) {
      if (error instanceof VerificationError || error instanceof ApplianceError) return error;
      throw error;
    }
  }

  /** An op that cannot be sent, such as one with a player's bad seed, must not fail the others in its request. */
  #encode(op: Op): string | Error {
    try {
      handPath(this.protocol.version, op);
      this.protocol.screen(op);
      const text = JSON.stringify(op, (name, value: unknown) => {
        if (!isWellFormed(name) || (typeof value === "string" && !isWellFormed(value)))
          throw new RangeError("the step has an unpaired surrogate");
        return this.protocol.hexMembers.includes(name) && isHex(value) ? plainHex(value) : value;
      });
      return Buffer.byteLength(text) > MAX_OP_BYTES ? new RangeError("the step is over 128 KiB") : text;
    } catch (error) {
      return error as Error;
    }
  }
}

export function handPath(version: 1 | 2, { table, hand }: HandId): string {
  checkTable(table);
  checkRange("hand", hand, 1, Number.MAX_SAFE_INTEGER);
  return `/v${version}/tables/${table}/hands/${hand}`;
}

export const handKey = ({ table, hand }: HandId): string => `${table} ${hand}`;

// Hands that another process closes would otherwise be remembered for ever.
const MAX_OPEN_HANDS = 65_536;

/** What a checker knows of the hands in play. What it forgets, it reads from the appliance again. */
export class OpenHands<Known> extends Map<string, Known> {
  override set(key: string, known: Known): this {
    if (this.size >= MAX_OPEN_HANDS) this.delete(this.keys().next().value as string);
    return super.set(key, known);
  }
}
