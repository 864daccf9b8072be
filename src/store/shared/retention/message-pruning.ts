import { type Expression, expressionBuilder, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { DEDUPLICATION_MS } from "../../../domain/attempts/waiting.js";
import { IDEMPOTENCY_MS } from "../idempotency.js";
import { write } from "../operation.js";
import type { Db, Tables } from "../tables.js";
import { deleteMessages, type PruneJob, type PruneStep } from "./deleting.js";
import { erasePayloads, lockMessages, withinBytes } from "./erasing.js";

/** One step looks at this many expired payloads at most, to find those that no delivery waits for. */
const MAX_PASSED = 5000;

const eb = expressionBuilder<Tables, "messages">();

/** The offset keeps PostgreSQL to a lookup for each message. It would otherwise hash the whole table for each batch. */
function has(table: "pending" | "blocks" | "deliveries", which = sql<SqlBool>`true`): Expression<SqlBool> {
  const rows = eb.selectFrom(table).select("message_id").whereRef("message_id", "=", "messages.id");
  return eb.exists(rows.where(which).limit(1).offset(0));
}

const hasPendingWork = has("pending");
const blocksALine = has("blocks");
const keysOf = (rows: { id: number }[]): number[] => rows.map((row) => row.id);

/**
 * Makes a job that prunes a table in the order of its keys, which rise with time, so no index on time is needed. The
 * walk ends at the first batch that is mostly too young, since under load some row has always just become old enough.
 * `remove` may resolve to the key at which it stopped short.
 */
function oldestFirst(
  table: "messages" | "event_keys" | "idempotency" | "input_keys",
  lifeMs: (step: PruneStep) => number,
  remove: (trx: Db, keys: number[], step: PruneStep) => Promise<unknown>,
): PruneJob {
  return write(async (trx, step) => {
    const next = trx.selectFrom(table).select(["id", "created_at"]).where("id", ">", step.cursor).orderBy("id");
    const old = (await next.limit(step.batchSize).execute()).filter((row) => row.created_at < step.now - lifeMs(step));
    const stoppedAt = old.length > 0 && (await remove(trx, keysOf(old), step));
    if (typeof stoppedAt === "number") return stoppedAt;
    return 2 * old.length < step.batchSize ? null : (old.at(-1)?.id ?? null);
  });
}

/** These jobs prune the tables that grow with every message. */
export const messagePruning = {
  messages: oldestFirst(
    "messages",
    (step) => step.retentionMs,
    async (trx, old, { now, retentionMs }) => {
      const keys = withinBytes(await lockMessages(trx, old));
      if (keys.length === 0) return undefined;
      const recent = has("deliveries", sql`finished_at >= ${now - retentionMs}`);
      const finished = await trx
        .selectFrom("messages")
        .select("id")
        .where("id", "in", keys)
        .where(eb.or([eb("payload_expires_at", "is", null), eb("payload_expires_at", "<=", now)]))
        .where(eb.not(eb.or([hasPendingWork, blocksALine, recent])))
        .execute();
      await deleteMessages(trx, keysOf(finished));
      return keys.length < old.length ? keys.at(-1) : undefined;
    },
  ),

  // This job's cursor is a time of expiry, so that payloads which are still needed are passed only once in each round.
  payloads: write(async (trx, { now, batchSize, cursor }: PruneStep) => {
    const upTo = (time: number): SelectQueryBuilder<Tables, "messages", { id: number; at: number | null }> =>
      trx
        .selectFrom("messages")
        .select(["id", "payload_expires_at as at"])
        .where("payload_expires_at", ">", cursor)
        .where("payload_expires_at", "<=", time)
        .orderBy("payload_expires_at");
    const edge = (await upTo(now).limit(1).offset(MAX_PASSED).executeTakeFirst())?.at ?? null;
    const due = await upTo(edge ?? now)
      .where(eb.not(hasPendingWork))
      .limit(batchSize)
      .execute();
    if (due.length === 0) return edge;
    const keys = withinBytes(await lockMessages(trx, keysOf(due)));
    if (keys.length === 0) return cursor;
    const idle = trx.selectFrom("messages").select("id").where("id", "in", keys).where(eb.not(hasPendingWork));
    await erasePayloads(trx, keysOf(await idle.execute()));
    return (due[0]?.at as number) - 1;
  }),

  eventKeys: oldestFirst(
    "event_keys",
    ({ retentionMs }) => Math.max(DEDUPLICATION_MS, retentionMs),
    (trx, keys) =>
      trx
        .deleteFrom("event_keys")
        .where("id", "in", keys)
        .where(({ not, exists, selectFrom }) =>
          not(
            exists(
              selectFrom("messages")
                .select("messages.id")
                .whereRef("messages.owner_id", "=", "event_keys.owner_id")
                .whereRef("messages.public_id", "=", "event_keys.message_public_id"),
            ),
          ),
        )
        .execute(),
  ),

  inputKeys: oldestFirst(
    "input_keys",
    () => DEDUPLICATION_MS,
    (trx, keys) => trx.deleteFrom("input_keys").where("id", "in", keys).execute(),
  ),

  idempotencyKeys: oldestFirst(
    "idempotency",
    () => IDEMPOTENCY_MS,
    (trx, keys) => trx.deleteFrom("idempotency").where("id", "in", keys).execute(),
  ),
};
