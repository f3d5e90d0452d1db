// Which trust file the page uses. It never comes from a hand file.
import { readLimit, readTrust, type TrustFile } from "./engine";
import { fetchFile, messageOf, metaNamed, offline } from "./net";

/** A trust file, and the day on which this browser took it. */
export interface Held {
  file: TrustFile;
  since: string;
}

/** What the offline copy carries. */
export interface Saved {
  text: string;
  since: string;
  from: string;
}

type Slot = "pinned" | "accepted";

export const today = (): string => new Date().toISOString().slice(0, 10);

function parsed(text: string, since: string): Held | undefined {
  const file = readTrust(new TextEncoder().encode(text));
  return "verdict" in file ? undefined : { file, since };
}

// One host may serve several logs, each in a folder of its own.
const storageKey = (slot: Slot): string => `cutcard/v1 ${slot} ${new URL(".", location.href).pathname}`;

/** Returns the site's trust file, or why there is none. */
async function askSite(): Promise<TrustFile | string> {
  try {
    const bytes = await fetchFile("trust", readLimit());
    const file = bytes && readTrust(bytes);
    return file && !("verdict" in file) ? file : (file?.problem ?? "the site has none");
  } catch (error) {
    return messageOf(error);
  }
}

export class Keyring {
  /** The player's own choice, which outranks the rest. */
  pinned?: Held;
  /** What the site offered first, or the player accepted since; offline, what was saved. */
  accepted?: Held;
  /** What the site offers now. */
  offered?: TrustFile;
  offerProblem?: string;
  savedFrom?: string;
  /** Offline there is no storage: a browser may share it among all local files. */
  remembers = !offline;
  /** These run whenever the key in use or the site's offer changes. */
  readonly watchers: (() => void)[] = [];

  get inUse(): TrustFile | undefined {
    return (this.pinned ?? this.accepted)?.file;
  }

  /** The site's trust file, when it disagrees. A pin may name more logs, and witnesses of its own. */
  get rival(): TrustFile | undefined {
    const { offered, pinned, accepted } = this;
    const agrees = pinned ? offered?.logs.every((key) => pinned.file.logs.includes(key)) : offered?.text === accepted?.file.text;
    return agrees ? undefined : offered;
  }

  async open(): Promise<void> {
    const meta = metaNamed("saved");
    if (meta) {
      const saved = JSON.parse(decodeURIComponent(meta.content)) as Saved;
      this.accepted = parsed(saved.text, saved.since);
      this.savedFrom = saved.from;
      return;
    }
    const recall = (): void => {
      this.change(() => {
        this.pinned = this.recall("pinned");
        this.accepted = this.recall("accepted") ?? this.accepted;
      });
    };
    recall();
    addEventListener("storage", recall); // another tab has pinned or accepted a key
    await this.refresh();
  }

  /** Asks the site again, since its key can change while the page is open. */
  async refresh(): Promise<void> {
    if (offline) return;
    const offer = await askSite();
    this.change(() => {
      this.offerProblem = typeof offer === "string" ? offer : undefined;
      if (typeof offer !== "string") this.offered = offer;
    });
    if (this.offered && !this.accepted) this.hold("accepted", this.offered);
  }

  hold(slot: Slot, file: TrustFile | undefined): void {
    const held = file && { file, since: today() };
    this.withStorage((storage) => {
      if (held) storage.setItem(storageKey(slot), JSON.stringify({ text: held.file.text, since: held.since }));
      else storage.removeItem(storageKey(slot));
    });
    this.change(() => (this[slot] = held));
  }

  private change(apply: () => void): void {
    const state = (): string => JSON.stringify([this.pinned, this.accepted, this.offered, this.offerProblem]);
    const before = state();
    apply();
    if (state() !== before) for (const watcher of this.watchers) watcher();
  }

  private recall(slot: Slot): Held | undefined {
    return this.withStorage((storage) => {
      const stored = JSON.parse(storage.getItem(storageKey(slot)) ?? "null") as Omit<Saved, "from"> | null;
      return stored ? parsed(stored.text, stored.since) : undefined;
    });
  }

  private withStorage<Result>(use: (storage: Storage) => Result): Result | undefined {
    try {
      return offline ? undefined : use(localStorage);
    } catch {
      this.remembers = false; // the player is told
      return undefined;
    }
  }
}
