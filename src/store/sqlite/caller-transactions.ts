import { statSync } from "node:fs";
import { invalid } from "../../domain/errors.js";
import {
  type CallerTransactions,
  notInTransaction,
  OUTBOX_COLUMNS,
  type SqliteTransaction,
  wrongDatabase,
} from "../caller-transactions.js";

type Statement = ReturnType<SqliteTransaction["prepare"]>;

/** By inode, since one file has many paths, and a copy has the same contents. */
function isSameFile(ours: string, theirs: string): boolean {
  const [a, b] = [ours, theirs].map((path) => statSync(path, { bigint: true, throwIfNoEntry: false }));
  return !!a && !!b && a.dev === b.dev && a.ino === b.ino;
}

export function callerTransactionsOn(path: string): CallerTransactions {
  const inserts = new WeakMap<SqliteTransaction, Statement>();

  function prepare(tx: SqliteTransaction): Statement {
    const { file } = tx.prepare("SELECT file FROM pragma_database_list WHERE name = 'main'").get() as { file: string };
    if (!isSameFile(path, file)) throw wrongDatabase();
    const insert = tx.prepare(`INSERT INTO hookwright_outbox (${OUTBOX_COLUMNS}) VALUES (?, ?, ?, ?, ?)`);
    inserts.set(tx, insert);
    return insert;
  }

  return {
    // A rejected promise could not roll back a synchronous transaction.
    insert: () => Promise.reject(invalid(["tx"], "on SQLite, use publishSync with the better-sqlite3 database")),

    insertSync(tx, values) {
      if (typeof tx?.prepare !== "function") throw invalid(["tx"], "must be a better-sqlite3 database");
      if (!tx.inTransaction) throw notInTransaction("Call publishSync inside db.transaction(…)");
      (inserts.get(tx) ?? prepare(tx)).run(...values);
    },
  };
}
