import { memoryUsage } from "node:process";
import { runInNewContext } from "node:vm";
import { getEnvironmentData } from "node:worker_threads";
import { memoryOfProcess } from "./memory.js";

/** A program that owns its process sets this environment data, which reaches every thread. A library's host is left alone. */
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
 * and by then the container may have killed the process.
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

  /** Call it with what each piece of work allocates. It collects only on the thread that calls. */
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
