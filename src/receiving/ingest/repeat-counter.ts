import { SECOND } from "../../domain/quantities.js";
import { within } from "../../runtime/deadline.js";
import { detached } from "../../runtime/detached.js";
import type { Logger } from "../../runtime/logger.js";
import type { Repeats } from "../../store/shared/history/repeats.js";
import type { Store } from "../../store/store.js";

const WRITE_AFTER_MS = SECOND;
const MAX_FLUSH_MS = SECOND;
const MAX_WAITING_KEYS = 20_000;
/** A write is kept small, because on SQLite new events wait behind it. */
const KEYS_PER_WRITE = 100;

/**
 * Counts how often each event arrives again. The counts gather in memory and are written a moment later, so no provider
 * waits for one or is refused because of one, and a flood of one event costs one write a second.
 */
export class RepeatCounter {
  readonly #store: Pick<Store, "repeats">;
  readonly #log: Logger;
  readonly #waiting = new Map<string, Repeats>();
  #timer: NodeJS.Timeout | undefined;
  #writing = Promise.resolve();

  constructor(store: Pick<Store, "repeats">, log: Logger) {
    this.#store = store;
    this.#log = log;
  }

  count(ownerKey: number, dedupeKey: string): void {
    const name = `${ownerKey} ${dedupeKey}`;
    const counted = this.#waiting.get(name);
    if (counted) counted.count++;
    else if (this.#waiting.size < MAX_WAITING_KEYS) this.#waiting.set(name, { ownerKey, dedupeKey, count: 1 });
    this.#timer ??= detached(() => setTimeout(() => this.#write(), WRITE_AFTER_MS).unref());
  }

  /** Writes the counts now. It never rejects, and does not wait long for a database that has gone silent. */
  async flush(): Promise<void> {
    await within(MAX_FLUSH_MS, this.#write(), () => {});
  }

  #write(): Promise<void> {
    clearTimeout(this.#timer);
    this.#writing = this.#writing.then(() => this.#writeAll());
    return this.#writing;
  }

  async #writeAll(): Promise<void> {
    // The timer is freed only here, so that writes do not queue up behind a slow one.
    this.#timer = undefined;
    // Every process takes the keys in one order, so that two cannot deadlock.
    const counts = [...this.#waiting].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, counted]) => counted);
    this.#waiting.clear();
    try {
      while (counts.length > 0) await this.#store.repeats.add(counts.splice(0, KEYS_PER_WRITE));
    } catch (err) {
      // The write may have committed, so another try could count repeats that never came.
      this.#log.warn({ err }, "some repeats of events could not be counted");
    }
  }
}
