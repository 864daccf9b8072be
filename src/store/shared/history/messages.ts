import { type Expression, expressionBuilder, type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { notFound } from "../../../domain/errors.js";
import { isId } from "../../../domain/ids.js";
import { type Page, type PageRequest, pageOf } from "../../../domain/paging.js";
import { MIB } from "../../../domain/quantities.js";
import type { MessageRecord, MessageState, OwnerKeys } from "../../../domain/records.js";
import { CONTENT_BYTES, NO_PAYLOAD, PAYLOAD_NAMES, toStoredMessage } from "../content.js";
import { paged } from "../keyset.js";
import { hasLabel } from "../labels.js";
import { type ColumnWith, columnsWith } from "../message-columns.js";
import { indexedScan, lookup, scan } from "../operation.js";
import { messagesOf } from "../owners/source-groups.js";
import type { Db, Row, Tables } from "../tables.js";
import { endedAt, fewInState, idsWithin, type PageRange, pageRangeOf } from "./page-ranges.js";
import { REPEATS } from "./repeats.js";
import { narrowToText, type TextSearch } from "./text-matches.js";

const MAX_PAGE_BYTES = 16 * MIB;

export interface TimeRange {
  /** The range includes `after`, and leaves out `before`. */
  after?: number | undefined;
  before?: number | undefined;
}

export interface MessageFilter extends TimeRange {
  /** A type that ends in `*` stands for all that start with the rest. */
  eventTypes?: readonly string[] | undefined;
  channel?: string | undefined;
  tag?: string | undefined;
  state?: MessageState | "retrying" | undefined;
}

export type MessageListFilter = MessageFilter & { search?: TextSearch | undefined };

const ROUTED = expressionBuilder<Tables, "messages">()
  .selectFrom("deliveries")
  .whereRef("deliveries.message_id", "=", "messages.id")
  .select(
    sql`case min(case ${sql.ref("deliveries.status")} when 'pending' then 0 when 'failed' then 1 when 'delivered' then 2
        else case ${sql.ref("deliveries.reason")} when 'superseded' then 3 end end)
      when 0 then 'pending' when 1 then 'failed' when 2 then 'delivered' when 3 then 'superseded' else 'unhandled' end`.as(
      "state",
    ),
  );
const STATE = sql<MessageState>`case when ${sql.ref("messages.invalid")} is null then ${ROUTED} else 'invalid' end`;

/** This is true of a message that has a run which has been tried, and has not ended. */
export const RETRYING = sql<SqlBool>`exists (select 1 from ${sql.table("pending")}
  where ${sql.ref("pending.message_id")} = ${sql.ref("messages.id")} and (retries > 0 or delays > 0))`;

/** A source's id has no space in it, so one column can hold that and its uid. */
export const SOURCE = sql<string | null>`case when ${sql.ref("messages.group_id")} is not null then (
  select public_id || ' ' || coalesce(uid, '') from ${sql.table("owners")} where id = ${sql.ref("messages.owner_id")}) end`;

export function toSource(column: string | null): MessageRecord["source"] {
  const [id, uid] = column?.split(" ") ?? [];
  return id ? { id, uid: uid || null } : null;
}

/** Selects all of a message but its payload, of which it gives the size. */
export const WITHOUT_PAYLOAD = [
  "messages.id",
  "messages.sequence",
  ...columnsWith("metadata", "envelope").map((name) => `messages.${name}` as const),
  STATE.as("state"),
  SOURCE.as("source"),
  REPEATS.as("repeats"),
  CONTENT_BYTES.as("size"),
] as const;

type MessageRow = Omit<Row<"messages">, "owner_id" | ColumnWith<"payload">> & {
  size: number | null;
  state: MessageState;
  source: string | null;
  repeats: number | null;
};

/** The message has its payload only if the row has been through `withPayloads`. */
export function toMessage(row: MessageRow): MessageRecord {
  return {
    ...toStoredMessage({ ...NO_PAYLOAD, ...row }),
    source: toSource(row.source),
    state: row.state,
    repeats: Number(row.repeats),
    expired: row.size === null,
  };
}

/** This avoids LIKE, and tests the prefixes of one length together, because SQLite refuses a thousand conditions. */
function ofTypes(patterns: readonly string[]): Expression<SqlBool> {
  const eb = expressionBuilder<Tables, "messages">();
  const prefixes = new Map<number, string[]>();
  for (const prefix of patterns.flatMap((pattern) => (pattern.endsWith("*") ? pattern.slice(0, -1) : []))) {
    const { length } = [...prefix];
    prefixes.set(length, [...(prefixes.get(length) ?? []), prefix]);
  }
  return eb.or([
    eb("messages.type", "in", patterns),
    ...[...prefixes].map(([length, starts]) =>
      eb(sql<string>`substr(${sql.ref("messages.type")}, 1, ${sql.lit(length)})`, "in", starts),
    ),
  ]);
}

/** Gives the conditions of a filter, except for its range of time. */
export function labelled({ eventTypes, channel, tag, state }: MessageFilter): Expression<SqlBool> {
  const eb = expressionBuilder<Tables, "messages">();
  return eb.and([
    ...(eventTypes?.length ? [ofTypes(eventTypes)] : []),
    ...(channel === undefined ? [] : [hasLabel("messages.channels", channel)]),
    ...(state === undefined ? [] : [state === "retrying" ? RETRYING : eb(STATE, "=", state)]),
    ...(tag === undefined ? [] : [hasLabel("messages.tags", tag)]),
  ]);
}

async function withPayloads<R extends MessageRow>(db: Db, rows: R[]): Promise<R[]> {
  if (rows.length === 0) return rows;
  const keys = rows.map(({ id }) => id);
  const payloads = db.selectFrom("messages").select(["id", ...PAYLOAD_NAMES, CONTENT_BYTES.as("size")]);
  const byKey = new Map((await payloads.where("id", "in", keys).execute()).map((row) => [row.id, row]));
  // A message that has been pruned since its row was read counts as expired.
  return rows.map((row) => ({ ...row, size: null, ...byKey.get(row.id) }));
}

/** Makes a page of the rows. With content, the page ends early once it is large, and is then not `done`. */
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
  const found = pageOf(rows, page, (row) => row.public_id, count);
  return { ...found, data: (withContent ? await withPayloads(db, found.data) : found.data).map(convert) };
}

/**
 * Chooses which of an owner's messages one page looks at. `state` is a message's, or that of its delivery to the
 * endpoint.
 */
export async function ownedRange(
  db: Db,
  scope: { owner: OwnerKeys; endpointKey?: number },
  range: TimeRange,
  state: string | undefined,
  page: PageRequest,
): Promise<PageRange> {
  const few = await fewInState(db, state, scope);
  const owned = few ? sql<SqlBool>`${few} and ${messagesOf(scope.owner, false)}` : messagesOf(scope.owner);
  const walk = await pageRangeOf(
    db.selectFrom("messages").where(owned),
    "messages.public_id",
    idsWithin("msg", range),
    few ? { ...page, endEarly: false } : page,
  );
  return { ...walk, where: sql`${owned} and ${walk.where}` };
}

function holderOf(
  db: Db,
  ownerKey: number,
  key: string,
): SelectQueryBuilder<Tables, "event_keys", { message_public_id: string }> {
  return db
    .selectFrom("event_keys")
    .select("message_public_id")
    .where("event_keys.owner_id", "=", ownerKey)
    .where("event_keys.event_id", "=", key);
}

export const messages = {
  /**
   * Finds the id of the message that took the deduplication key. The key stays for a time after the message has gone.
   */
  findByDedupeKey: lookup(
    async (db, ownerKey: number, dedupeKey: string): Promise<string | null> =>
      (await holderOf(db, ownerKey, dedupeKey).executeTakeFirst())?.message_public_id ?? null,
  ),

  /** Finds a message by its id or `eventId`, or in a group by its id alone. Rejects with `not_found`. */
  get: scan(async (db, owner: OwnerKeys, ref: string, withContent: boolean): Promise<MessageRecord> => {
    const owned = db.selectFrom("messages").select(WITHOUT_PAYLOAD).where(messagesOf(owner));
    const named = (id: string | Expression<string>): Promise<MessageRow | undefined> =>
      owned.where("public_id", "=", id).executeTakeFirst();
    // A provider's event id may look like one of our message ids.
    const row = (isId("msg", ref) && (await named(ref))) || (await named(holderOf(db, owner.key, ref).$asScalar()));
    if (!row) throw notFound("message", ref);
    return toMessage((withContent && (await withPayloads(db, [row]))[0]) || row);
  }),

  list: indexedScan(
    async (db, owner: OwnerKeys, filter: MessageListFilter, page: PageRequest, withContent: boolean) => {
      const { search, state } = filter;
      const inOrder = (range: PageRange): SelectQueryBuilder<Tables, "messages", object> =>
        paged(db.selectFrom("messages").where(range.where).where(labelled(filter)), "public_id", {
          ...page,
          from: null,
        });
      let pageRange = await ownedRange(db, { owner }, filter, state, search ? { ...page, endEarly: true } : page);
      if (search) {
        const candidates = inOrder(pageRange).clearLimit();
        pageRange = await narrowToText(db, pageRange, candidates, search, { limit: page.limit, cursor: "public_id" });
      }
      const rows = await inOrder(pageRange).select(WITHOUT_PAYLOAD).execute();
      return endedAt(await messagePage(db, rows, page, withContent, toMessage), pageRange, page);
    },
  ),
};
