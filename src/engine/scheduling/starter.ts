import { detached } from "../../runtime/detached.js";
import type { Lane } from "./lane.js";

// Fewer requests start for unproven endpoints, because those mostly need a new connection, which costs far more.
const STARTS_PER_TICK = { proven: 64, unproven: 8 };
const MAX_UNSTARTED = 512;
const CROWDED_LANES = 256;
const MAX_BACKPRESSURE_TICKS = 16;

/**
 * Starts a few requests in each tick of the event loop, taking the lanes in turn. A burst then holds up neither the
 * host's own work nor a healthy endpoint, and quick endpoints share a few sockets however much is waiting for them.
 */
export class Starter {
  readonly #queues = { proven: [] as Lane[], unproven: [] as Lane[] };
  readonly #startOne: (lane: Lane) => void;
  #scheduled = false;
  #backpressureWait: Promise<void> | undefined;

  /** `startOne` adds the lane again if it has more to start. */
  constructor(startOne: (lane: Lane) => void) {
    this.#startOne = startOne;
  }

  /** Whether so many deliveries are ready to start that claiming more would only fill memory. */
  get saturated(): boolean {
    let waiting = 0;
    for (const lane of this.#queues.proven) waiting += Math.min(lane.queued.length, lane.cap - lane.running);
    return waiting >= MAX_UNSTARTED;
  }

  /**
   * Gives a promise to wait for while many lanes are queued. It resolves when fewer are, or after a few ticks. All
   * callers share it, so they keep their order.
   */
  backpressure(): Promise<void> | undefined {
    if (this.#queues.proven.length > CROWDED_LANES) this.#backpressureWait ??= this.#waitForRoom();
    return this.#backpressureWait;
  }

  async #waitForRoom(): Promise<void> {
    for (let ticks = 0; ticks < MAX_BACKPRESSURE_TICKS && this.#queues.proven.length > CROWDED_LANES; ticks++)
      await new Promise(setImmediate);
    this.#backpressureWait = undefined;
  }

  add(lane: Lane): void {
    if (lane.starting) return;
    lane.starting = true;
    this.#queues[lane.status === "proven" ? "proven" : "unproven"].push(lane);
    this.#schedule();
  }

  // Requests start in the next tick, after publishers have been answered. Their next commit then runs while these
  // requests are being sent.
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#serve(this.#queues.proven, STARTS_PER_TICK.proven);
      this.#serve(this.#queues.unproven, STARTS_PER_TICK.unproven);
      this.#scheduled = false;
      if (this.#queues.proven.length + this.#queues.unproven.length > 0) this.#schedule();
    });
  }

  #serve(queue: Lane[], starts: number): void {
    for (let left = starts; left > 0 && queue.length > 0; left--) {
      const lane = queue.shift() as Lane;
      lane.starting = false;
      detached(() => this.#startOne(lane));
    }
  }
}
