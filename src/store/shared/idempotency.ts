import { invalid } from "../../domain/errors.js";
import type { IdempotencyKey } from "../../domain/idempotency.js";
import { DAY } from "../../domain/quantities.js";
import type { Db, Row } from "./tables.js";

export const IDEMPOTENCY_MS = DAY;

export type Remembered = Pick<Row<"idempotency">, "fingerprint" | "result">;

/** The result to repeat. */
export function storedResult<Result>(idempotency: IdempotencyKey, row: Remembered): Result {
  if (row.fingerprint !== idempotency.fingerprint) {
    throw invalid(["idempotencyKey"], "was already used for a different request", "idempotency_key_reused");
  }
  return JSON.parse(row.result) as Result;
}

/**
 * Runs `effect` in a transaction that also records its result, which must be JSON with nothing secret in the clear.
 * `holds` says whose fields are in that result.
 */
export function transactIdempotently<Result>(
  db: Db,
  idempotency: IdempotencyKey | null,
  effect: (trx: Db) => Promise<Result>,
  holds?: (result: Result) => { owner_id: number; endpoint_id?: number },
): Promise<Result> {
  return db.transaction().execute(async (trx) => {
    if (!idempotency) return effect(trx);
    const { key, fingerprint, now } = idempotency;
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
      return storedResult<Result>(
        idempotency,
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
