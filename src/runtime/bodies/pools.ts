import { HookwrightError } from "../../domain/errors.js";
import { SECOND } from "../../domain/quantities.js";

const MAX_WAIT_MS = 10 * SECOND;

export const noRoom = (): HookwrightError =>
  new HookwrightError("overloaded", "Too many request bodies are in memory. Try again.");

/** Holds memory for as long as a client likes. */
export interface Tenant {
  /** By the monotonic clock. From then on it may be evicted. */
  readonly stalledAt: number;
  /** Gives back all that it holds, and leaves. */
  evict(): void;
}

/** Memory for bytes as they were sent. When it is full, clients that have stalled make way, and then a newcomer is refused. */
export class BytePool {
  /** Oldest first. */
  readonly tenants = new Set<Tenant>();
  #freeBytes: number;

  constructor(bytes: number) {
    this.#freeBytes = bytes;
  }

  makeRoom(bytes: number, asking: Tenant): boolean {
    if (bytes <= this.#freeBytes) return true;
    const now = performance.now();
    for (const tenant of this.tenants) {
      if (tenant !== asking && tenant.stalledAt <= now) tenant.evict();
      if (bytes <= this.#freeBytes) return true;
    }
    return false;
  }

  /** Negative to give back. */
  take(bytes: number): void {
    this.#freeBytes -= bytes;
  }
}

/** Memory for parsing and storing. Bodies take turns, and one that needs more than all of it goes alone. */
export class WorkPool {
  readonly #maxBytes: number;
  readonly #waiting = new Set<{ bytes: number; begin(): void }>();
  #usedBytes = 0;

  constructor(bytes: number) {
    this.#maxBytes = bytes;
  }

  /** Undefined if there is no need to wait. If the promise rejects, nothing was taken. */
  take(bytes: number): Promise<void> | undefined {
    if (this.#waiting.size === 0 && this.#fits(bytes)) {
      this.#usedBytes += bytes;
      return undefined;
    }
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#waiting.delete(waiter);
        reject(noRoom());
        this.giveBack(0);
      }, MAX_WAIT_MS);
      const waiter = { bytes, begin: () => resolve(clearTimeout(timer)) };
      this.#waiting.add(waiter);
    });
  }

  giveBack(bytes: number): void {
    this.#usedBytes -= bytes;
    for (const waiter of this.#waiting) {
      if (!this.#fits(waiter.bytes)) return;
      this.#waiting.delete(waiter);
      this.#usedBytes += waiter.bytes;
      waiter.begin();
    }
  }

  #fits(bytes: number): boolean {
    return this.#usedBytes === 0 || this.#usedBytes + bytes <= this.#maxBytes;
  }
}
