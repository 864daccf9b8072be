import type { Database } from "better-sqlite3";
import { OPERATIONS } from "../../shared/assemble.js";
import type { StoreRequest } from "./calls.js";

const EVERY_MS = 2000;
const WAIT_FOR_READERS_MS = 20;

export interface Scrubber {
  note(calls: StoreRequest[]): void;
  stop(): void;
}

/** `secure_delete` overwrites a page's latest copy. Earlier ones stay in the log, so that is emptied after an erasure. */
export function scrubLog(db: Database): Scrubber {
  // The last process may have died before it got to this.
  let due = true;

  function emptyLog(): boolean {
    const run = (mode: string): { busy: number; log: number; checkpointed: number } =>
      db.prepare(`PRAGMA wal_checkpoint(${mode})`).get() as never;
    // The copying is done without the write lock, and an old reader is not waited for.
    const { busy, log, checkpointed } = run("PASSIVE");
    if (busy || checkpointed < log) return false;
    db.pragma(`busy_timeout = ${WAIT_FOR_READERS_MS}`);
    try {
      return !run("TRUNCATE").busy;
    } finally {
      db.pragma("busy_timeout = 0");
    }
  }

  const timer = setInterval(() => {
    try {
      if (due && emptyLog()) due = false;
    } catch {
      // It stays due, and the next write reports the disk's trouble.
    }
  }, EVERY_MS);

  return {
    note(calls) {
      due ||= calls.some(([name]) => OPERATIONS.get(name)?.effects?.includes("erases"));
    },
    stop: () => clearInterval(timer),
  };
}
