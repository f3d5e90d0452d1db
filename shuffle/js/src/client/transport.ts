import { Agent, request, type IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { isRefusal, isTransient, toError, type Refusal } from "./wire.js";

export interface TransportOptions {
  /** The game socket's path. */
  socket: string;
  /** How long one attempt may take. The default is 10 seconds. */
  timeoutMs?: number;
  /** How long to keep starting new attempts. The default is 30 seconds. */
  retryForMs?: number;
}

const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1000;

export class Transport {
  readonly #agent = new Agent({ keepAlive: true, maxSockets: 64 });
  #closed = false;

  constructor(readonly options: TransportOptions) {}

  get<T extends object>(path: string): Promise<T> {
    return this.repeat(() => this.attempt<T>(path));
  }

  /**
   * Repeats an attempt until it has a definite answer, which is safe because the appliance
   * gives a repeat the same record. `again` asks to repeat one that got a 200.
   */
  async repeat<T extends object>(attempt: () => Promise<T | Refusal>, again: (reply: T) => boolean = () => false): Promise<T> {
    const deadline = performance.now() + (this.options.retryForMs ?? 30_000);
    for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      const reply = await attempt();
      const last = this.#closed || performance.now() + pause > deadline;
      if (!isRefusal(reply)) {
        if (last || !again(reply)) return reply;
      } else if (last || !isTransient(reply)) {
        throw toError(reply);
      }
      await sleep(pause);
    }
  }

  /** One GET, or with a body one POST. No whole answer counts as `unavailable`. */
  async attempt<T extends object>(path: string, body?: string): Promise<T | Refusal> {
    try {
      return (await this.#exchange(path, body)) as T | Refusal;
    } catch (error) {
      return { error: { code: "unavailable", message: `no answer from ${this.options.socket}: ${(error as Error).message}` } };
    }
  }

  close(): void {
    this.#closed = true;
    this.#agent.destroy();
  }

  async #exchange(path: string, body?: string): Promise<object> {
    if (this.#closed) throw new Error("the client is closed");
    const { socket: socketPath, timeoutMs = 10_000 } = this.options;
    const options = { socketPath, path, method: body ? "POST" : "GET", agent: this.#agent, signal: AbortSignal.timeout(timeoutMs) };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(options, resolve).on("error", reject).end(body);
    });
    // JSON.parse's own error would quote the reply, and so perhaps a deck.
    const reply = await json(response).catch(() => undefined);
    if (typeof reply !== "object" || reply === null || (response.statusCode !== 200 && !isRefusal(reply))) {
      throw new Error(`the reply (status ${response.statusCode}) is cut short or is not Cutcard's`);
    }
    return reply;
  }
}
