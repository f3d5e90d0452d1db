import { Refusal } from "./refusal.js";

/** Rejects with Refusal if the server said no. After any other error the request may or may not have been taken. */
export type Send = (request: object, signal: AbortSignal) => Promise<unknown>;

/** Longer than the server holds a request that waits for news. */
const TIMEOUT_MS = 30_000;

/** The other end of `serve`. The token is the player's own, so that a lost reply cannot lose them their seat. */
export function connect(site: string, token: string): Send {
  return async (request, stopped) => {
    const attempt = new AbortController();
    const abort = (): void => attempt.abort();
    const timer = setTimeout(abort, TIMEOUT_MS);
    stopped.addEventListener("abort", abort);
    try {
      const response = await fetch(new URL("play", site), {
        method: "POST",
        headers: { Authorization: `Bearer ${token}` },
        body: JSON.stringify(request),
        signal: attempt.signal,
      });
      if (response.ok) return (await response.json()) as unknown;
      const message = await response.text();
      throw response.status === 400 || response.status === 413 ? new Refusal(message) : new Error(message);
    } finally {
      clearTimeout(timer);
      stopped.removeEventListener("abort", abort);
    }
  };
}
