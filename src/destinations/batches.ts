export interface BatchLimits<Entry> {
  maxEntries: number;
  maxBytes: number;
  bytesOf(entry: Entry): number;
}

type Waiter<Entry, Result> = { entry: Entry; resolve(result: Result): void; reject(error: unknown): void };

/**
 * Makes a function that sends one entry, in a batch with those that are given in the same turn of the event loop. `send`
 * gives a result or an error for each entry, so that a bad one fails alone. If it throws, they all fail.
 */
export function inBatches<Entry, Result>(
  { maxEntries, maxBytes, bytesOf }: BatchLimits<Entry>,
  send: (entries: Entry[]) => Promise<(Result | Error)[]>,
): (entry: Entry) => Promise<Result> {
  let batch: Waiter<Entry, Result>[] = [];
  let bytes = 0;

  async function flush(): Promise<void> {
    const waiters = batch;
    [batch, bytes] = [[], 0];
    if (waiters.length === 0) return;
    try {
      const results = await send(waiters.map(({ entry }) => entry));
      waiters.forEach(({ resolve, reject }, index) => {
        // An entry that got no answer must not count as stored.
        const result = index in results ? results[index] : new Error("The answer left this message out.");
        if (result instanceof Error) reject(result);
        else resolve(result as Result);
      });
    } catch (error) {
      for (const { reject } of waiters) reject(error);
    }
  }

  return (entry) =>
    new Promise((resolve, reject) => {
      const size = bytesOf(entry);
      if (batch.length === maxEntries || bytes + size > maxBytes) void flush();
      if (batch.push({ entry, resolve, reject }) === 1) setImmediate(flush);
      bytes += size;
    });
}
