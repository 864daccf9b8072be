import { type AliasableExpression, expressionBuilder, type SelectQueryBuilder, sql } from "kysely";
import type { EndReason } from "../../../domain/attempts/retrying.js";
import type { Page, PageRequest } from "../../../domain/paging.js";
import type { EndpointRecord, MessageRecord, OwnerKeys } from "../../../domain/records.js";
import { paged, readPage } from "../keyset.js";
import { indexedScan, scan } from "../operation.js";
import { toEndpoint } from "../owners/endpoints.js";
import { messagesOf } from "../owners/source-groups.js";
import type { Db, Tables } from "../tables.js";
import {
  labelled,
  type MessageFilter,
  messagePage,
  ownedRange,
  type TimeRange,
  toMessage,
  WITHOUT_PAYLOAD,
} from "./messages.js";
import { endedAt, idsWithin } from "./page-ranges.js";

export const DELIVERY_STATUSES = ["pending", "sending", "delivered", "failed", "cancelled"] as const;

/** A delivery's status. `pending` has not been tried yet, and `sending` is in flight or awaits a retry. */
export type DeliveryStatus = (typeof DELIVERY_STATUSES)[number];

export interface DeliveryState {
  status: DeliveryStatus;
  reason: EndReason | null;
  nextAttemptAt: number | null;
  supersededBy: string | null;
}

const eb = expressionBuilder<Tables, "deliveries">();

const runs = eb
  .selectFrom("pending")
  .whereRef("pending.message_id", "=", "deliveries.message_id")
  .whereRef("pending.endpoint_id", "=", "deliveries.endpoint_id");

const begun = runs
  .select("run")
  .where((run) =>
    run.or([run("retries", ">", 0), run("delays", ">", 0), run("run", ">", 0), run("node_id", "is not", null)]),
  );

const status: AliasableExpression<DeliveryStatus> = eb
  .case()
  .when(eb.and([eb("deliveries.status", "=", "pending"), eb.exists(begun)]))
  .then("sending" as const)
  .else(eb.ref("deliveries.status"))
  .end();

export const STATE_COLUMNS = [
  status.as("status"),
  "deliveries.reason",
  // The column keeps its value through a replay, so that cancelling the replay restores it.
  sql<string | null>`case ${sql.ref("deliveries.reason")} when 'superseded' then superseded_by end`.as("supersededBy"),
  runs.select((run) => run.fn.min(run.fn.coalesce("parked_since", "due_at")).as("due_at")).as("nextAttemptAt"),
] as const;

function toState({ status, reason, nextAttemptAt, supersededBy }: DeliveryState): DeliveryState {
  return { status, reason, nextAttemptAt, supersededBy };
}

/**
 * Selects an endpoint's deliveries through its owner's messages, because an index on deliveries by endpoint would cost
 * a page write for each endpoint in every commit.
 */
function sentTo(db: Db, endpointKey: number): SelectQueryBuilder<Tables, "messages" | "deliveries", object> {
  return db
    .selectFrom("messages")
    .crossJoin("deliveries")
    .whereRef("deliveries.message_id", "=", "messages.id")
    .where("deliveries.endpoint_id", "=", endpointKey);
}

/** Names the deliveries to an endpoint of one owner's messages. That owner may be one source of the endpoint's group. */
export type DeliveryScope = { owner: OwnerKeys; endpointKey: number };

export type DeliveryFilter = MessageFilter & { status?: DeliveryStatus | undefined };

export const deliveries = {
  byEndpoint: indexedScan(
    async (
      db,
      scope: DeliveryScope,
      filter: DeliveryFilter,
      page: PageRequest,
      withContent: boolean,
    ): Promise<Page<MessageRecord & DeliveryState>> => {
      const pageRange = await ownedRange(db, scope, filter, filter.status, page);
      let query = sentTo(db, scope.endpointKey)
        .where(pageRange.where)
        .select(WITHOUT_PAYLOAD)
        .select(STATE_COLUMNS)
        .where(labelled(filter));
      if (filter.status) query = query.where(status, "=", filter.status);
      const rows = await paged(query, "messages.public_id", { ...page, from: null }).execute();
      const found = await messagePage(db, rows, page, withContent, (row) => ({ ...toMessage(row), ...toState(row) }));
      return endedAt(found, pageRange, page);
    },
  ),

  byMessage: scan(
    async (
      db,
      messageKey: number,
      page: PageRequest,
    ): Promise<Page<EndpointRecord & DeliveryState & { ownerId: string }>> => {
      const query = db
        .selectFrom("deliveries")
        .innerJoin("endpoints", "endpoints.id", "deliveries.endpoint_id")
        .selectAll("endpoints")
        .select((row) =>
          row
            .selectFrom("owners")
            .select("owners.public_id")
            .whereRef("owners.id", "=", "endpoints.owner_id")
            .as("ownerId"),
        )
        .select(STATE_COLUMNS)
        .where("deliveries.message_id", "=", messageKey);
      return readPage(query, "public_id", page, (row) => ({
        ...toEndpoint(row),
        ...toState(row),
        ownerId: row.ownerId as string,
      }));
    },
  ),

  count: scan(async (db, scope: DeliveryScope, range: TimeRange): Promise<Record<DeliveryStatus, number>> => {
    const { low, high } = idsWithin("msg", range);
    const sent = sentTo(db, scope.endpointKey)
      .where(messagesOf(scope.owner))
      .where("messages.public_id", ">=", low)
      .where("messages.public_id", "<", high);
    const rows = await db
      .selectFrom(sent.select(status.as("status")).as("each"))
      .select((each) => ["status", each.fn.countAll<number>().as("count")])
      .groupBy("status")
      .execute();
    const counts = { pending: 0, sending: 0, delivered: 0, failed: 0, cancelled: 0 };
    for (const row of rows) counts[row.status] = Number(row.count);
    return counts;
  }),
};
