import type { Transaction } from "../store/caller-transactions.js";

export interface DrizzleTransaction {
  _: {
    session: {
      prepareQuery(
        query: { sql: string; params: unknown[] },
        fields: undefined,
        name: undefined,
        arrays: boolean,
      ): { execute(): Promise<unknown> };
    };
  };
}

/** Takes the `tx` of `db.transaction(…)`, on the node-postgres or the postgres.js driver. */
export function fromDrizzle(tx: DrizzleTransaction): Transaction {
  return {
    // `tx.execute` would need Drizzle's own `sql` tag for the parameters. Its session takes them as they are.
    async query(sql, params) {
      const result = await tx._.session.prepareQuery({ sql, params }, undefined, undefined, false).execute();
      return Array.isArray(result) ? { rows: result } : (result as { rows: unknown[] });
    },
  };
}
