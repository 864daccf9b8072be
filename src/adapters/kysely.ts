import type { Transaction } from "../store/caller-transactions.js";

/** The part of a Kysely transaction that `fromKysely` uses. */
export interface KyselyTransaction {
  /** Runs one of Hookwright's statements in the transaction. */
  executeQuery(query: never): Promise<{ rows: unknown[] }>;
}

/**
 * Adapts the `trx` of Kysely's `db.transaction().execute(…)` or `db.startTransaction()`, so that you can publish or
 * complete inside it.
 *
 * @example
 * await db.transaction().execute(async (trx) => {
 *   await hooks.publish("acme", { type: "invoice.paid", data: { amount: 19900 } }, { tx: fromKysely(trx) });
 * });
 */
export function fromKysely(trx: KyselyTransaction): Transaction {
  return {
    // A compiled query is plain data, so the adapter builds one without importing Kysely.
    query(sql, parameters) {
      const query = { kind: "RawNode", sqlFragments: [sql], parameters: [] };
      return trx.executeQuery({ sql, parameters, query, queryId: { queryId: "hookwright" } } as never);
    },
  };
}
