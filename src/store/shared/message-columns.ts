import type { NewMessage } from "../accepting.js";
import { joinLabels } from "./labels.js";

interface Column {
  /** The column's type on PostgreSQL, where a batch of messages travels as an array of records. */
  type: "text" | "bigint" | "float8" | "bytea";
  /**
   * Who reads the column:
   * - `metadata` is only for history and retention, so a claim leaves it out.
   * - `envelope` is read by claims and by history, and outlives the payload.
   * - `payload` is read by claims, is left out of lists unless they ask for content, and is cleared by erasure.
   */
  role: "metadata" | "envelope" | "payload";
  of(message: NewMessage): string | number | Uint8Array | null;
}

/**
 * Every column of `messages` that comes from the message itself. The commit adds `id`, `owner_id` and `sequence`.
 * The row's type, both stores' inserts, the packing for SQLite's writer, the selects and erasure follow from this list.
 * A new column also needs a migration on each store, and a line in `content.ts` that reads it back.
 */
const COLUMNS = {
  public_id: { type: "text", role: "envelope", of: (m) => m.id },
  type: { type: "text", role: "envelope", of: (m) => m.type },
  event_id: { type: "text", role: "envelope", of: (m) => m.eventId },
  channels: { type: "text", role: "metadata", of: (m) => joinLabels(m.channels) },
  tags: { type: "text", role: "metadata", of: (m) => joinLabels(m.tags) },
  created_at: { type: "bigint", role: "envelope", of: (m) => m.createdAt },
  occurred_at: { type: "bigint", role: "envelope", of: (m) => m.occurredAt },
  deliver_at: { type: "bigint", role: "metadata", of: (m) => m.deliverAt },
  payload_expires_at: { type: "bigint", role: "metadata", of: (m) => m.payloadExpiresAt },
  format: { type: "text", role: "envelope", of: (m) => m.format },
  content_type: { type: "text", role: "envelope", of: (m) => m.contentType },
  order_key: { type: "text", role: "envelope", of: (m) => m.orderKey },
  api_version: { type: "text", role: "envelope", of: (m) => m.apiVersion },
  version: { type: "float8", role: "envelope", of: (m) => m.inbound?.version ?? null },
  provenance: { type: "text", role: "envelope", of: (m) => m.inbound?.provenance ?? null },
  account: { type: "text", role: "envelope", of: (m) => m.inbound?.account ?? null },
  group_id: { type: "bigint", role: "metadata", of: (m) => m.groupKey ?? null },
  invalid: { type: "text", role: "metadata", of: (m) => m.invalid },
  // This column holds a provider's headers, or else a publisher's parameters.
  headers: { type: "text", role: "payload", of: (m) => m.inbound?.headers ?? m.params ?? null },
  trace: { type: "text", role: "payload", of: (m) => (m.trace ? JSON.stringify(m.trace) : null) },
  extra: { type: "text", role: "payload", of: (m) => m.extra },
  body: { type: "bytea", role: "payload", of: (m) => m.body },
} satisfies Record<string, Column>;

type Columns = typeof COLUMNS;
type Name = keyof Columns;

/** The value of each column, as a new message gives it. */
export type MessageValues = { [N in Name]: ReturnType<Columns[N]["of"]> };

/** The names of the columns that have a role. */
export type ColumnWith<Role extends Column["role"]> = {
  [N in Name]: Columns[N]["role"] extends Role ? N : never;
}[Name];

export const MESSAGE_COLUMNS: readonly (Column & { name: Name })[] = Object.entries(COLUMNS).map(([name, column]) => ({
  name: name as Name,
  ...column,
}));

export function columnsWith<Role extends Column["role"]>(...roles: Role[]): ColumnWith<Role>[] {
  return MESSAGE_COLUMNS.filter(({ role }) => roles.includes(role as Role)).map(({ name }) => name as ColumnWith<Role>);
}
