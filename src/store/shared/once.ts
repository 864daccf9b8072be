import { invalid } from "../../domain/errors.js";
import { DAY } from "../../domain/quantities.js";
import type { Db, Row } from "./tables.js";

export const IDEMPOTENCY_MS = DAY;

/** An idempotency key. Both parts are hashes, so that no request is stored in the clear. */
export interface Once {
  key: string;
  fingerprint: string;
  now: number;
}

export type Remembered = Pick<Row<"idempotency">, "fingerprint" | "result">;

/** The result to repeat. */
export function recall<Result>(once: Once, row: Remembered): Result {
  if (row.fingerprint !== once.fingerprint) {
    throw invalid(["idempotencyKey"], "was already used for a different request", "idempotency_key_reused");
  }
  return JSON.parse(row.result) as Result;
}

/**
 * Runs `effect` in a transaction that also records its result, which must be JSON with nothing secret in the clear.
 * `holds` says whose fields are in that result.
 */
export function transactOnce<Result>(
  db: Db,
  once: Once | null,
  effect: (trx: Db) => Promise<Result>,
  holds?: (result: Result) => { owner_id: number; endpoint_id?: number },
): Promise<Result> {
  return db.transaction().execute(async (trx) => {
    if (!once) return effect(trx);
    const { key, fingerprint, now } = once;
    const mine = { fingerprint, created_at: now, owner_id: null, endpoint_id: null, result: "" };
    // Taken first, so that a concurrent twin waits here until this transaction has ended.
    const taken = await trx
      .insertInto("idempotency")
      .values({ key, ...mine })
      .onConflict((conflict) =>
        conflict
          .column("key")
          .doUpdateSet(mine)
          .where("idempotency.created_at", "<=", now - IDEMPOTENCY_MS),
      )
      .returning("id")
      .executeTakeFirst();
    if (!taken)
      return recall<Result>(
        once,
        await trx.selectFrom("idempotency").selectAll().where("key", "=", key).executeTakeFirstOrThrow(),
      );
    const result = await effect(trx);
    await trx
      .updateTable("idempotency")
      .set({ result: JSON.stringify(result ?? null), ...holds?.(result) })
      .where("id", "=", taken.id)
      .execute();
    return result;
  });
}
