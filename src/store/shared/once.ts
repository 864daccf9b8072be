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

export type Remembered = Pick<Row<"idempotency">, "fingerprint" | "created_at" | "result">;

/** The result to repeat, if the key is still in force. */
export function recall<Result>(once: Once, row: Remembered | undefined): { result: Result } | undefined {
  if (!row || row.created_at <= once.now - IDEMPOTENCY_MS) return undefined;
  if (row.fingerprint !== once.fingerprint) {
    throw invalid(["idempotencyKey"], "was already used for a different request", "idempotency_key_reused");
  }
  return { result: JSON.parse(row.result) as Result };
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
    const row = await trx.selectFrom("idempotency").selectAll().where("key", "=", once.key).executeTakeFirst();
    const earlier = recall<Result>(once, row);
    if (earlier) return earlier.result;
    if (row) await trx.deleteFrom("idempotency").where("id", "=", row.id).execute();
    const result = await effect(trx);
    const { key, fingerprint, now } = once;
    await trx
      .insertInto("idempotency")
      .values({ key, fingerprint, created_at: now, result: JSON.stringify(result ?? null), ...holds?.(result) })
      .execute();
    return result;
  });
}
