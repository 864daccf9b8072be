import { HookwrightError } from "../domain/errors.js";
import type { Fence } from "./queue.js";

/** A `pg` client between BEGIN and COMMIT, or what an adapter makes of another library's transaction. */
export interface Transaction {
  /** Runs one of Hookwright's statements in the transaction. */
  query(text: string, values: (string | null)[]): Promise<{ rows: unknown[] }>;
}

/** A `better-sqlite3` database, while it is in a transaction. */
export interface SqliteTransaction {
  readonly inTransaction: boolean;
  /** Prepares one of Hookwright's statements on this connection. */
  prepare(source: string): {
    /** Runs the statement. */
    run(...values: unknown[]): unknown;
    /** Runs the statement, and returns its first row. */
    get(...values: unknown[]): unknown;
  };
}

export type OutboxValues = [app: string, type: string, data: string | null, eventId: string | null, options: string];

/**
 * These calls write on the caller's own connection. They take none of our connections, and no lock that our writers
 * need.
 */
export interface CallerTransactions {
  insert(tx: Transaction, rows: OutboxValues[]): Promise<void>;
  insertSync(tx: SqliteTransaction, values: OutboxValues): void;
  /**
   * Reads the event types' stamp, on SQLite only. It uses our own connection, because the caller's may see an older
   * state.
   */
  catalogueStampSync?(): number | undefined;
  /** Marks a handler's run as done. It changes that one row, which our writers pass over while it is locked. */
  complete(tx: Transaction, fence: Fence): Promise<void>;
  completeSync(tx: SqliteTransaction, fence: Fence): void;
}

export const OUTBOX_COLUMNS = "app, type, data, event_id, options";

export function notInTransaction(advice: string): HookwrightError {
  return new HookwrightError(
    "not_in_transaction",
    `tx is not an open transaction, so the event would not commit with your writes. ${advice}.`,
  );
}

export function wrongDatabase(reason = "tx is on another database than this Hookwright's"): HookwrightError {
  return new HookwrightError("wrong_database", `${reason}, so the event would not commit with your writes.`);
}

export function notCompleted(doneAlready: boolean): HookwrightError {
  return doneAlready
    ? new HookwrightError("already_completed", "This event is done already. Roll back, so that its writes happen once.")
    : new HookwrightError("lease_lost", "This attempt has timed out, ended or passed to another process. Roll back.");
}
