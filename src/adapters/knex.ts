import type { Transaction } from "../store/caller-transactions.js";

export interface KnexTransaction {
  raw(sql: string, bindings: (string | null)[]): PromiseLike<{ rows: unknown[] }>;
}

/** Takes the `trx` of `knex.transaction(…)`. */
export function fromKnex(trx: KnexTransaction): Transaction {
  // Knex wants ? for $n. Our statements use each parameter once, in order.
  return { query: async (text, values) => trx.raw(text.replace(/\$\d+/g, "?"), values) };
}
