import type { IdempotencyKey } from "../../../domain/idempotency.js";
import { type Page, type PageRequest, pageOf } from "../../../domain/paging.js";
import type { Receipt } from "../../accepting.js";
import { noteReconciliation } from "../alerts/noting.js";
import { idempotently } from "../idempotency.js";
import { paged } from "../keyset.js";
import { lookup, write } from "../operation.js";
import type { Db, Row } from "../tables.js";

/** Each log keeps this many entries for a source. The oldest make room, so no flood can fill the disk. */
const MAX_LOG_ENTRIES = 1000;

type Log = "rejections" | "reconciliations";

export type ReconcilerState = Row<"reconcilers">;

/** Says whether the source still exists. The pruner empties a deleted one's logs once, so a later row would stay for ever. */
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

const listOf =
  <Name extends Log>(log: Name) =>
  async (db: Db, ownerKey: number, page: PageRequest): Promise<Page<Row<Name>>> => {
    const query = db
      .selectFrom(log as Log)
      .selectAll()
      .where("owner_id", "=", ownerKey);
    return pageOf(await paged(query, "public_id", page).execute(), page, (row) => row.public_id) as Page<never>;
  };

export const sourceLogs = {
  rejections: lookup(listOf("rejections")),

  reconciliations: lookup(listOf("reconciliations")),

  reconciler: lookup(
    (db, ownerKey: number, name: string): Promise<ReconcilerState | undefined> =>
      db
        .selectFrom("reconcilers")
        .selectAll()
        .where("owner_id", "=", ownerKey)
        .where("name", "=", name)
        .executeTakeFirst(),
  ),

  /** Remembers a nonce that came with a repeated event, and so was not stored with a message. */
  noteNonce: write((trx, idempotency: IdempotencyKey) =>
    idempotently(trx, idempotency, async (): Promise<Receipt[]> => [["", 0, idempotency.now]]),
  ),

  noteRejection: write(async (trx, entry: Row<"rejections">) => {
    if (!(await isLive(trx, entry.owner_id))) return;
    await trx.insertInto("rejections").values(entry).execute();
    await trim(trx, "rejections", entry.owner_id);
  }),

  /** A job's next state and the record of its run commit together. Its cursor never moves back. */
  noteReconciliation: write(async (trx, entry: Row<"reconciliations">, state: ReconcilerState) => {
    if (!(await isLive(trx, entry.owner_id))) return;
    await trx
      .insertInto("reconcilers")
      .values(state)
      .onConflict((conflict) =>
        conflict.columns(["owner_id", "name"]).doUpdateSet(state).where("reconcilers.cursor", "<=", state.cursor),
      )
      .execute();
    await trx.insertInto("reconciliations").values(entry).execute();
    await noteReconciliation(trx, entry, state.failed === 1);
    await trim(trx, "reconciliations", entry.owner_id);
  }),
};
