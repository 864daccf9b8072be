import { invalid } from "../../domain/errors.js";
import { type CallerTransactions, notInTransaction, OUTBOX_COLUMNS, wrongDatabase } from "../caller-transactions.js";
import { sqlStateOf } from "./errors.js";

/** With the name too, because a database that was made as a copy of this one has the same installation. */
export const IDENTITY = "SELECT value || ' ' || current_database() FROM hookwright.meta WHERE name = 'installation'";

const IDENTIFY = `SELECT pg_current_xact_id()::text AS xid, (${IDENTITY}) AS identity`;

// Outside a transaction each statement has an id of its own, whatever the library. So has one that runs after a
// ROLLBACK which was queued meanwhile, as when a promise beside the publish has rejected.
const INSERT = `INSERT INTO hookwright.outbox (${OUTBOX_COLUMNS})
  SELECT $1::text, $2::text, $3::text, $4::text, $5::text WHERE pg_current_xact_id()::text = $6::text RETURNING 1 AS inserted`;

const ADVICE =
  "Give the client on which you ran BEGIN, or the object that your library's transaction callback gets, not the pool, and await the publish before the transaction ends";

export function callerTransactionsOn(identity: string): CallerTransactions {
  return {
    async insert(tx, rows) {
      if (typeof tx?.query !== "function") {
        throw invalid(["tx"], "must be a pg client, or another library's transaction wrapped by hookwright/adapters");
      }
      const identified = await tx.query(IDENTIFY, []).catch((error: unknown) => {
        throw sqlStateOf(error) === "42P01" ? wrongDatabase() : error;
      });
      const theirs = identified.rows[0] as { xid: string; identity: string | null };
      if (theirs.identity !== identity) throw wrongDatabase();
      for (const values of rows) {
        if ((await tx.query(INSERT, [...values, theirs.xid])).rows.length === 0) throw notInTransaction(ADVICE);
      }
    },

    insertSync() {
      throw wrongDatabase("publishSync is for SQLite, and this Hookwright is on PostgreSQL");
    },
  };
}
