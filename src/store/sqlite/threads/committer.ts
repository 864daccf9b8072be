import type { Database } from "better-sqlite3";
import { HookwrightError } from "../../../domain/errors.js";
import { runInHalves } from "../../batching.js";
import { outdated } from "../../formats.js";
import { asUnavailable, isBusy, sqliteCode } from "../connection.js";
import { usableCheck } from "../migrate.js";
import { sleepSync } from "../sleep.js";
import { failed, type Reply, type Role, type StoreRequest, sharedNow } from "./calls.js";

// SQLite has no queue for its write lock: another connection gets it only by asking while it is free. So a busy writer
// leaves the lock free for a share of the time.
const HOLD_BEFORE_GAP_MS = 25;
const MIN_FREE_SHARE = 0.15;
// A batch that spent its time in our own queue must still outwait another connection's ordinary commit.
const MIN_LOCK_WAIT_MS = 250;

/**
 * Runs many calls in one transaction, so that they share one write to the disk. A call that throws a `HookwrightError`
 * must have written nothing, and the others then commit. Any other error rolls the batch back.
 */
export function createCommitter(
  db: Database,
  invoke: (call: StoreRequest) => unknown,
  uncertain: () => void,
): Role["run"] {
  const begin = db.prepare("BEGIN IMMEDIATE");
  const commit = db.prepare("COMMIT");
  const rollback = db.prepare("ROLLBACK");
  const isUsable = usableCheck(db);
  let heldMs = 0;
  let countedFrom = performance.now();

  function leaveGap(): void {
    if (heldMs < HOLD_BEFORE_GAP_MS) return;
    const owedMs = heldMs / (1 - MIN_FREE_SHARE) - (performance.now() - countedFrom);
    if (owedMs > 0) sleepSync(owedMs);
    heldMs = 0;
    countedFrom = performance.now();
  }

  function lock(deadline: number): void {
    for (let pauseMs = 0.25; ; pauseMs = Math.min(pauseMs * 1.2, 10)) {
      try {
        begin.run();
        return;
      } catch (error) {
        if (!isBusy(error) || sharedNow() >= deadline) throw error;
        sleepSync(pauseMs);
      }
    }
  }

  async function transact(calls: StoreRequest[], deadline: number): Promise<Reply[]> {
    leaveGap();
    lock(Math.max(deadline, sharedNow() + MIN_LOCK_WAIT_MS));
    const lockedAt = performance.now();
    try {
      if (!isUsable()) return calls.map(() => failed(outdated()));
      const replies: Reply[] = [];
      for (const call of calls) {
        try {
          const value = invoke(call);
          replies.push(value instanceof Promise ? await value : value);
        } catch (error) {
          if (!(error instanceof HookwrightError)) throw error;
          replies.push(failed(error));
        }
      }
      commit.run();
      return replies;
    } finally {
      if (db.inTransaction) rollback.run();
      heldMs += performance.now() - lockedAt;
    }
  }

  return async (calls, deadline) => {
    const replies: Reply[] = [];
    await runInHalves(
      calls,
      async (some) => {
        try {
          replies.push(...(await transact(some, deadline)));
        } catch (error) {
          if (sqliteCode(error) === "SQLITE_IOERR_FSYNC") uncertain();
          throw asUnavailable(error) ?? error;
        }
      },
      (some, error) => replies.push(...some.map(() => failed(error))),
    );
    return replies;
  };
}
