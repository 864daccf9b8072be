import type { IdempotencyKey } from "../../../domain/idempotency.js";
import { type Page, type PageRequest, pageOf } from "../../../domain/paging.js";
import type { Receipt } from "../../accepting.js";
import { noteRun } from "../alerts/noting.js";
import { transactIdempotently } from "../idempotency.js";
import { paged } from "../keyset.js";
import type { Db, Row } from "../tables.js";

/** For each source, of each log. The oldest make room, so no flood can fill the disk. */
const MAX_LOG_ENTRIES = 1000;

type Log = "rejections" | "reconciliations";

export type ReconcilerState = Row<"reconcilers">;

export interface SourceLogReads {
  rejections(ownerKey: number, page: PageRequest): Promise<Page<Row<"rejections">>>;
  reconciliations(ownerKey: number, page: PageRequest): Promise<Page<Row<"reconciliations">>>;
  reconciler(ownerKey: number, name: string): Promise<ReconcilerState | undefined>;
}

export interface SourceLogWrites {
  /** For a nonce that came with a repeat, and so stored no message. */
  noteNonce(idempotency: IdempotencyKey): Promise<unknown>;
  noteRejection(entry: Row<"rejections">): Promise<void>;
  /** A job's next state and the record of its run commit together. Its cursor never moves back. */
  noteReconciliation(entry: Row<"reconciliations">, state: ReconcilerState): Promise<void>;
}

/** The pruner empties a deleted source's logs once, so a row written after that would stay for ever. */
async function isLive(trx: Db, ownerKey: number): Promise<boolean> {
  const owner = trx.selectFrom("owners").select("id").where("id", "=", ownerKey).where("deleted_at", "is", null);
  return (await owner.executeTakeFirst()) !== undefined;
}

async function trim(trx: Db, log: Log, ownerKey: number): Promise<void> {
  const newest = trx.selectFrom(log).select("public_id").where("owner_id", "=", ownerKey).orderBy("public_id", "desc");
  const extra = await newest.offset(MAX_LOG_ENTRIES).limit(1).executeTakeFirst();
  if (extra)
    await trx.deleteFrom(log).where("owner_id", "=", ownerKey).where("public_id", "<=", extra.public_id).execute();
}

export function sourceLogReads(db: Db): SourceLogReads {
  const list =
    <Name extends Log>(log: Name) =>
    async (ownerKey: number, page: PageRequest): Promise<Page<Row<Name>>> => {
      const query = db
        .selectFrom(log as Log)
        .selectAll()
        .where("owner_id", "=", ownerKey);
      return pageOf(await paged(query, "public_id", page).execute(), page, (row) => row.public_id) as Page<never>;
    };
  return {
    rejections: list("rejections"),
    reconciliations: list("reconciliations"),
    reconciler: (ownerKey, name) =>
      db
        .selectFrom("reconcilers")
        .selectAll()
        .where("owner_id", "=", ownerKey)
        .where("name", "=", name)
        .executeTakeFirst(),
  };
}

export function sourceLogWrites(db: Db): SourceLogWrites {
  return {
    noteNonce: (idempotency) =>
      transactIdempotently(db, idempotency, async (): Promise<Receipt[]> => [["", 0, idempotency.now]]),

    noteRejection: (entry) =>
      db.transaction().execute(async (trx) => {
        if (!(await isLive(trx, entry.owner_id))) return;
        await trx.insertInto("rejections").values(entry).execute();
        await trim(trx, "rejections", entry.owner_id);
      }),

    noteReconciliation: (entry, state) =>
      db.transaction().execute(async (trx) => {
        if (!(await isLive(trx, entry.owner_id))) return;
        await trx
          .insertInto("reconcilers")
          .values(state)
          .onConflict((conflict) =>
            conflict.columns(["owner_id", "name"]).doUpdateSet(state).where("reconcilers.cursor", "<=", state.cursor),
          )
          .execute();
        await trx.insertInto("reconciliations").values(entry).execute();
        await noteRun(trx, entry, state.failed === 1);
        await trim(trx, "reconciliations", entry.owner_id);
      }),
  };
}
