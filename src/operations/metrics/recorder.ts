import { SECOND } from "../../domain/quantities.js";
import { within } from "../../runtime/deadline.js";
import { detached } from "../../runtime/detached.js";
import type { Diagnostics } from "../../runtime/diagnostics.js";
import type { Logger } from "../../runtime/logger.js";
import { type BackgroundJob, Loop } from "../../runtime/loop.js";
import type { Store } from "../../store/store.js";
import type { Counters } from "./counters.js";

const EVERY_MS = 3 * SECOND;
/** With thousands of busy endpoints, writes come further apart, so that their share of the database stays the same. */
const MS_PER_CELL = 2;
const MAX_GAP_MS = 60 * SECOND;
/** A write is kept small, because on SQLite publishers wait behind it. */
const CELLS_PER_WRITE = 100;
const MAX_WAIT_MS = SECOND;

/**
 * Subscribes the counters to the diagnostic events, and writes their cells to the rollups a few seconds later. A timer
 * does the writing, so it works in a process that does not deliver. The loop only looks for deliveries that have failed
 * for good, which the store notes in the commit that ends them.
 */
export class Recorder implements BackgroundJob {
  readonly loop: Loop;
  readonly #store: Pick<Store, "rollups">;
  readonly #counters: Counters;
  readonly #log: Logger;
  readonly #unsubscribe: () => void;
  #timer: NodeJS.Timeout | undefined;
  #writing = Promise.resolve();
  #gapMs = EVERY_MS;
  #hasFailures = false;
  #failing = false;
  #closed = false;

  constructor(store: Pick<Store, "rollups">, counters: Counters, diagnostics: Diagnostics, log: Logger) {
    this.#store = store;
    this.#counters = counters;
    this.#log = log;
    this.#unsubscribe = diagnostics.subscribe(counters.subscribers);
    counters.onCounted = () => this.#writeSoon();
    this.loop = new Loop("rollups", () => this.#lookForFailures().then(() => EVERY_MS), log);
  }

  /** Writes all counts now. It never rejects, and does not wait long for a database that has gone silent. */
  async flush(): Promise<void> {
    // An error here loses nothing, because failures stay in the database until some process counts them.
    const written = this.#lookForFailures()
      .catch(() => {})
      .then(() => this.#write());
    await within(MAX_WAIT_MS, written, () => {});
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#unsubscribe();
    await this.#write();
  }

  async #lookForFailures(): Promise<void> {
    this.#hasFailures ||= await this.#store.rollups.hasFailures();
    if (this.#hasFailures) this.#writeSoon();
  }

  #writeSoon(): void {
    // The timer is unreferenced, so that a script which only publishes can end.
    if (!this.#closed) this.#timer ??= detached(() => setTimeout(() => this.#write(), this.#gapMs).unref());
  }

  #write(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#writing = this.#writing.then(() => this.#writeAll());
    return this.#writing;
  }

  async #writeAll(): Promise<void> {
    const cells = this.#counters.take();
    if (cells.length === 0 && !this.#hasFailures) return;
    this.#gapMs = Math.min(Math.max(EVERY_MS, cells.length * MS_PER_CELL), MAX_GAP_MS);
    try {
      do {
        const { failures, more } = await this.#store.rollups.add(cells.slice(0, CELLS_PER_WRITE));
        cells.splice(0, CELLS_PER_WRITE);
        for (const { kind, reason, count } of failures) this.#counters.gaveUp(kind, reason, count);
        this.#hasFailures = more;
      } while (cells.length > 0 || (this.#hasFailures && !this.#closed));
      this.#failing = false;
    } catch (err) {
      if (!this.#failing) this.#log.warn({ err }, "the charts' rollups could not be written");
      this.#failing = true;
      this.#counters.putBack(cells);
    }
  }
}
