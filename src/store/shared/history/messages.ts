import { type Expression, expressionBuilder, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { notFound } from "../../../domain/errors.js";
import { isId } from "../../../domain/ids.js";
import { mapPage, type Page, type PageRequest, pageOf } from "../../../domain/paging.js";
import { MIB } from "../../../domain/quantities.js";
import type { MessageRecord, MessageState } from "../../../domain/records.js";
import { CONTENT_BYTES, toInbound } from "../content.js";
import { paged } from "../keyset.js";
import { hasLabel, splitLabels } from "../labels.js";
import type { Db, Row, Tables } from "../tables.js";
import { endedAt, idsWithin, type Stretch, stretchOf, suspectsOf } from "./stretches.js";

const MAX_PAGE_BYTES = 16 * MIB;

export interface TimeRange {
  /** Inclusive. */
  after?: number | undefined;
  before?: number | undefined;
}

export interface MessageFilter extends TimeRange {
  eventTypes?: readonly string[] | undefined;
  channel?: string | undefined;
  tag?: string | undefined;
  state?: MessageState | undefined;
}

export interface MessageReads {
  /** By id or `eventId`. Rejects with `not_found`. */
  get(ownerKey: number, ref: string, withContent: boolean): Promise<MessageRecord>;
  /** The id of the message that has taken the deduplication key, which stays for a time after the message has gone. */
  findByDedupeKey(ownerKey: number, dedupeKey: string): Promise<string | null>;
  list(ownerKey: number, filter: MessageFilter, page: PageRequest, withContent: boolean): Promise<Page<MessageRecord>>;
}

const ROUTED = expressionBuilder<Tables, "messages">()
  .selectFrom("deliveries")
  .whereRef("deliveries.message_id", "=", "messages.id")
  .select(
    sql`case min(case ${sql.ref("deliveries.status")} when 'pending' then 0 when 'failed' then 1 when 'delivered' then 2 end)
      when 0 then 'pending' when 1 then 'failed' when 2 then 'delivered' else 'unhandled' end`.as("state"),
  );
const STATE = sql<MessageState>`case when ${sql.ref("messages.invalid")} is null then ${ROUTED} else 'invalid' end`;

/** Everything but the content, whose size stands in for it. */
export const MESSAGE_COLUMNS = [
  "messages.id",
  "messages.public_id",
  "messages.sequence",
  "messages.type",
  "messages.event_id",
  "messages.channels",
  "messages.tags",
  "messages.created_at",
  "messages.occurred_at",
  "messages.deliver_at",
  "messages.format",
  "messages.content_type",
  "messages.order_key",
  "messages.api_version",
  "messages.version",
  "messages.provenance",
  "messages.invalid",
  STATE.as("state"),
  CONTENT_BYTES.as("size"),
] as const;

type MessageRow = Omit<Row<"messages">, "owner_id" | "payload_expires_at" | "headers" | "extra" | "body"> & {
  size: number | null;
  state: MessageState;
};

export function toMessage(row: MessageRow): MessageRecord {
  return {
    key: row.id,
    id: row.public_id,
    sequence: row.sequence,
    type: row.type,
    eventId: row.event_id,
    channels: splitLabels(row.channels),
    tags: splitLabels(row.tags),
    createdAt: row.created_at,
    occurredAt: row.occurred_at,
    deliverAt: row.deliver_at,
    format: row.format,
    contentType: row.content_type,
    orderKey: row.order_key,
    apiVersion: row.api_version,
    inbound: toInbound(row, null),
    invalid: row.invalid,
    state: row.state,
    expired: row.size === null,
    extra: null,
    body: null,
  };
}

export function labelled({ eventTypes, channel, tag, state }: MessageFilter): Expression<SqlBool> {
  const eb = expressionBuilder<Tables, "messages">();
  return eb.and([
    ...(eventTypes?.length ? [eb("messages.type", "in", eventTypes)] : []),
    ...(channel === undefined ? [] : [hasLabel("messages.channels", channel)]),
    ...(state === undefined ? [] : [eb(STATE, "=", state)]),
    ...(tag === undefined ? [] : [hasLabel("messages.tags", tag)]),
  ]);
}

async function loadContent(db: Db, messages: MessageRecord[]): Promise<void> {
  if (messages.length === 0) return;
  const keys = messages.map((message) => message.key);
  const rows = await db
    .selectFrom("messages")
    .select(["id", "headers", "extra", "body"])
    .where("id", "in", keys)
    .execute();
  const byKey = new Map(rows.map((row) => [row.id, row]));
  for (const message of messages) {
    const { headers = null, extra = null, body = null } = byKey.get(message.key) ?? {};
    if (message.inbound) message.inbound.headers = headers;
    else message.params = headers;
    Object.assign(message, { extra, body, expired: body === null });
  }
}

/** With content, a page ends early once it is large, and is then not `done`. */
export async function messagePage<R extends MessageRow, T extends MessageRecord>(
  db: Db,
  rows: R[],
  page: PageRequest,
  withContent: boolean,
  convert: (row: R) => T,
): Promise<Page<T>> {
  let count = 0;
  for (let bytes = 0; count < page.limit && bytes < MAX_PAGE_BYTES; count++) {
    if (withContent) bytes += rows[count]?.size ?? 0;
  }
  const result = mapPage(
    pageOf(rows, page, (row) => row.public_id, count),
    convert,
  );
  if (withContent) await loadContent(db, result.data);
  return result;
}

/** Which of an owner's messages one page looks at. `state` is a message's, or a delivery's to the endpoint. */
export async function ownedStretch(
  db: Db,
  scope: { ownerKey: number; endpointKey?: number },
  range: TimeRange,
  state: string | undefined,
  page: PageRequest,
): Promise<Stretch> {
  const few = await suspectsOf(db, state, scope);
  const owned = few ?? sql<SqlBool>`${sql.ref("messages.owner_id")} = ${scope.ownerKey}`;
  const walk = await stretchOf(
    db.selectFrom("messages").where(owned),
    "messages.public_id",
    idsWithin("msg", range),
    few ? { ...page, endEarly: false } : page,
  );
  return { ...walk, where: sql`${owned} and ${walk.where}` };
}

export function messageReads(db: Db): MessageReads {
  const findByDedupeKey = (
    ownerKey: number,
    key: string,
  ): SelectQueryBuilder<Tables, "event_keys", { message_public_id: string }> =>
    db
      .selectFrom("event_keys")
      .select("message_public_id")
      .where("event_keys.owner_id", "=", ownerKey)
      .where("event_keys.event_id", "=", key);

  return {
    findByDedupeKey: async (ownerKey, dedupeKey) =>
      (await findByDedupeKey(ownerKey, dedupeKey).executeTakeFirst())?.message_public_id ?? null,

    async get(ownerKey, ref, withContent) {
      const owned = db.selectFrom("messages").select(MESSAGE_COLUMNS).where("owner_id", "=", ownerKey);
      const named = (id: string | Expression<string>): Promise<MessageRow | undefined> =>
        owned.where("public_id", "=", id).executeTakeFirst();
      // A provider's ids may start as ours do.
      const row = (isId("msg", ref) && (await named(ref))) || (await named(findByDedupeKey(ownerKey, ref).$asScalar()));
      if (!row) throw notFound("message", ref);
      const message = toMessage(row);
      if (withContent) await loadContent(db, [message]);
      return message;
    },

    async list(ownerKey, filter, page, withContent) {
      const stretch = await ownedStretch(db, { ownerKey }, filter, filter.state, page);
      const query = db.selectFrom("messages").select(MESSAGE_COLUMNS).where(stretch.where).where(labelled(filter));
      const rows = await paged(query, "public_id", { ...page, from: null }).execute();
      return endedAt(await messagePage(db, rows, page, withContent, toMessage), stretch, page);
    },
  };
}
