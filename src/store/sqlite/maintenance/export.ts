import Sqlite from "better-sqlite3";
import { HookwrightError } from "../../../domain/errors.js";
import { isBusy } from "../connection.js";

/** An export reads a stopped installation's rows, and keeps every other connection out until it is closed. */
export interface Export {
  count(table: string): number;
  rows(table: string): Iterable<Record<string, unknown>>;
  /** Gives the highest key that the table has ever given out, as far as SQLite remembers. */
  lastKey(table: string): number;
  close(): void;
}

/** An outbox row's data comes as bytes, because reading it as text would hide that it is not UTF-8. */
const columnsOf = (table: string): string => (table === "outbox" ? "*, cast(data AS blob) AS data" : "*");

export function exportFrom(path: string): Export {
  const db = new Sqlite(path, { fileMustExist: true, timeout: 0 });
  try {
    // This fails while any other connection has the file open, even an idle one, and then keeps them all out.
    db.pragma("locking_mode = EXCLUSIVE");
    db.exec("BEGIN EXCLUSIVE");
  } catch (error) {
    db.close();
    throw isBusy(error)
      ? new HookwrightError("database_in_use", `${path} is open in another program. Stop every one that uses it.`)
      : error;
  }
  return {
    count: (table) => db.prepare(`SELECT count(*) FROM hookwright_${table}`).pluck().get() as number,
    rows: (table) =>
      db.prepare<[], Record<string, unknown>>(`SELECT ${columnsOf(table)} FROM hookwright_${table}`).iterate(),
    lastKey: (table) =>
      (db.prepare("SELECT seq FROM sqlite_sequence WHERE name = ?").pluck().get(`hookwright_${table}`) as number) ?? 0,
    close: () => void db.close(),
  };
}
