import type { Clock } from "../runtime/clock.js";
import type { Accepting } from "./accepting.js";
import type { CallerTransactions } from "./caller-transactions.js";
import type { Nodes, Queue } from "./queue.js";
import type * as groups from "./shared/groups.js";
import type { Calls } from "./shared/operation.js";

/** The operations that are written once, for both stores. `shared/groups.ts` lists their files. */
export type SharedOperations = { [Name in keyof typeof groups]: Calls<(typeof groups)[Name]> };

export interface WriteTimes {
  /**
   * Records that something is being written by this time, for the next `recordReading` to take into account. It is one
   * statement, so that once it is sent, it takes effect even if the process dies.
   */
  noteWrite(now: number): Promise<void>;
}

/** The operations that every message goes through. For speed, each store has its own SQL for them, in its `queue/`. */
export interface QueueOperations {
  messages: Accepting;
  queue: Queue;
  nodes: Nodes;
  timekeeping: WriteTimes;
}

export type Watched = "deliveries" | "outbox";

/** A store holds all of Hookwright's state. Any call may reject with `store_unavailable`. */
export interface Store extends SharedOperations, QueueOperations {
  messages: SharedOperations["messages"] & Accepting;
  timekeeping: SharedOperations["timekeeping"] & WriteTimes;
  callerTransactions: CallerTransactions;
  /** The clock gives the time that all processes on this database agree on. */
  clock: Clock;
  /** Rejects unless a write would commit now. */
  ping(): Promise<void>;
  /** Calls `changed` soon after another connection may have written there. Returns a function that stops watching. */
  watch(what: Watched, changed: () => void): () => void;
  /** Sets the one function that is called just before each write, and before each of the queue's operations. */
  beforeWrite(listener: () => void): void;
  /** Calls `uncertain` when a write has been reported as failed, yet may have committed. */
  onUncertainCommit(uncertain: () => void): () => void;
  /** Finishes the writes that have been asked for, and then disconnects. */
  close(): Promise<void>;
}
