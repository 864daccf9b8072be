import { type Expression, expressionBuilder, type SqlBool, sql } from "kysely";
import { DAY, HOUR, MIB } from "../../../domain/quantities.js";
import type { Db, Tables } from "../tables.js";

// Erasure must reach the outbox too, since a row there holds a payload. The row names its application only by text.

/** This is more than any row that `publish` writes. */
const MAX_OPTIONS_BYTES = 256 * MIB;

export interface AppNames {
  id: string;
  uid: string | null;
}

const eb = expressionBuilder<Tables, "outbox">();
const isFor = ({ id, uid }: AppNames): Expression<SqlBool> => eb("app", "in", [id, uid ?? id]);
/** `publish` starts the options with `{"id":"msg_…"`. */
const MESSAGE_ID = sql<string | null>`substr(options, 8, 31)`;

export async function deleteRowsOf(trx: Db, app: AppNames, which: "all" | "refused" = "all"): Promise<void> {
  const rows = trx.deleteFrom("outbox").where(isFor(app));
  await (which === "all" ? rows : rows.where("refused_at", "is not", null)).execute();
}

/**
 * Deletes the refused rows that have one of `refs` as their id or `eventId`. Resolves to the ids and event ids of those
 * rows.
 */
export async function deleteRefused(trx: Db, app: AppNames, refs: string[]): Promise<(string | null)[]> {
  if (refs.length === 0) return [];
  const rows = await trx
    .deleteFrom("outbox")
    .where("refused_at", "is not", null)
    .where(isFor(app))
    .where(eb.or([eb("event_id", "in", refs), eb(MESSAGE_ID, "in", refs)]))
    .returning(["event_id", MESSAGE_ID.as("id")])
    .execute();
  return rows.flatMap((row) => [row.event_id, row.id]);
}

/**
 * Deletes the rows that have these messages' event ids. Only an erasure does so, since a refused row may be a different
 * event.
 */
export async function deleteRepeats(trx: Db, messageKeys: number[]): Promise<void> {
  const named = trx
    .selectFrom("messages")
    .innerJoin("owners", "owners.id", "messages.owner_id")
    .where("messages.id", "in", messageKeys)
    .where("messages.event_id", "is not", null)
    .where("owners.kind", "=", "app");
  for (const name of ["owners.public_id", "owners.uid"] as const) {
    const pairs = named.select([name, "messages.event_id"]);
    await trx.deleteFrom("outbox").where(sql<SqlBool>`(app, event_id) in ${pairs}`).execute();
  }
}

/** Reads the time at which the row's publisher asked for its payload to go, if it did. */
export async function payloadExpiryOf(trx: Db, key: number): Promise<number | null> {
  const row = await trx
    .selectFrom("outbox")
    .select("options")
    .where("id", "=", key)
    .where(sql`octet_length(options)`, "<", MAX_OPTIONS_BYTES)
    .executeTakeFirst();
  try {
    const { createdAt, fields } = JSON.parse(row?.options ?? "") as {
      createdAt: number;
      fields: Record<string, number | null>;
    };
    const [hours, days] = [fields.payloadRetentionHours, fields.payloadRetentionPeriod];
    const at = createdAt + (typeof hours === "number" ? hours * HOUR : (days ?? Number.NaN) * DAY);
    return Number.isSafeInteger(at) ? at : null;
  } catch {
    // Any program may have written the options. If they cannot be read, the server's retention applies.
    return null;
  }
}
