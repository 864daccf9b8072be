import { type RawBuilder, sql } from "kysely";
import { notFound } from "../../../domain/errors.js";
import type { IdempotencyKey } from "../../../domain/idempotency.js";
import { type Page, type PageRequest, pageOf } from "../../../domain/paging.js";
import { note } from "../alerts/noting.js";
import { transactIdempotently } from "../idempotency.js";
import { paged } from "../keyset.js";
import type { Db } from "../tables.js";
import { payloadExpiryOf } from "./outbox-copies.js";

/** Longer than any valid name, so that a cut one is still refused. The index by application has the same number. */
const MAX_NAME = 300;
const PREVIEW_BYTES = 1024;

/** Any program may have written it, so nothing about it is known to be valid, not even that its text is UTF-8. */
export interface OutboxRow {
  key: number;
  app: string | null;
  type: string | null;
  eventId: string | null;
  orderingKey: string | null;
  apiVersion: string | null;
  dataBytes: number;
  /** Null if it is missing or too large. */
  data: Uint8Array | null;
  options: string | null;
}

export interface RefusedRow extends Pick<OutboxRow, "key" | "app" | "type" | "eventId" | "dataBytes" | "data"> {
  reason: string;
  refusedAt: number;
}

export interface WaitingRequest {
  limit: number;
  maxBytes: number;
  maxDataBytes: number;
  /** Only the rows that name their application by one of these, up to this key. */
  only?: { apps: string[]; upToKey: number };
  exceptApps?: string[];
}

export interface OutboxReads {
  /** Whatever is visible, oldest first. There is no cursor, so a row that commits late is found all the same. */
  waiting(request: WaitingRequest): Promise<OutboxRow[]>;
  /** The key of the last waiting row, for each of these names of applications that has any. */
  lastWaiting(apps: string[]): Promise<{ app: string | null; key: number }[]>;
  /** `data` is only its start. */
  refused(page: PageRequest): Promise<Page<RefusedRow>>;
}

export interface OutboxWrites {
  refuse(key: number, reason: string, now: number): Promise<void>;
  /** Removes a waiting row that repeats an event. */
  drop(key: number): Promise<void>;
  retryRefused(key: number, idempotency: IdempotencyKey | null): Promise<void>;
  deleteRefused(key: number): Promise<void>;
}

/** The one thing here that the two databases spell differently: a text column's bytes. */
export type BytesOf = (column: RawBuilder<unknown>) => RawBuilder<Uint8Array | null>;

const name = (column: string): RawBuilder<string | null> =>
  sql`substr(cast(${sql.ref(column)} as text), 1, ${sql.lit(MAX_NAME)})`;
const NAMES = ["id as key", name("app").as("app"), name("type").as("type"), name("event_id").as("eventId")] as const;
const DATA_BYTES = sql<number>`coalesce(octet_length(data), 0)`;

export function outboxReads(db: Db, bytesOf: BytesOf): OutboxReads {
  const data = bytesOf(sql.ref("data"));
  return {
    async waiting({ limit, maxBytes, maxDataBytes, only, exceptApps = [] }) {
      const waiting = db.selectFrom("outbox").where("refused_at", "is", null).orderBy("id");
      const wanted = only ? waiting.where(name("app"), "in", only.apps).where("id", "<=", only.upToKey) : waiting;
      const sizes = await wanted
        .$if(exceptApps.length > 0, (rows) => rows.where(sql`coalesce(app, '')`, "not in", exceptApps))
        .select(["id", sql<number>`${DATA_BYTES} + coalesce(octet_length(options), 0)`.as("bytes")])
        .limit(limit)
        .execute();
      const keys: number[] = [];
      let total = 0;
      for (const { id, bytes } of sizes) {
        if (total >= maxBytes) break;
        keys.push(id);
        total += bytes;
      }
      if (keys.length === 0) return [];
      return (
        waiting
          .select([
            ...NAMES,
            name("ordering_key").as("orderingKey"),
            name("api_version").as("apiVersion"),
            DATA_BYTES.as("dataBytes"),
          ])
          .select(sql<Uint8Array | null>`case when ${DATA_BYTES} <= ${maxDataBytes} then ${data} end`.as("data"))
          // A raw payload travels escaped in here. One that is cut short is no longer JSON, and is refused.
          .select(
            sql<string | null>`substr(cast(options as text), 1, cast(${7 * maxDataBytes + 1_000_000} as integer))`.as(
              "options",
            ),
          )
          .where("id", "in", keys)
          .execute()
      );
    },

    lastWaiting: (apps) =>
      db
        .selectFrom("outbox")
        .select([name("app").as("app"), sql<number>`max(id)`.as("key")])
        .where("refused_at", "is", null)
        .where(name("app"), "in", apps)
        .groupBy(name("app"))
        .execute(),

    async refused(page) {
      const query = db
        .selectFrom("outbox")
        .select([...NAMES, DATA_BYTES.as("dataBytes"), "refused_reason as reason", "refused_at as refusedAt"])
        .select(sql<Uint8Array | null>`substr(${data}, 1, ${sql.lit(PREVIEW_BYTES)})`.as("data"))
        .where("refused_at", "is not", null)
        .$narrowType<{ reason: string; refusedAt: number }>();
      return pageOf(await paged(query, "id", page).execute(), page, (row) => String(row.key));
    },
  };
}

export function outboxWrites(db: Db): OutboxWrites {
  return {
    refuse: (key, reason, now) =>
      db.transaction().execute(async (trx) => {
        const refusal = {
          refused_at: now,
          refused_reason: reason,
          payload_expires_at: await payloadExpiryOf(trx, key),
        };
        const waiting = trx.updateTable("outbox").where("id", "=", key).where("refused_at", "is", null);
        const { numUpdatedRows } = await waiting.set(refusal).executeTakeFirstOrThrow();
        // Without the reason, which may quote the data.
        if (numUpdatedRows) await note(trx, "refused", null, now, { rowId: String(key) });
      }),

    async drop(key) {
      await db.deleteFrom("outbox").where("id", "=", key).execute();
    },

    retryRefused: (key, idempotency) =>
      transactIdempotently(db, idempotency, async (trx) => {
        const waitingAgain = trx.updateTable("outbox").set({ refused_at: null, refused_reason: null });
        const { numUpdatedRows } = await waitingAgain
          .where("id", "=", key)
          .where("refused_at", "is not", null)
          .executeTakeFirstOrThrow();
        if (!numUpdatedRows) throw notFound("refused outbox row", String(key));
      }),

    async deleteRefused(key) {
      const { numDeletedRows } = await db
        .deleteFrom("outbox")
        .where("id", "=", key)
        .where("refused_at", "is not", null)
        .executeTakeFirstOrThrow();
      if (!numDeletedRows) throw notFound("refused outbox row", String(key));
    },
  };
}
