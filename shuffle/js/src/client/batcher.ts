import { check } from "../errors.js";
import type { Transport } from "./transport.js";
import { isRefusal, type Refusal } from "./wire.js";

export const MAX_BATCH_OPS = 1024;
export const MAX_OPS_BYTES = 4 * 1024 * 1024 - '{"ops":[]}'.length;

export interface BatchReply {
  results: object[];
}

interface Batch {
  ops: string[];
  bytes: number;
  reply: Promise<BatchReply | Refusal>;
}

export const byteCount = (ops: string[]): number =>
  ops.reduce((sum, op) => sum + Buffer.byteLength(op) + ",".length, 0);

/** Merges the calls of one turn of the event loop. One call's ops stay together and in order. */
export class Batcher {
  #filling?: Batch;

  constructor(
    readonly transport: Transport,
    readonly path: string,
  ) {}

  /** Makes one attempt at ops that are already JSON. */
  async attempt(ops: string[]): Promise<BatchReply | Refusal> {
    const bytes = byteCount(ops);
    let batch = this.#filling;
    if (!batch || batch.ops.length + ops.length > MAX_BATCH_OPS || batch.bytes + bytes > MAX_OPS_BYTES)
      batch = this.#filling = this.#start();
    const end = batch.ops.push(...ops);
    batch.bytes += bytes;
    const reply = await batch.reply;
    if (isRefusal(reply)) return reply;
    check(reply.results.length === batch.ops.length, "the batch's reply does not have one result for each op");
    return { results: reply.results.slice(end - ops.length, end) };
  }

  #start(): Batch {
    const ops: string[] = [];
    const reply = new Promise((resolve) => setImmediate(resolve)).then(() => {
      if (this.#filling?.ops === ops) this.#filling = undefined;
      return this.transport.attempt<BatchReply>(this.path, `{"ops":[${ops.join()}]}`);
    });
    return { ops, bytes: 0, reply };
  }
}
