/** A `Map` fits, and so does a store that returns promises. A value must be safely stored by the time `set` is done. */
export interface SeatStorage {
  get(key: string): string | null | undefined | Promise<string | null | undefined>;
  set(key: string, value: string): unknown;
  delete(key: string): unknown;
}

const STORE = "notes";

function openDatabase(): Promise<IDBDatabase> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open("cutcard", 1);
    request.onupgradeneeded = () => request.result.createObjectStore(STORE);
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error ?? new Error("IndexedDB did not open"));
  });
}

async function transact<T>(mode: IDBTransactionMode, use: (store: IDBObjectStore) => IDBRequest): Promise<T> {
  // A connection that is kept would be lost for good when the browser closes it.
  const database = await openDatabase();
  return new Promise((resolve, reject) => {
    const transaction = database.transaction(STORE, mode, { durability: "strict" });
    const request = use(transaction.objectStore(STORE));
    transaction.oncomplete = () => resolve(request.result as T);
    transaction.onabort = () => reject(transaction.error ?? new Error("IndexedDB gave up a transaction"));
    database.close();
  });
}

/** IndexedDB, since `localStorage` reaches other tabs late: two of them could then disclose one seed for two commits. */
export const browserStorage: SeatStorage = {
  get: (key) => transact<string | undefined>("readonly", (store) => store.get(key)),
  set: (key, value) => transact("readwrite", (store) => store.put(value, key)),
  delete: (key) => transact("readwrite", (store) => store.delete(key)),
};
