import { HookwrightError } from "../../../domain/errors.js";
import type { IdempotencyKey } from "../../../domain/idempotency.js";
import { OWNER_WORDS, type OwnerKind, type OwnerRecord } from "../../../domain/records.js";
import { requireKey } from "../access/key-check.js";
import { transactIdempotently } from "../idempotency.js";
import { deleteRowsOf } from "../outbox/outbox-copies.js";
import type { Db, Row } from "../tables.js";
import { findOwner, getOwner, type OwnerFields, toOwner } from "./owners.js";

export interface OwnerWrites {
  create(request: {
    kind: OwnerKind;
    id: string;
    fields: OwnerFields;
    /** Of the key that sealed the fields, if any are. */
    keyFingerprint?: string;
    now: number;
    /** What to do when the uid is taken. */
    ifExists: "conflict" | "get";
    idempotency: IdempotencyKey | null;
  }): Promise<{ owner: OwnerRecord; created: boolean }>;
  update(kind: OwnerKind, ref: string, changes: Partial<OwnerFields>, now: number): Promise<OwnerRecord>;
  /** For fields that were worked out from `owner`. Rejects with `stale_revision` if that has changed since. */
  revise(request: {
    owner: OwnerRecord;
    fields: OwnerFields;
    keyFingerprint: string;
    now: number;
    idempotency: IdempotencyKey | null;
  }): Promise<{ owner: OwnerRecord }>;
  /** Hides the owner and forgets its secrets at once. The pruner removes the rest. Resolves to its key. */
  remove(kind: OwnerKind, ref: string, now: number): Promise<number>;
}

type Columns = Pick<
  Row<"owners">,
  "uid" | "name" | "metadata" | "throttle_rate" | "settings" | "sealed" | "reconciles"
>;

function toColumns({
  uid,
  name,
  metadata,
  throttleRate,
  settings = "",
  sealed = "",
  reconciles,
}: OwnerFields): Columns {
  return {
    uid,
    name,
    metadata: JSON.stringify(metadata),
    throttle_rate: throttleRate,
    settings,
    sealed,
    reconciles: reconciles ? 1 : 0,
  };
}

function uidTaken(kind: OwnerKind, uid: string | null): HookwrightError {
  return new HookwrightError("conflict", `Another ${OWNER_WORDS[kind]} has the uid ${JSON.stringify(uid)}.`);
}

const keyOf = ({ owner }: { owner: OwnerRecord }): { owner_id: number } => ({ owner_id: owner.key });

async function replace(trx: Db, owner: OwnerRecord, changes: Partial<OwnerFields>, now: number): Promise<OwnerRecord> {
  const fields = { ...owner, ...changes };
  if (fields.uid !== null && fields.uid !== owner.uid && (await findOwner(trx, owner.kind, fields.uid)))
    throw uidTaken(owner.kind, fields.uid);
  const row = await trx
    .updateTable("owners")
    .set((eb) => ({ ...toColumns(fields), updated_at: now, version: eb("version", "+", 1) }))
    .where("id", "=", owner.key)
    .returningAll()
    .executeTakeFirstOrThrow();
  return toOwner(row);
}

/** Makes every cached route of this owner stale. Rejects if the owner has been deleted. */
export async function touchOwner(trx: Db, ownerKey: number): Promise<void> {
  const { numUpdatedRows } = await trx
    .updateTable("owners")
    .set((eb) => ({ version: eb("version", "+", 1) }))
    .where("id", "=", ownerKey)
    .where("deleted_at", "is", null)
    .executeTakeFirstOrThrow();
  if (!numUpdatedRows) throw new HookwrightError("not_found", "The application or source has been deleted.");
}

/** The columns that turn an endpoint into a marker for its history, with nothing of its owner's left in it. */
export function erasedEndpoint(now: number): Pick<Row<"endpoints">, "uid" | "sealed" | "deleted_at"> {
  return { uid: null, sealed: "", deleted_at: now };
}

export function ownerWrites(db: Db): OwnerWrites {
  return {
    create: ({ kind, id, fields, keyFingerprint, now, ifExists, idempotency }) =>
      transactIdempotently(
        db,
        idempotency,
        async (trx) => {
          if (keyFingerprint) await requireKey(trx, keyFingerprint);
          const existing = fields.uid === null ? undefined : await findOwner(trx, kind, fields.uid);
          if (existing) {
            if (ifExists === "conflict") throw uidTaken(kind, fields.uid);
            return { owner: existing, created: false };
          }
          const row = await trx
            .insertInto("owners")
            .values({ ...toColumns(fields), kind, public_id: id, created_at: now, updated_at: now })
            .returningAll()
            .executeTakeFirstOrThrow();
          return { owner: toOwner(row), created: true };
        },
        keyOf,
      ),

    revise: ({ owner, fields, keyFingerprint, now, idempotency }) =>
      transactIdempotently(
        db,
        idempotency,
        async (trx) => {
          await requireKey(trx, keyFingerprint);
          if ((await getOwner(trx, owner.kind, owner.id, true)).version !== owner.version)
            throw new HookwrightError("stale_revision", "The source is being changed by another call. Try again.");
          return { owner: await replace(trx, owner, fields, now) };
        },
        keyOf,
      ),

    update: (kind, ref, changes, now) =>
      db.transaction().execute(async (trx) => replace(trx, await getOwner(trx, kind, ref, true), changes, now)),

    remove: (kind, ref, now) =>
      db.transaction().execute(async (trx) => {
        const { key, id, uid } = await getOwner(trx, kind, ref, true);
        await touchOwner(trx, key);
        // Now, while its uid is known, and before another application can take that.
        if (kind === "app") await deleteRowsOf(trx, { id, uid });
        await trx
          .updateTable("owners")
          .set({ uid: null, name: "", metadata: "{}", settings: "", sealed: "", reconciles: 0, deleted_at: now })
          .where("id", "=", key)
          .execute();
        await trx
          .updateTable("endpoints")
          .set((eb) => ({ ...erasedEndpoint(now), revision: eb("revision", "+", 1) }))
          .where("owner_id", "=", key)
          .execute();
        const itsEndpoints = trx.selectFrom("endpoints").select("id").where("owner_id", "=", key);
        await trx.deleteFrom("consumers").where("endpoint_id", "in", itsEndpoints).execute();
        await trx.deleteFrom("idempotency").where("owner_id", "=", key).execute();
        await trx.deleteFrom("portal_tokens").where("owner_id", "=", key).execute();
        return key;
      }),
  };
}
