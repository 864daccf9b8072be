import { type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { MIB } from "../../../domain/quantities.js";
import { anyHolds } from "../../../domain/text-search.js";
import { CONTENT_BYTES } from "../content.js";
import { numbers } from "../indexes.js";
import type { Db, Tables } from "../tables.js";
import type { PageRange } from "./page-ranges.js";
import { payloadHolds, TEXT_COLUMNS } from "./payload-text.js";

/** One page reads no more payloads once it has read this much. */
const MAX_SEARCH_BYTES = 8 * MIB;
/** Payloads are read in batches, so that a page that fills early reads few, and no batch holds the event loop for long. */
const BATCH_BYTES = MIB / 2;
const BATCH_ROWS = 500;

export interface TextSearch {
  /** The text that is searched for, folded. */
  sought: string;
  /** Without this, only ids and tags are searched, and no payload is read. */
  inPayloads: boolean;
  hidesTokens: boolean;
}

async function keysHolding(db: Db, keys: number[], search: TextSearch): Promise<Set<number>> {
  const payloads = db.selectFrom("messages").select([...TEXT_COLUMNS, "body"]);
  const rows = await payloads.where("id", "in", numbers(keys)).execute();
  return new Set(rows.filter((row) => payloadHolds(row, search)).map(({ id }) => id));
}

/**
 * Narrows a page's range to the messages that hold a text. `candidates` are those of the range that pass the list's other
 * filters, in the order of the scan. If the bytes run out, the range ends there, with `cursor` as its edge's id.
 */
export async function narrowToText(
  db: Db,
  range: PageRange,
  candidates: SelectQueryBuilder<Tables, "messages", object>,
  search: TextSearch,
  { limit, cursor }: { limit: number; cursor: "id" | "public_id" },
): Promise<PageRange> {
  const size = search.inPayloads ? CONTENT_BYTES : sql<null>`null`;
  const rows = await candidates
    .select(["id", "public_id", "event_id", "tags", "created_at", size.as("size")])
    .execute();
  const keys: number[] = [];
  let [read, bytes] = [0, 0];
  while (read < rows.length && keys.length <= limit && bytes < MAX_SEARCH_BYTES) {
    const [first, batchEnd] = [read, Math.min(bytes + BATCH_BYTES, MAX_SEARCH_BYTES)];
    while (read < rows.length && read - first < BATCH_ROWS && bytes < batchEnd) bytes += rows[read++]?.size ?? 0;
    const batch = rows.slice(first, read);
    const stored = batch.flatMap(({ id, size }) => (size === null ? [] : id));
    const holding = stored.length > 0 ? await keysHolding(db, stored, search) : undefined;
    for (const { id, public_id, event_id, tags } of batch)
      if (holding?.has(id) || anyHolds([public_id, event_id, tags], search.sought)) keys.push(id);
  }
  const where = sql<SqlBool>`${sql.ref("messages.id")} in ${numbers(keys.slice(0, limit + 1))}`;
  const last = read < rows.length ? rows[read - 1] : undefined;
  return last ? { where, edge: { id: String(last[cursor]), at: last.created_at } } : { ...range, where };
}
