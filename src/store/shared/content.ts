import { sql } from "kysely";
import { membersOf } from "../../domain/json/json-text.js";
import type { Inbound, MessageContent, MessageRecord } from "../../domain/records.js";
import type { Trace } from "../../domain/trace.js";
import { splitLabels } from "./labels.js";
import { type ColumnWith, columnsWith } from "./message-columns.js";
import type { Row } from "./tables.js";

// These turn a row of `messages` back into a message, on either store.

/** The columns that it takes to send a message. */
export const CONTENT_NAMES = ["sequence" as const, ...columnsWith("envelope", "payload")];

export const CONTENT_COLUMNS = CONTENT_NAMES.join(", ");

export const PAYLOAD_NAMES = columnsWith("payload");

/** The payload's columns as erasure leaves them. */
export const NO_PAYLOAD = Object.fromEntries(PAYLOAD_NAMES.map((name) => [name, null])) as Record<
  ColumnWith<"payload">,
  null
>;

/** The payload's size, which is null once the body has been erased. */
export const CONTENT_BYTES = sql.raw<number | null>(
  PAYLOAD_NAMES.map((name) => (name === "body" ? "length(body)" : `coalesce(octet_length(${name}), 0)`)).join(" + "),
);

export type ContentRow = Pick<Row<"messages">, (typeof CONTENT_NAMES)[number]> & { body: Uint8Array };

export function toInbound(
  row: Pick<Row<"messages">, "provenance" | "version" | "account">,
  headers: string | null,
): Inbound | null {
  return row.provenance && { provenance: row.provenance, version: row.version, account: row.account, headers };
}

/** Format 1 kept a publisher's trace in the column `headers`, as `[traceparent, tracestate, params]`. */
function paramsAndTrace({ provenance, headers, trace }: ContentRow): [string | null, Trace | null] {
  if (provenance || !headers?.startsWith("[")) return [provenance ? null : headers, trace ? JSON.parse(trace) : null];
  const params = membersOf(headers).get("2") as string;
  return [params === "null" ? null : params, JSON.parse(headers).slice(0, 2)];
}

export function toContent(row: ContentRow): MessageContent {
  const [params, trace] = paramsAndTrace(row);
  return {
    id: row.public_id,
    type: row.type,
    eventId: row.event_id,
    orderKey: row.order_key,
    apiVersion: row.api_version,
    inbound: toInbound(row, row.headers),
    format: row.format,
    contentType: row.content_type,
    body: row.body,
    extra: row.extra,
    params,
    trace,
    occurredAt: row.occurred_at,
    createdAt: row.created_at,
    sequence: row.sequence,
  };
}

/** Adds the metadata to the content. Unlike a claimed message, a stored one may have no body. */
export function toStoredMessage(row: Omit<Row<"messages">, "owner_id">): Omit<MessageRecord, "state" | "source"> {
  return {
    ...toContent(row as ContentRow),
    key: row.id,
    invalid: row.invalid,
    channels: splitLabels(row.channels),
    tags: splitLabels(row.tags),
    deliverAt: row.deliver_at,
    expired: row.body === null,
    groupKey: row.group_id,
  };
}
