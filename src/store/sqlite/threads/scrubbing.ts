import type { Database } from "better-sqlite3";
import { OPERATIONS } from "../../shared/assemble.js";
import type { StoreRequest } from "./calls.js";

const EVERY_MS = 2000;
const WAIT_FOR_READERS_MS = 20;

/**
 * Empties the write-ahead log after an erasure, because `secure_delete` overwrites only a page's latest copy, and
 * earlier ones stay in the log.
 */
export function scrubLog(db: Database): { note(calls: StoreRequest[]): void; stop(): void } {
  // The log is emptied at the start too, since the last process may have died before it could.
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
      // The log is tried again later, and the next write reports the disk's trouble.
    }
  }, EVERY_MS);

  return {
    note(calls) {
      due ||= calls.some(([name]) => OPERATIONS.get(name)?.effects?.includes("erases"));
    },
    stop: () => clearInterval(timer),
  };
}
