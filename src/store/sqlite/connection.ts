import Sqlite, { type Database } from "better-sqlite3";
import { HookwrightError } from "../../domain/errors.js";
import { migrate } from "./migrate.js";
import { sleepSync } from "./sleep.js";

/** A write waits this long for another connection's lock before it is refused. */
export const LOCK_WAIT_MS = 5000;

const UNAVAILABLE = /^SQLITE_(BUSY|LOCKED|FULL|IOERR|CANTOPEN|READONLY|NOMEM|PROTOCOL|CORRUPT|NOTADB)/;

export function sqliteCode(error: unknown): string {
  return error instanceof Sqlite.SqliteError ? error.code : "";
}

export function isBusy(error: unknown): boolean {
  return sqliteCode(error).startsWith("SQLITE_BUSY");
}

/** Turns trouble with the file or the disk into `store_unavailable`. Gives undefined for a fault in one statement. */
export function asUnavailable(error: unknown): HookwrightError | undefined {
  if (!UNAVAILABLE.test(sqliteCode(error))) return undefined;
  const reason = `${(error as Error).message} (${sqliteCode(error)})`;
  return new HookwrightError("store_unavailable", `The database is unavailable: ${reason}.`, { cause: error });
}

// This retries, because changing the journal mode does not wait for locks, and several processes may start on a new
// file at once.
function enterWalMode(db: Database): void {
  const deadline = performance.now() + LOCK_WAIT_MS;
  for (;;) {
    try {
      if (db.pragma("journal_mode = WAL", { simple: true }) === "wal") return;
      throw new HookwrightError(
        "store_unavailable",
        "The database cannot use a write-ahead log. Put it on a local disk.",
      );
    } catch (error) {
      if (!isBusy(error) || performance.now() > deadline) throw error;
      sleepSync(10);
    }
  }
}

export function openForWriting(path: string, mayMigrate = true): Database {
  const db = new Sqlite(path, { timeout: LOCK_WAIT_MS });
  try {
    enterWalMode(db);
    db.pragma("synchronous = FULL");
    // On macOS a plain fsync stops at the drive's cache.
    db.pragma("fullfsync = ON");
    db.pragma("wal_autocheckpoint = 10000");
    db.pragma("journal_size_limit = 67108864");
    db.pragma("temp_store = MEMORY");
    // The mode FAST would not overwrite pages that become free, and those hold most of a payload.
    db.pragma("secure_delete = ON");
    migrate(db, mayMigrate);
    // From here on the writer does its own waiting, in steps finer than SQLite's.
    db.pragma("busy_timeout = 0");
    return db;
  } catch (error) {
    db.close();
    throw error;
  }
}

export function openForReading(path: string): Database {
  return new Sqlite(path, { readonly: true, timeout: 1000 });
}
