import { KIB, MIB } from "../../domain/quantities.js";
import { memoryOfProcess } from "../memory.js";
import { Sweeper } from "../sweeper.js";
import { BytePool, WorkPool } from "./pools.js";

const MAX_SMALL_BYTES = 64 * KIB;
const MAX_MEDIUM_BYTES = 2 * MIB;

/** The memory for bodies of one range of sizes. */
export interface Share {
  bytes: BytePool;
  work: WorkPool;
  /** Whether a client is safe from eviction while it keeps sending. A small body has no reason to take any time. */
  patient: boolean;
}

/** The memory for all request bodies, to the API and to sources. Each size has its own, so that large cannot shut out small. */
export class BodyBudget {
  /** Of one body, whatever the settings would allow. */
  readonly maxSourceBytes: number;
  /** Less, because the reply to a publish repeats it. */
  readonly maxApiBytes: number;
  /** What one body may need of the heap. */
  readonly maxHeapBytes: number;
  readonly sweeper: Sweeper;
  readonly #small: Share;
  readonly #medium: Share;
  readonly #large: Share;

  constructor(memoryBytes = memoryOfProcess()) {
    const part = (fraction: number): number => Math.ceil(memoryBytes * fraction);
    this.maxSourceBytes = Math.floor(part(1 / 16) / MIB) * MIB;
    this.maxApiBytes = this.maxSourceBytes / 2;
    this.maxHeapBytes = part(3 / 8);
    this.sweeper = new Sweeper(memoryBytes);
    // The largest body needs all that can be spared, so while it is at work only small ones are.
    const work = new WorkPool(part(1 / 16));
    this.#small = { bytes: new BytePool(part(1 / 64)), work: new WorkPool(part(1 / 32)), patient: false };
    this.#medium = { bytes: new BytePool(part(1 / 32)), work, patient: true };
    this.#large = { bytes: new BytePool(part(1 / 16)), work, patient: true };
  }

  shareFor(bytes: number): Share {
    return bytes <= MAX_SMALL_BYTES ? this.#small : bytes <= MAX_MEDIUM_BYTES ? this.#medium : this.#large;
  }
}
