import { KIB, MIB } from "../../domain/quantities.js";
import { memoryOfProcess } from "../memory.js";
import { Sweeper } from "../sweeper.js";

export const MAX_SMALL_BYTES = 64 * KIB;
const MAX_MEDIUM_BYTES = 2 * MIB;

/** The limits on request bodies in memory, which the API and the sources share. All follow from the process's memory. */
export class BodyBudget {
  /** The longest body that a source takes, whatever the settings would allow. */
  readonly maxSourceBytes: number;
  /** The API takes half as much, because the reply to a publish repeats the request. */
  readonly maxApiBytes: number;
  /** The limit on one body's length plus its `jsonOverhead`. Parsing takes up to four times this much memory. */
  readonly maxJsonSize: number;
  readonly sweeper: Sweeper;
  /** What all bodies hold, each from its first byte until its answer. */
  bytesInFlight = 0;
  /** The bodies that wait for their client to send or to read, oldest first. Only these can be dropped to make room. */
  readonly waitingForClient = new Set<{ dropIfStalled(forSmallBody: boolean): void }>();
  readonly #memoryBytes: number;

  constructor(memoryBytes = memoryOfProcess()) {
    this.#memoryBytes = memoryBytes;
    this.maxSourceBytes = Math.floor(memoryBytes / 16 / MIB) * MIB;
    this.maxApiBytes = this.maxSourceBytes / 2;
    this.maxJsonSize = (memoryBytes * 12) / 128;
    this.sweeper = new Sweeper(memoryBytes);
  }

  /**
   * How high a body of this length may raise `bytesInFlight`. Longer bodies stop lower, which leaves room for shorter ones.
   * The bound is a small part of the memory, because a body is copied about eight times on its way to the database.
   */
  boundFor(length: number): number {
    return (this.#memoryBytes * (length <= MAX_SMALL_BYTES ? 14 : length <= MAX_MEDIUM_BYTES ? 11 : 9)) / 128;
  }
}
