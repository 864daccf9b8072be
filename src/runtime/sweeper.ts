import { memoryUsage } from "node:process";
import { runInNewContext } from "node:vm";
import { getEnvironmentData } from "node:worker_threads";
import { memoryOfProcess } from "./memory.js";

/** The key of the environment data that allows forced collections on every thread. Only `serve` sets it, never the library. */
export const MAY_COLLECT = "hookwright may collect garbage";

const MAX_BACK_OFF = 64;

function collector(): (() => void) | undefined {
  return getEnvironmentData(MAY_COLLECT) ? runInNewContext("globalThis.gc") : undefined;
}

function heldBytes(): number {
  const { heapUsed, external } = memoryUsage();
  return heapUsed + external;
}

/**
 * Collects the garbage of earlier bodies when the process nears its limit. V8 would wait until its own heap was full,
 * since it does not know a container's limit. In 512 MiB this lowers the peak under large bodies by about 50 MiB.
 */
export class Sweeper {
  readonly #everyBytes: number;
  readonly #aboveBytes: number;
  readonly #collect: (() => void) | undefined;
  #sinceBytes = 0;
  #backOff = 1;

  constructor(memoryBytes = memoryOfProcess(), collect = collector()) {
    this.#everyBytes = memoryBytes / 16;
    this.#aboveBytes = (memoryBytes * 2) / 3;
    this.#collect = collect;
  }

  /** Notes what a piece of work allocates, and collects if that is due. Each thread has its own heap, and so its own sweeper. */
  note(workBytes: number): void {
    this.#sinceBytes += workBytes;
    if (!this.#collect || this.#sinceBytes < this.#everyBytes * this.#backOff) return;
    this.#sinceBytes = 0;
    if (memoryUsage.rss() + workBytes <= this.#aboveBytes) return;
    const before = heldBytes();
    this.#collect();
    // Where little was garbage, another collection soon would only stall the process.
    const helped = before - heldBytes() >= this.#everyBytes / 16;
    this.#backOff = helped ? 1 : Math.min(2 * this.#backOff, MAX_BACK_OFF);
  }
}
