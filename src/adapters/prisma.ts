import type { Transaction } from "../store/caller-transactions.js";

/** The part of a Prisma transaction that `fromPrisma` uses. */
export interface PrismaTransaction {
  /** Runs one of Hookwright's statements in the transaction. */
  $queryRawUnsafe(query: string, ...values: (string | null)[]): PromiseLike<unknown>;
}

/**
 * Adapts the `tx` of `prisma.$transaction(async (tx) => …)`, so that you can publish or complete inside it.
 *
 * @example
 * await prisma.$transaction(async (tx) => {
 *   await hooks.publish("acme", { type: "invoice.paid", data: { amount: 19900 } }, { tx: fromPrisma(tx) });
 * });
 */
export function fromPrisma(tx: PrismaTransaction): Transaction {
  // The method is named unsafe because it takes SQL as a string. The values are still sent as parameters.
  return { query: async (text, values) => ({ rows: (await tx.$queryRawUnsafe(text, ...values)) as unknown[] }) };
}
