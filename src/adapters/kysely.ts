import type { Transaction } from "../store/caller-transactions.js";

export interface KyselyTransaction {
  executeQuery(query: never): Promise<{ rows: unknown[] }>;
}

/** Takes the `trx` of `db.transaction().execute(…)` or `db.startTransaction()`. */
export function fromKysely(trx: KyselyTransaction): Transaction {
  return {
    // A compiled query is plain data, so it can be made without Kysely.
    query(sql, parameters) {
      const query = { kind: "RawNode", sqlFragments: [sql], parameters: [] };
      return trx.executeQuery({ sql, parameters, query, queryId: { queryId: "hookwright" } } as never);
    },
  };
}
