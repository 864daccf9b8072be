import type { Transaction } from "../store/caller-transactions.js";

/** The part of a Knex transaction that `fromKnex` uses. */
export interface KnexTransaction {
  /** Runs one of Hookwright's statements in the transaction. */
  raw(sql: string, bindings: (string | null)[]): PromiseLike<{ rows: unknown[] }>;
}

/**
 * Adapts the `trx` of `knex.transaction(…)`, so that you can publish or complete inside it.
 *
 * @example
 * await knex.transaction(async (trx) => {
 *   await hooks.publish("acme", { type: "invoice.paid", data: { amount: 19900 } }, { tx: fromKnex(trx) });
 * });
 */
export function fromKnex(trx: KnexTransaction): Transaction {
  // Knex writes parameters as ? and not as $n. Replacing them is safe, since our statements use each one once, in
  // order.
  return { query: async (text, values) => trx.raw(text.replace(/\$\d+/g, "?"), values) };
}
