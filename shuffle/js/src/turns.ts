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
  const locks = globalThis.navigator?.locks;
  // A page from a file has no origin either, but its tabs share both storage and locks.
  const barred = globalThis.origin === "null" && !(await locks?.query().catch(() => undefined));
  return locks && !barred ? await locks.request(name, task) : task();
}
