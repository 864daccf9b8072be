import { invalid } from "../../domain/errors.js";
import type { IdempotencyKey } from "../../domain/idempotency.js";
import { DAY } from "../../domain/quantities.js";
import { type Operation, write } from "./operation.js";
import type { Db, Row } from "./tables.js";

export const IDEMPOTENCY_MS = DAY;

export type Remembered = Pick<Row<"idempotency">, "fingerprint" | "result">;

/** Gives the result to repeat, and throws if the key was used for a different request. */
export function storedResult<Result>(idempotency: IdempotencyKey, row: Remembered): Result {
  if (row.fingerprint !== idempotency.fingerprint) {
    throw invalid(["idempotencyKey"], "was already used for a different request", "idempotency_key_reused");
  }
  return JSON.parse(row.result) as Result;
}

/** This names the owner and endpoint whose fields a stored result holds, so that the result is deleted with them. */
type Holder = { owner_id: number; endpoint_id?: number };

/**
 * Runs `effect` and records its result under the key, or gives the result that the key already has. The result must
 * be JSON with nothing secret in the clear.
 */
export async function idempotently<Result>(
  trx: Db,
  idempotency: IdempotencyKey | null,
  effect: () => Promise<Result>,
  holds?: (result: Result) => Holder,
): Promise<Result> {
  if (!idempotency) return effect();
  const { key, fingerprint, now } = idempotency;
  const mine = { fingerprint, created_at: now, owner_id: null, endpoint_id: null, result: "" };
  // The key is taken first, so that a concurrent call with the same key waits here until this transaction has ended.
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
  const result = await effect();
  await trx
    .updateTable("idempotency")
    .set({ result: JSON.stringify(result ?? null), ...holds?.(result) })
    .where("id", "=", taken.id)
    .execute();
  return result;
}

/** Declares a write whose request also carries an idempotency key, or null. */
export function idempotentWrite<Request, Result>(
  effect: (trx: Db, request: Request) => Promise<Result>,
  holds?: (result: Result, request: Request) => Holder,
): Operation<[request: Request & { idempotency: IdempotencyKey | null }], Result> {
  return write((trx, request) =>
    idempotently(trx, request.idempotency, () => effect(trx, request), holds && ((result) => holds(result, request))),
  );
}
