// Guards that share a storage must take turns. Otherwise each would draw its own seed for one
// commitment, and the later write would erase the other's notes.

const queues = new WeakMap<object, Promise<unknown>>();

/** Runs the tasks of one owner one at a time, in the order given. */
export function inTurn<T>(owner: object, task: () => Promise<T>): Promise<T> {
  const result = Promise.resolve(queues.get(owner)).then(task);
  queues.set(
    owner,
    result.catch(() => undefined),
  );
  return result;
}

/** Keeps other tabs and workers out. Node 20 has no Web Locks, and a sandboxed frame may not use them. */
export async function locked<T>(name: string, task: () => Promise<T>): Promise<T> {
  const locks = globalThis.origin === "null" ? undefined : globalThis.navigator?.locks;
  return locks ? await locks.request(name, task) : task();
}
