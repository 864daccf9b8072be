import { expressionBuilder, type RawBuilder, sql } from "kysely";
import type { AuditRecord } from "../../../domain/audit.js";
import { notFound } from "../../../domain/errors.js";
import type { IdempotencyKey } from "../../../domain/idempotency.js";
import { type Page, type PageRequest, pageOf } from "../../../domain/paging.js";
import { note } from "../alerts/noting.js";
import { writeEntry } from "../audit/writing.js";
import { idempotently } from "../idempotency.js";
import { paged } from "../keyset.js";
import { erasing, lookup, scan, write } from "../operation.js";
import { withinBytes } from "../retention/erasing.js";
import type { Db, Row, Tables } from "../tables.js";
import { payloadExpiryOf } from "./outbox-copies.js";

/**
 * This is longer than any valid name, so that a name which is cut short is still refused. The index by application has
 * the same number.
 */
const MAX_NAME = 300;
const PREVIEW_BYTES = 1024;

/**
 * Any program may have written an outbox row, so nothing about it is known to be valid, not even that its text is
 * UTF-8.
 */
export interface OutboxRow {
  key: number;
  app: string | null;
  type: string | null;
  eventId: string | null;
  orderingKey: string | null;
  apiVersion: string | null;
  dataBytes: number;
  /** The data is null if it is missing or too large. */
  data: Uint8Array | null;
  options: string | null;
}

export interface RefusedRow extends Pick<OutboxRow, "key" | "app" | "type" | "eventId" | "dataBytes" | "data"> {
  reason: string;
  refusedAt: number;
  input: string | null;
  position: string | null;
}

/** What an input has made of one of its records. */
export type RecordValues = Pick<
  Row<"outbox">,
  "app" | "type" | "data" | "event_id" | "options" | "input_record" | "refused_at" | "refused_reason"
>;

/** A refused row to relay again. It has `values` if its input has read the record anew. */
export type Retry = { key: number; values: RecordValues | null };

export interface WaitingRequest {
  limit: number;
  maxBytes: number;
  maxDataBytes: number;
  /** This keeps to the rows that name their application by one of `apps`, up to the key. */
  only?: { apps: string[]; upToKey: number };
  exceptApps?: string[];
}

const name = (column: string): RawBuilder<string | null> =>
  sql`substr(cast(${sql.ref(column)} as text), 1, ${sql.lit(MAX_NAME)})`;
const NAMES = ["id as key", name("app").as("app"), name("type").as("type"), name("event_id").as("eventId")] as const;
const DATA_BYTES = sql<number>`coalesce(octet_length(data), 0)`;

/** The data is read as bytes, because reading it as text would hide that it is not UTF-8. */
const DATA = expressionBuilder<Tables, "outbox">().cast<Uint8Array | null>("data", "blob");

/** Resolves to false if the row is not a refused one. */
export async function putBack(trx: Db, { key, values }: Retry): Promise<boolean> {
  const refused = trx.updateTable("outbox").where("id", "=", key).where("refused_at", "is not", null);
  const waitingAgain = refused.set({ refused_at: null, refused_reason: null, ...values });
  return (await waitingAgain.executeTakeFirstOrThrow()).numUpdatedRows > 0;
}

export const outbox = {
  /**
   * Reads the rows that are visible, oldest first. There is no cursor, so a row that commits late is found all the
   * same.
   */
  waiting: lookup(async (db, { limit, maxBytes, maxDataBytes, only, exceptApps = [] }: WaitingRequest) => {
    const waiting = db.selectFrom("outbox").where("refused_at", "is", null).orderBy("id");
    const wanted = only ? waiting.where(name("app"), "in", only.apps).where("id", "<=", only.upToKey) : waiting;
    const sizes = await wanted
      .$if(exceptApps.length > 0, (rows) => rows.where(sql`coalesce(app, '')`, "not in", exceptApps))
      .select(["id", sql<number>`${DATA_BYTES} + coalesce(octet_length(options), 0)`.as("size")])
      .limit(limit)
      .execute();
    const keys = withinBytes(sizes, maxBytes);
    if (keys.length === 0) return [];
    return (
      waiting
        .select([
          ...NAMES,
          name("ordering_key").as("orderingKey"),
          name("api_version").as("apiVersion"),
          DATA_BYTES.as("dataBytes"),
        ])
        .select(sql<Uint8Array | null>`case when ${DATA_BYTES} <= ${maxDataBytes} then ${DATA} end`.as("data"))
        // A raw payload travels escaped in the options. Options that are cut short are no longer JSON, so the row is
        // refused.
        .select(
          sql<string | null>`substr(cast(options as text), 1, cast(${7 * maxDataBytes + 1_000_000} as integer))`.as(
            "options",
          ),
        )
        .where("id", "in", keys)
        .execute()
    );
  }),

  /** Finds the key of the last waiting row, for each of these names of applications that has any. */
  lastWaiting: lookup(
    (db, apps: string[]): Promise<{ app: string | null; key: number }[]> =>
      db
        .selectFrom("outbox")
        .select([name("app").as("app"), sql<number>`max(id)`.as("key")])
        .where("refused_at", "is", null)
        .where(name("app"), "in", apps)
        .groupBy(name("app"))
        .execute(),
  ),

  /** Lists the refused rows, each with only the start of its `data`. */
  refused: scan(async (db, page: PageRequest, inputId?: string): Promise<Page<RefusedRow>> => {
    const query = db
      .selectFrom("outbox")
      .select([...NAMES, DATA_BYTES.as("dataBytes"), "refused_reason as reason", "refused_at as refusedAt"])
      .select(sql<Uint8Array | null>`substr(${DATA}, 1, ${sql.lit(PREVIEW_BYTES)})`.as("data"))
      .select((row) => [
        "input_position as position",
        row.fn
          .coalesce(row.selectFrom("inputs").select("name").whereRef("public_id", "=", "input_id"), "input_id")
          .as("input"),
      ])
      .where("refused_at", "is not", null)
      .$if(inputId !== undefined, (rows) => rows.where("input_id", "=", inputId as string))
      .$narrowType<{ reason: string; refusedAt: number }>();
    return pageOf(await paged(query, "id", page).execute(), page, (row) => String(row.key));
  }),

  refuse: write(async (trx, key: number, reason: string, now: number) => {
    const refusal = {
      refused_at: now,
      refused_reason: reason,
      payload_expires_at: await payloadExpiryOf(trx, key),
    };
    const waiting = trx.updateTable("outbox").where("id", "=", key).where("refused_at", "is", null);
    const { numUpdatedRows } = await waiting.set(refusal).executeTakeFirstOrThrow();
    // The notice leaves out the reason, which may quote the data.
    if (numUpdatedRows) await note(trx, "refused", null, now, { rowId: String(key) });
  }),

  /** Removes a waiting row that repeats an event. */
  drop: erasing(
    write(async (trx, key: number) => {
      await trx.deleteFrom("outbox").where("id", "=", key).execute();
    }),
  ),

  retryRefused: write((trx, retry: Retry, entry: AuditRecord, idempotency: IdempotencyKey | null) =>
    idempotently(trx, idempotency, async () => {
      if (!(await putBack(trx, retry))) throw notFound("refused outbox row", String(retry.key));
      await writeEntry(trx, entry);
    }),
  ),

  deleteRefused: erasing(
    write(async (trx, key: number, entry: AuditRecord) => {
      const { numDeletedRows } = await trx
        .deleteFrom("outbox")
        .where("id", "=", key)
        .where("refused_at", "is not", null)
        .executeTakeFirstOrThrow();
      if (!numDeletedRows) throw notFound("refused outbox row", String(key));
      await writeEntry(trx, entry);
    }),
  ),
};
