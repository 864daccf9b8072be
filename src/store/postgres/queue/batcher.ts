import { hasCode } from "../../../domain/errors.js";
import { detached } from "../../../runtime/detached.js";
import { MAX_BATCH_WEIGHT } from "../../batching.js";

export interface Batching<Item, Result> {
  /** One statement. An error in the list is the refusal of that one item. */
  run(items: Item[]): Promise<(Result | Error)[]>;
  weightOf(item: Item): number;
  /** Items that share one of these go in separate batches. */
  uniqueKeysOf(item: Item): string[];
  /** Awaited between batches, given the size of the last. */
  pause(lastBatchSize: number): Promise<unknown>;
}

interface Waiter<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/** Group commit: all that arrives while one statement runs goes in the next. A lone item goes at once. */
export class Batcher<Item, Result> {
  readonly #batching: Batching<Item, Result>;
  #queued: Waiter<Item, Result>[] = [];
  #draining: Promise<void> | undefined;
  #latest: Promise<unknown> = Promise.resolve();

  constructor(batching: Batching<Item, Result>) {
    this.#batching = batching;
  }

  add(item: Item): Promise<Result> {
    const result = new Promise<Result>((resolve, reject) => this.#queued.push({ item, resolve, reject }));
    this.#latest = result;
    this.#draining ??= detached(() => this.#drain());
    return result;
  }

  /** Resolves when what has been added so far has ended, well or badly. */
  async caughtUp(): Promise<void> {
    await this.#latest.catch(() => {});
  }

  async idle(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    await new Promise(setImmediate);
    while (this.#queued.length > 0) {
      const batch = this.#take();
      await this.#run(batch);
      await this.#batching.pause(batch.length);
    }
    this.#draining = undefined;
  }

  #take(): Waiter<Item, Result>[] {
    const seen = new Set<string>();
    const [batch, deferred]: [Waiter<Item, Result>[], Waiter<Item, Result>[]] = [[], []];
    let [count, weight] = [0, 0];
    for (let next = this.#queued[0]; next && weight < MAX_BATCH_WEIGHT; next = this.#queued[++count]) {
      const keys = this.#batching.uniqueKeysOf(next.item);
      (keys.some((key) => seen.has(key)) ? deferred : batch).push(next);
      for (const key of keys) seen.add(key);
      weight += this.#batching.weightOf(next.item);
    }
    this.#queued = deferred.concat(this.#queued.slice(count));
    return batch;
  }

  async #run(waiters: Waiter<Item, Result>[]): Promise<void> {
    try {
      const results = await this.#batching.run(waiters.map(({ item }) => item));
      for (const [index, result] of results.entries()) {
        if (result instanceof Error) waiters[index]?.reject(result);
        else waiters[index]?.resolve(result);
      }
    } catch (error) {
      if (hasCode(error, "store_unavailable")) {
        // Those in the queue have waited out the same trouble, and must not each wait for it again.
        for (const waiter of [...waiters, ...this.#queued.splice(0)]) waiter.reject(error);
      } else if (waiters.length === 1) {
        waiters[0]?.reject(error);
      } else {
        // One bad item must fail alone. Halving finds it, at no cost to batches that have none.
        await this.#run(waiters.slice(0, waiters.length >> 1));
        await this.#run(waiters.slice(waiters.length >> 1));
      }
    }
  }
}
