import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** Texts by key, as in a Map. A text is durable, and whole, by the time `set` returns. */
export interface Store {
  get(key: string): string | undefined;
  set(key: string, text: string): unknown;
}

export function load<Value>(store: Store, key: string): Value | undefined {
  const text = store.get(key);
  try {
    return text === undefined ? undefined : (JSON.parse(text) as Value);
  } catch {
    throw new Error(`what is stored under ${key} is damaged`);
  }
}

/** One file a key, for one process at a time. A real room would use its database. */
export class FolderStore implements Store {
  constructor(private readonly folder: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  get(key: string): string | undefined {
    try {
      return readFileSync(this.#path(key), "utf8");
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw error;
    }
  }

  set(key: string, text: string): void {
    const path = this.#path(key);
    writeFileSync(`${path}.new`, text);
    sync(`${path}.new`);
    renameSync(`${path}.new`, path);
    sync(dirname(path));
  }

  delete(key: string): void {
    rmSync(this.#path(key), { force: true });
  }

  #path(key: string): string {
    return join(this.folder, `${encodeURIComponent(key)}.json`);
  }
}

function sync(path: string): void {
  const file = openSync(path, "r");
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}
