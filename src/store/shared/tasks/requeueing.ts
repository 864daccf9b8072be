import { expressionBuilder, type SqlBool, sql } from "kysely";
import { type EndpointRecord, modeOf } from "../../../domain/records.js";
import { placementOf } from "../../../domain/routing/routing.js";
import { placesHeld } from "../blocks.js";
import { toInbound } from "../content.js";
import { requeueInFeed } from "../feeds/feed-appends.js";
import { unlockedRuns } from "../indexes.js";
import { splitLabels } from "../labels.js";
import type { Db, Tables } from "../tables.js";
import type { Mark } from "./taking-back.js";

// These functions make a stored message due again, for a resend or a task. The caller holds the endpoint's lock.

/** Queues a run of each message that still has its payload, and says how many it queued. */
export async function enqueue(
  trx: Db,
  endpoint: EndpointRecord,
  keys: number[],
  now: number,
  manual: boolean,
  marks?: Map<number, Mark>,
): Promise<number> {
  const endpointKey = endpoint.key;
  if (keys.length === 0) return 0;
  // The lock keeps the pruner from the messages until it can see their new runs.
  const stored = trx
    .selectFrom("messages")
    .select(["id", "sequence", "deliver_at", "type", "order_key", "provenance", "version", "tags"])
    .where("id", "in", keys)
    .where("body", "is not", null);
  const due = await stored.orderBy("id").forShare().execute();
  if (due.length === 0) return 0;
  await trx
    .insertInto("deliveries")
    .values(due.map(({ id }) => ({ message_id: id, endpoint_id: endpointKey, status: "pending" as const })))
    .onConflict((conflict) =>
      conflict
        .columns(["message_id", "endpoint_id"])
        .doUpdateSet({ status: "pending", reason: null, finished_at: null })
        .where("deliveries.status", "<>", "delivered"),
    )
    .execute();
  if (modeOf(endpoint) === "pulled") return requeueInFeed(trx, endpoint, due, now, manual);
  const places = await placesHeld(trx, endpointKey, keys);
  const nextRun = trx
    .selectFrom("pending")
    .select(sql<number>`coalesce(max(run), 0) + 1`.as("run"))
    .where("endpoint_id", "=", endpointKey);
  await trx
    .insertInto("pending")
    .values(
      due.map((row) => {
        const placement = placementOf(endpoint, {
          type: row.type,
          orderKey: row.order_key,
          inbound: toInbound(row, null),
          tags: splitLabels(row.tags),
        });
        return {
          ...marks?.get(row.id),
          message_id: row.id,
          endpoint_id: endpointKey,
          run: manual ? nextRun.where("message_id", "=", row.id) : 0,
          due_at: manual ? now : Math.max(now, row.deliver_at ?? 0),
          topic: placement?.topic ?? null,
          line_key: placement?.line ?? null,
          line_rank: placement ? (placement.rank ?? row.sequence) : 0,
          in_order: placement?.rank === null ? 1 : 0,
          ...places.get(row.id),
        };
      }),
    )
    .execute();
  return due.length;
}

/**
 * Makes a delivery's waiting run due now, and says whether it has any run. A handler's delivery never gets a second
 * run, since each of the two could then be completed.
 */
export async function makeDue(trx: Db, messageKey: number, endpointKey: number, now: number): Promise<boolean> {
  const delivery = expressionBuilder<Tables, "pending">().and({ message_id: messageKey, endpoint_id: endpointKey });
  const waiting = trx.updateTable("pending").where(delivery).where("node_id", "is", null).where("due_at", ">", now);
  await waiting.set({ due_at: now }).execute();
  return !!(await trx.selectFrom("pending").select("run").where(delivery).executeTakeFirst());
}

/** Makes waiting runs due now for a task, but leaves alone those that are parked or locked. Says how many it moved. */
export async function makeAllDue(
  trx: Db,
  taskId: string,
  endpointKey: number,
  keys: number[],
  now: number,
): Promise<number> {
  if (keys.length === 0) return 0;
  const later = trx
    .selectFrom("pending")
    .where("message_id", "in", keys)
    .where(sql`endpoint_id + 0`, "=", endpointKey)
    .where(sql<SqlBool>`node_id is null and parked_since is null and due_at > ${now}`);
  const moved = trx.updateTable("pending").set({ due_at: now, task_id: taskId, replaced: null });
  const { numUpdatedRows } = await moved.where(unlockedRuns(later)).executeTakeFirstOrThrow();
  return Number(numUpdatedRows);
}
