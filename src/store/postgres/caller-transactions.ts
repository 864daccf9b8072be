import { invalid } from "../../domain/errors.js";
import { untraced } from "../../runtime/tracing.js";
import {
  type CallerTransactions,
  notCompleted,
  notInTransaction,
  OUTBOX_COLUMNS,
  type Transaction,
  wrongDatabase,
} from "../caller-transactions.js";
import { sqlStateOf } from "./errors.js";

/** The identity includes the database's name, because a copy of this database has the same installation id. */
export const IDENTITY = "SELECT value || ' ' || current_database() FROM hookwright.meta WHERE name = 'installation'";

const IDENTIFY = `SELECT pg_current_xact_id()::text AS xid, (${IDENTITY}) AS identity`;

// The row is inserted only under the transaction id that was read first. Outside a transaction each statement has an id
// of its own, whatever the library. So has one that runs after a ROLLBACK which was queued meanwhile, as when a promise
// beside the publish has rejected.
const INSERT = `INSERT INTO hookwright.outbox (${OUTBOX_COLUMNS})
  SELECT $1::text, $2::text, $3::text, $4::text, $5::text WHERE pg_current_xact_id()::text = $6::text RETURNING 1 AS inserted`;

// Each parameter appears once, and as text, because every library can send that.
const COMPLETE = `
  WITH given AS (
    SELECT $1::text::bigint AS message, $2::text::bigint AS endpoint, $3::text::integer AS run, $4::text::bigint AS node,
      $5::text::integer AS claims, pg_current_xact_id()::text = $6::text AS inside
  ), state AS (
    SELECT g.*, EXISTS (SELECT FROM hookwright.deliveries WHERE message_id = g.message AND endpoint_id = g.endpoint AND status = 'delivered')
      OR EXISTS (SELECT FROM hookwright.pending WHERE message_id = g.message AND endpoint_id = g.endpoint AND done = 1) AS finished
    FROM given g
  ), marked AS (
    UPDATE hookwright.pending p SET done = 1
    WHERE p.message_id = (SELECT message FROM state) AND p.endpoint_id = (SELECT endpoint FROM state) AND p.done = 0
      AND (SELECT inside AND NOT finished AND (s.run, s.node, s.claims) = (p.run, p.node_id, p.claims) FROM state s)
    RETURNING 1
  )
  SELECT CASE WHEN NOT inside THEN 'outside' WHEN EXISTS (SELECT FROM marked) THEN 'marked' WHEN finished THEN 'finished' ELSE 'lost' END AS result
  FROM state`;

const ADVICE =
  "Give the client on which you ran BEGIN, or the object that your library's transaction callback gets, not the pool, and await the call before the transaction ends";

export function callerTransactionsOn(identity: string): CallerTransactions {
  async function xidOf(tx: Transaction): Promise<string> {
    if (typeof tx?.query !== "function") {
      throw invalid(["tx"], "must be a pg client, or another library's transaction wrapped by hookwright/adapters");
    }
    const identified = await tx.query(IDENTIFY, []).catch((error: unknown) => {
      throw sqlStateOf(error) === "42P01" ? wrongDatabase() : error;
    });
    const theirs = identified.rows[0] as { xid: string; identity: string | null };
    if (theirs.identity !== identity) throw wrongDatabase();
    return theirs.xid;
  }

  const onlySqlite = (call: string) => (): never => {
    throw wrongDatabase(`${call} is for SQLite, and this Hookwright is on PostgreSQL`);
  };

  return {
    insertSync: onlySqlite("publishSync"),
    completeSync: onlySqlite("completeSync"),

    // A host's instrumentation may record a statement's values, and these hold the payload.
    insert: (tx, rows) =>
      untraced(async () => {
        const xid = await xidOf(tx);
        for (const values of rows) {
          if ((await tx.query(INSERT, [...values, xid])).rows.length === 0) throw notInTransaction(ADVICE);
        }
      }),

    async complete(tx, { messageKey, endpointKey, run, node, claims }) {
      const values = [messageKey, endpointKey, run, node, claims, await xidOf(tx)].map(String);
      const { result } = (await tx.query(COMPLETE, values)).rows[0] as { result: string };
      if (result === "outside") throw notInTransaction(ADVICE);
      if (result !== "marked") throw notCompleted(result === "finished");
    },
  };
}
