import type { Transaction } from "../store/caller-transactions.js";

export interface PostgresJsTransaction {
  unsafe(query: string, parameters: (string | null)[]): PromiseLike<Iterable<unknown>>;
}

/** Takes the `sql` of `sql.begin(…)`. */
export function fromPostgresJs(sql: PostgresJsTransaction): Transaction {
  // It is called unsafe for taking a string. The values still travel as parameters.
  return { query: async (text, values) => ({ rows: [...(await sql.unsafe(text, values))] }) };
}
