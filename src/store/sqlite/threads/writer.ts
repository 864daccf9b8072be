import type { Database } from "better-sqlite3";
import { Sweeper } from "../../../runtime/sweeper.js";
import { keepLooking } from "../../looking.js";
import type { StoreRequest } from "../../shared/operations.js";
import { openForWriting } from "../connection.js";
import { writes } from "../operations.js";
import { bodyOf, type RowAcceptance } from "../queue/accept.js";
import type { Role, Signal } from "./calls.js";
import { createCommitter } from "./committer.js";
import { scrubLog } from "./scrubbing.js";

// Each body is copied to this thread, and twice more inside SQLite.
const COPIES = 3;
const MIN_SWEPT_BYTES = 256 * 1024;

/** `data_version` moves when any connection but this one commits. */
function watchOtherWriters(db: Database, changed: () => void): () => void {
  const dataVersion = db.prepare("PRAGMA data_version").pluck();
  let seen = dataVersion.get();
  return keepLooking(() => {
    const before = seen;
    seen = dataVersion.get();
    if (seen !== before) changed();
    return seen !== before;
  });
}

/** After the batch, when nothing refers to its bodies. */
function sweepLater(sweeper: Sweeper, calls: StoreRequest[]): void {
  let bytes = 0;
  for (const [, method, args] of calls)
    if (method === "accept") for (const row of (args[0] as RowAcceptance).messages) bytes += bodyOf(row).length;
  if (bytes >= MIN_SWEPT_BYTES) setImmediate(() => sweeper.note(bytes * COPIES));
}

export function openWriter(path: string, mayMigrate: boolean, signal: (signal: Signal) => void): Role {
  const db = openForWriting(path, mayMigrate);
  const commit = createCommitter(db, writes(db), () => signal("uncertain"));
  const stopWatching = watchOtherWriters(db, () => signal("changed"));
  const scrubber = scrubLog(db);
  const sweeper = new Sweeper();
  return {
    run(calls, deadline) {
      scrubber.note(calls);
      sweepLater(sweeper, calls);
      return commit(calls, deadline);
    },
    close() {
      scrubber.stop();
      stopWatching();
      db.close();
    },
  };
}
