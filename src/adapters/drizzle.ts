import type { Transaction } from "../store/caller-transactions.js";

/** The part of a Drizzle transaction that `fromDrizzle` uses. */
export interface DrizzleTransaction {
  _: {
    session: {
      /** Prepares one of Hookwright's statements in the transaction. */
      prepareQuery(
        query: { sql: string; params: unknown[] },
        fields: undefined,
        name: undefined,
        arrays: boolean,
      ): {
        /** Runs the prepared statement. */
        execute(): Promise<unknown>;
      };
    };
  };
}

/**
 * Adapts the `tx` of Drizzle's `db.transaction(…)`, on the node-postgres or the postgres.js driver, so that you can
 * publish or complete inside it.
 *
 * @example
 * await drizzle.transaction(async (tx) => {
 *   await hooks.publish("acme", { type: "invoice.paid", data: { amount: 19900 } }, { tx: fromDrizzle(tx) });
 * });
 */
export function fromDrizzle(tx: DrizzleTransaction): Transaction {
  return {
    // The query goes to Drizzle's session, which takes plain parameters. `tx.execute` would need Drizzle's own `sql`
    // tag.
    async query(sql, params) {
      const result = await tx._.session.prepareQuery({ sql, params }, undefined, undefined, false).execute();
      return Array.isArray(result) ? { rows: result } : (result as { rows: unknown[] });
    },
  };
}
