import { invalid } from "../../domain/errors.js";
import { type CallerTransactions, notInTransaction, OUTBOX_COLUMNS, wrongDatabase } from "../caller-transactions.js";
import { sqlStateOf } from "./errors.js";

/** With the name too, because a database that was made as a copy of this one has the same installation. */
export const IDENTITY = "SELECT value || ' ' || current_database() FROM hookwright.meta WHERE name = 'installation'";

// It is the lock that the insert takes anyway. Outside a transaction it is an error, whatever the library.
const PROVE_TRANSACTION = "LOCK TABLE hookwright.outbox IN ROW EXCLUSIVE MODE";

const INSERT = `INSERT INTO hookwright.outbox (${OUTBOX_COLUMNS})
  SELECT $1::text, $2::text, $3::text, $4::text, $5::text WHERE (${IDENTITY}) = $6::text RETURNING 1 AS inserted`;

const ADVICE =
  "Give the client on which you ran BEGIN, or the object that your library's transaction callback gets, not the pool";

export function callerTransactionsOn(identity: string): CallerTransactions {
  return {
    async insert(tx, values) {
      if (typeof tx?.query !== "function") {
        throw invalid(["tx"], "must be a pg client, or another library's transaction wrapped by hookwright/adapters");
      }
      try {
        await tx.query(PROVE_TRANSACTION, []);
      } catch (error) {
        const state = sqlStateOf(error);
        if (state === "25P01") throw notInTransaction(ADVICE);
        throw state === "3F000" || state === "42P01" ? wrongDatabase() : error;
      }
      if ((await tx.query(INSERT, [...values, identity])).rows.length === 0) throw wrongDatabase();
    },

    insertSync() {
      throw wrongDatabase("publishSync is for SQLite, and this Hookwright is on PostgreSQL");
    },
  };
}
