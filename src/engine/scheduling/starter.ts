import { detached } from "../../runtime/detached.js";
import type { Lane } from "./lane.js";

// A request to an endpoint that has not just answered mostly needs a new connection, which costs far more.
const STARTS_PER_TICK = { proven: 64, doubtful: 8 };
const MAX_UNSTARTED = 512;
const CROWDED_LANES = 256;
const MAX_BACKPRESSURE_TICKS = 16;

/**
 * Starts a few requests in each turn of the event loop, one for each lane in turn. A burst then holds up neither the
 * host's own work nor a healthy endpoint, and quick endpoints share a few sockets however much is waiting for them.
 */
export class Starter {
  readonly #lines = { proven: [] as Lane[], doubtful: [] as Lane[] };
  readonly #startOne: (lane: Lane) => void;
  #scheduled = false;
  #backpressureWait: Promise<void> | undefined;

  /** `startOne` adds the lane again if it has more to start. */
  constructor(startOne: (lane: Lane) => void) {
    this.#startOne = startOne;
  }

  /** Whether so many deliveries wait only for their turn here that more would just wait in memory. */
  get saturated(): boolean {
    let waiting = 0;
    for (const lane of this.#lines.proven) waiting += Math.min(lane.queued.length, lane.cap - lane.running);
    return waiting >= MAX_UNSTARTED;
  }

  /** While many lanes wait for their turn, resolves when fewer do, or after a few turns. Callers keep their order. */
  backpressure(): Promise<void> | undefined {
    if (this.#lines.proven.length > CROWDED_LANES) this.#backpressureWait ??= this.#waitForRoom();
    return this.#backpressureWait;
  }

  async #waitForRoom(): Promise<void> {
    for (let turns = 0; turns < MAX_BACKPRESSURE_TICKS && this.#lines.proven.length > CROWDED_LANES; turns++)
      await new Promise(setImmediate);
    this.#backpressureWait = undefined;
  }

  add(lane: Lane): void {
    if (lane.starting) return;
    lane.starting = true;
    this.#lines[lane.standing === "proven" ? "proven" : "doubtful"].push(lane);
    this.#schedule();
  }

  // Not at once: publishers are answered first, so that their next commit runs while these requests are being sent.
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#serve(this.#lines.proven, STARTS_PER_TICK.proven);
      this.#serve(this.#lines.doubtful, STARTS_PER_TICK.doubtful);
      this.#scheduled = false;
      if (this.#lines.proven.length + this.#lines.doubtful.length > 0) this.#schedule();
    });
  }

  #serve(line: Lane[], starts: number): void {
    for (let left = starts; left > 0 && line.length > 0; left--) {
      const lane = line.shift() as Lane;
      lane.starting = false;
      detached(() => this.#startOne(lane));
    }
  }
}
