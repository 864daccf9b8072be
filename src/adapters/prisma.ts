import type { Transaction } from "../store/caller-transactions.js";

export interface PrismaTransaction {
  $queryRawUnsafe(query: string, ...values: (string | null)[]): PromiseLike<unknown>;
}

/** Takes the `tx` of `prisma.$transaction(async (tx) => …)`. */
export function fromPrisma(tx: PrismaTransaction): Transaction {
  // It is called unsafe for taking a string. The values still travel as parameters.
  return { query: async (text, values) => ({ rows: (await tx.$queryRawUnsafe(text, ...values)) as unknown[] }) };
}
