import type { Clock } from "../../runtime/clock.js";
import type { Logger } from "../../runtime/logger.js";
import { Loop } from "../../runtime/loop.js";
import type { Backlog, Queue } from "../../store/queue.js";

const SCAN_EVERY_MS = 5000;
/** Work that is due later than this needs no lane yet, because a later scan will find it in time. */
export const HORIZON_MS = 2 * SCAN_EVERY_MS;
const TICK_MS = 1000;
const MAX_REST_MS = 250;
const PAGE_SIZE = 256;
const MAX_BUSY_SHARE = 0.1;

export interface BacklogScannerDeps {
  queue: Pick<Queue, "listBacklogs">;
  clock: Clock;
  log: Logger;
  retentionMs: number;
  found(backlog: Backlog): void;
}

/**
 * Finds waiting work that this process did not store itself, or has lost track of. It scans when the store sees another
 * process write, and every five seconds anyway. So a lost notification delays a delivery, and cannot lose it.
 */
export class BacklogScanner {
  readonly loop: Loop;
  readonly #deps: BacklogScannerDeps;
  #requested = true;
  #scannedAt = 0;
  #restUntil = 0;
  #afterKey = 0;

  constructor(deps: BacklogScannerDeps) {
    this.#deps = deps;
    this.loop = new Loop("backlog scan", () => this.#step(), deps.log);
  }

  request(): void {
    this.#requested = true;
    this.loop.wake();
  }

  /** Starts a scan at once, and resolves when that has gone through every endpoint. */
  async now(): Promise<void> {
    do {
      this.#requested = true;
      this.#restUntil = 0;
      await this.loop.pass();
    } while (this.#requested && this.loop.failure === undefined && !this.loop.stopped);
  }

  async #step(): Promise<number> {
    const { queue, clock, retentionMs, found } = this.#deps;
    const startedAt = performance.now();
    if (this.#afterKey === 0) {
      if (!this.#requested && Math.abs(clock.now() - this.#scannedAt) < SCAN_EVERY_MS) return TICK_MS;
      if (startedAt < this.#restUntil) return this.#restUntil - startedAt;
      this.#scannedAt = clock.now();
      this.#requested = false;
      this.#restUntil = startedAt;
    }
    const page = await queue
      .listBacklogs({ afterKey: this.#afterKey, limit: PAGE_SIZE, retentionMs })
      .catch((error: unknown) => {
        this.#requested = true;
        throw error;
      });
    for (const backlog of page) found(backlog);
    this.#afterKey = page.length < PAGE_SIZE ? 0 : (page.at(-1)?.endpointKey ?? 0);
    this.#restUntil += Math.min((performance.now() - startedAt) / MAX_BUSY_SHARE, MAX_REST_MS);
    return this.#afterKey === 0 && !this.#requested ? TICK_MS : 0;
  }
}
