import { sql } from "kysely";
import type { AuditRecord } from "../../../domain/audit.js";
import type { IdempotencyKey } from "../../../domain/idempotency.js";
import { MIB } from "../../../domain/quantities.js";
import { note } from "../alerts/noting.js";
import { writeEntry } from "../audit/writing.js";
import { idempotently } from "../idempotency.js";
import { countUpTo } from "../indexes.js";
import { lookup, write } from "../operation.js";
import { putBack, type RecordValues, type Retry } from "../outbox/outbox.js";
import { withinBytes } from "../retention/erasing.js";

// An input commits each record as an outbox row. The relay then orders, stores or refuses it, as it does any other row.

export const MAX_RECORDS = 500;
const MAX_REREAD_BYTES = 8 * MIB;

export interface NewRecord {
  /** A second record with this hash is a repeat. */
  hash: string | null;
  position: string;
  values: RecordValues;
}

export interface RefusedRecord {
  key: number;
  inputId: string;
  /** It is null if the record could not be read. */
  type: string | null;
  data: string | null;
  record: string | null;
}

export const inputRecords = {
  /** Adds a row for each record that has not been added before, in their order. */
  add: write(async (trx, inputId: string, records: NewRecord[], now: number): Promise<void> => {
    const hashes = new Set(records.flatMap(({ hash }) => hash ?? []));
    const keys = trx.insertInto("input_keys").values([...hashes].map((hash) => ({ hash, created_at: now })));
    const taken = keys.onConflict((conflict) => conflict.column("hash").doNothing()).returning("hash");
    const unseen = new Set(hashes.size > 0 ? (await taken.execute()).map(({ hash }) => hash) : []);
    const rows = records
      .filter(({ hash }) => hash === null || unseen.delete(hash))
      .map(({ position, values }) => ({ ...values, input_id: inputId, input_position: position }));
    if (rows.length === 0) return;
    const added = await trx.insertInto("outbox").values(rows).returning(["id", "refused_at"]).execute();
    for (const { id, refused_at } of added)
      if (refused_at !== null) await note(trx, "refused", null, now, { rowId: String(id) });
  }),

  /** Counts the outbox's rows that wait for the relay. */
  countWaiting: lookup((db, limit: number) =>
    countUpTo(db, db.selectFrom("outbox").where("refused_at", "is", null), limit),
  ),

  /** Reads one refused record by its key, or a batch of those of an input that come after a key. */
  refused: lookup(async (db, which: { key: number } | { inputId: string; after: number }): Promise<RefusedRecord[]> => {
    const all = db.selectFrom("outbox").where("refused_at", "is not", null).where("input_id", "is not", null);
    const chosen =
      "key" in which
        ? all.where("id", "=", which.key)
        : all.where("input_id", "=", which.inputId).where("id", ">", which.after);
    const sizes = chosen.select(["id", sql<number | null>`octet_length(data)`.as("size")]).orderBy("id");
    const keys = withinBytes(await sizes.limit(MAX_RECORDS).execute(), MAX_REREAD_BYTES);
    if (keys.length === 0) return [];
    return all
      .select(["id as key", "input_id as inputId", "type", "data", "input_record as record"])
      .where("id", "in", keys)
      .orderBy("id")
      .$narrowType<{ inputId: string }>()
      .execute();
  }),

  /** Records that all of an input's refused records are about to be retried. */
  beginRetry: write((trx, entry: AuditRecord, idempotency: IdempotencyKey | null) =>
    idempotently(trx, idempotency, () => writeEntry(trx, entry)),
  ),

  retry: write(async (trx, retries: Retry[]) => {
    for (const retry of retries) await putBack(trx, retry);
  }),
};
