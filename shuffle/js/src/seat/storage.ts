/** A `Map` fits, and so does a store that returns promises. A value must be safely stored by the time `set` is done. */
export interface SeatStorage {
  get(key: string): string | null | undefined | Promise<string | null | undefined>;
  set(key: string, value: string): unknown;
  delete(key: string): unknown;
}

/** A key without a text is deleted. */
export type Change = [key: string, text?: string];

/** A storage that takes several keys at once, since a trip to IndexedDB costs more than checking a step. */
export interface Store {
  read(keys: string[]): Promise<(string | null | undefined)[]>;
  /** A crash keeps no change without those before it. */
  write(changes: Change[]): Promise<unknown>;
}

export const storeIn = (storage: SeatStorage): Store => ({
  read: (keys) => Promise.all(keys.map(async (key) => storage.get(key))),
  async write(changes) {
    for (const [key, text] of changes) await (text === undefined ? storage.delete(key) : storage.set(key, text));
  },
});

const NOTES = "notes";
let database: IDBDatabase | undefined;

function openDatabase(): Promise<IDBDatabase> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open("cutcard", 1);
    request.onupgradeneeded = () => request.result.createObjectStore(NOTES);
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error ?? new Error("IndexedDB did not open"));
  });
}

function closeDatabase(): void {
  database?.close();
  database = undefined;
}

/** Guards take turns, so one of these runs at a time. */
async function transact<T>(mode: IDBTransactionMode, use: (notes: IDBObjectStore) => IDBRequest[]): Promise<T[]> {
  database ??= Object.assign(await openDatabase(), { onclose: closeDatabase, onversionchange: closeDatabase });
  try {
    const transaction = database.transaction(NOTES, mode, { durability: "strict" });
    const requests = use(transaction.objectStore(NOTES));
    await new Promise((resolve, reject) => {
      transaction.oncomplete = resolve;
      transaction.onabort = () => reject(transaction.error ?? new Error("IndexedDB gave up a transaction"));
      transaction.commit();
    });
    return requests.map(({ result }) => result as T);
  } catch (error) {
    closeDatabase(); // the browser may have lost the connection without saying so
    throw error;
  }
}

/** IndexedDB, since `localStorage` reaches other tabs late: two of them could then disclose one seed for two commits. */
export const browserStore: Store = {
  read: (keys) => transact("readonly", (notes) => keys.map((key) => notes.get(key))),
  write: (changes) =>
    transact("readwrite", (notes) =>
      changes.map(([key, text]) => (text === undefined ? notes.delete(key) : notes.put(text, key))),
    ),
};
