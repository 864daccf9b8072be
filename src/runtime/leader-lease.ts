import { randomUUID } from "node:crypto";
import type { Clock } from "./clock.js";

/**
 * The store's operations on leader leases. A lease only saves work, so a job must be safe to run in two processes at
 * once.
 */
export interface LeaderLeases {
  /** Resolves to true if the lease was free, had run out, or was this holder's already. */
  take(request: { name: string; holder: string; now: number; forMs: number }): Promise<boolean>;
  release(name: string, holder: string): Promise<void>;
}

/** Makes this process the only one that runs a background job. The lease ends `forMs` after it was last taken. */
export class LeaderLease {
  readonly #leases: LeaderLeases;
  readonly #clock: Clock;
  readonly #name: string;
  readonly #forMs: number;
  readonly #holder = randomUUID();
  #heldUntil = 0;

  constructor(leases: LeaderLeases, clock: Clock, name: string, forMs: number) {
    this.#leases = leases;
    this.#clock = clock;
    this.#name = name;
    this.#forMs = forMs;
  }

  /** Whether the lease is held for long enough that the store need not be asked again. */
  get held(): boolean {
    const leftMs = this.#heldUntil - this.#clock.now();
    // More than the lease's whole length is left only if the clock has stepped back.
    return leftMs > this.#forMs / 2 && leftMs <= this.#forMs;
  }

  async take(): Promise<boolean> {
    if (this.held) return true;
    const now = this.#clock.now();
    const taken = await this.#leases.take({ name: this.#name, holder: this.#holder, now, forMs: this.#forMs });
    this.#heldUntil = taken ? now + this.#forMs : 0;
    return taken;
  }

  readonly release = async (): Promise<void> => {
    const lapsed = this.#clock.now() >= this.#heldUntil;
    this.#heldUntil = 0;
    // A failure here does no harm, because the lease runs out by itself.
    if (!lapsed) await this.#leases.release(this.#name, this.#holder).catch(() => {});
  };
}
