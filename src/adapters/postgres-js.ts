import type { Transaction } from "../store/caller-transactions.js";

/** The part of a postgres.js transaction that `fromPostgresJs` uses. */
export interface PostgresJsTransaction {
  /** Runs one of Hookwright's statements in the transaction. */
  unsafe(query: string, parameters: (string | null)[]): PromiseLike<Iterable<unknown>>;
}

/**
 * Adapts the `sql` that postgres.js passes to the callback of `sql.begin(…)`, so that you can publish or complete
 * inside it.
 *
 * @example
 * await sql.begin(async (tx) => {
 *   await hooks.publish("acme", { type: "invoice.paid", data: { amount: 19900 } }, { tx: fromPostgresJs(tx) });
 * });
 */
export function fromPostgresJs(sql: PostgresJsTransaction): Transaction {
  // The method is named unsafe because it takes SQL as a string. The values are still sent as parameters.
  return { query: async (text, values) => ({ rows: [...(await sql.unsafe(text, values))] }) };
}
