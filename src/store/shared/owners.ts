import { type Expression, type SqlBool, sql } from "kysely";
import { HookwrightError, notFound } from "../../domain/errors.js";
import { isId } from "../../domain/ids.js";
import { mapPage, type Page, type PageRequest, pageOf } from "../../domain/paging.js";
import type { OwnerRecord } from "../../domain/records.js";
import { paged } from "./keyset.js";
import { type Once, transactOnce } from "./once.js";
import type { Db, Row } from "./tables.js";

export type OwnerFields = Pick<OwnerRecord, "uid" | "name" | "metadata" | "throttleRate">;

export interface OwnerFilter {
  withEndpoints: boolean;
  withoutOnlyDisabledEndpoints: boolean;
  withoutOnlyUrlsUnder: string | undefined;
}

export interface OwnerReads {
  /** By id or uid. Rejects with `not_found`. */
  get(ref: string): Promise<OwnerRecord>;
  list(filter: OwnerFilter, page: PageRequest): Promise<Page<OwnerRecord>>;
}

export interface OwnerWrites {
  create(request: {
    id: string;
    fields: OwnerFields;
    now: number;
    /** What to do when the uid is taken. */
    ifExists: "conflict" | "get" | "replace";
    once: Once | null;
  }): Promise<{ owner: OwnerRecord; created: boolean }>;
  update(ref: string, changes: Partial<OwnerFields>, now: number): Promise<OwnerRecord>;
  /** Hides the owner and forgets its secrets at once. The pruner removes the rest. Resolves to its key. */
  remove(ref: string, now: number): Promise<number>;
}

function toOwner(row: Row<"owners">): OwnerRecord {
  return {
    key: row.id,
    id: row.public_id,
    uid: row.uid,
    name: row.name,
    metadata: JSON.parse(row.metadata) as Record<string, string>,
    throttleRate: row.throttle_rate,
    version: row.version,
    createdAt: row.created_at,
    updatedAt: row.updated_at,
  };
}

function toColumns(fields: OwnerFields): Pick<Row<"owners">, "uid" | "name" | "metadata" | "throttle_rate"> {
  const { uid, name } = fields;
  return { uid, name, metadata: JSON.stringify(fields.metadata), throttle_rate: fields.throttleRate };
}

async function find(db: Db, ref: string, lock = false): Promise<OwnerRecord | undefined> {
  const row = await db
    .selectFrom("owners")
    .selectAll()
    .where(isId("app", ref) ? "public_id" : "uid", "=", ref)
    .where("deleted_at", "is", null)
    .$if(lock, (query) => query.forNoKeyUpdate())
    .executeTakeFirst();
  return row && toOwner(row);
}

async function get(db: Db, ref: string, lock = false): Promise<OwnerRecord> {
  const owner = await find(db, ref, lock);
  if (!owner) throw notFound("application", ref);
  return owner;
}

function uidTaken(uid: string | null): HookwrightError {
  return new HookwrightError("conflict", `An application with the uid ${JSON.stringify(uid)} already exists.`);
}

async function replace(trx: Db, owner: OwnerRecord, changes: Partial<OwnerFields>, now: number): Promise<OwnerRecord> {
  const fields = { ...owner, ...changes };
  if (fields.uid !== null && fields.uid !== owner.uid && (await find(trx, fields.uid))) throw uidTaken(fields.uid);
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
  if (!numUpdatedRows) throw new HookwrightError("not_found", "The application has been deleted.");
}

/** The columns that turn an endpoint into a marker for its history, with nothing of its owner's left in it. */
export function erasedEndpoint(now: number): Pick<Row<"endpoints">, "uid" | "sealed" | "deleted_at"> {
  return { uid: null, sealed: "", deleted_at: now };
}

export function ownerReads(db: Db): OwnerReads {
  return {
    get: (ref) => get(db, ref),

    async list(filter, page) {
      const query = db
        .selectFrom("owners")
        .selectAll()
        .where("deleted_at", "is", null)
        .where((eb) => {
          const endpoints = eb
            .selectFrom("endpoints")
            .select("endpoints.id")
            .whereRef("endpoints.owner_id", "=", "owners.id")
            .where("endpoints.deleted_at", "is", null);
          const noneOr = (some: typeof endpoints): Expression<SqlBool> =>
            eb.or([eb.exists(some), eb.not(eb.exists(endpoints))]);
          const { withEndpoints, withoutOnlyDisabledEndpoints, withoutOnlyUrlsUnder: prefix } = filter;
          return eb.and([
            ...(withEndpoints ? [eb.exists(endpoints)] : []),
            ...(withoutOnlyDisabledEndpoints ? [noneOr(endpoints.where("disabled_reason", "is", null))] : []),
            ...(prefix ? [noneOr(endpoints.where(sql`substr(url, 1, ${prefix.length})`, "<>", prefix))] : []),
          ]);
        });
      const rows = await paged(query, "public_id", page).execute();
      return mapPage(
        pageOf(rows, page, (row) => row.public_id),
        toOwner,
      );
    },
  };
}

export function ownerWrites(db: Db): OwnerWrites {
  return {
    create: ({ id, fields, now, ifExists, once }) =>
      transactOnce(
        db,
        once,
        async (trx) => {
          const existing = fields.uid === null ? undefined : await find(trx, fields.uid, ifExists === "replace");
          if (existing) {
            if (ifExists === "conflict") throw uidTaken(fields.uid);
            return { owner: ifExists === "get" ? existing : await replace(trx, existing, fields, now), created: false };
          }
          const row = await trx
            .insertInto("owners")
            .values({ ...toColumns(fields), public_id: id, created_at: now, updated_at: now })
            .returningAll()
            .executeTakeFirstOrThrow();
          return { owner: toOwner(row), created: true };
        },
        ({ owner }) => ({ owner_id: owner.key }),
      ),

    update: (ref, changes, now) =>
      db.transaction().execute(async (trx) => replace(trx, await get(trx, ref, true), changes, now)),

    remove: (ref, now) =>
      db.transaction().execute(async (trx) => {
        const { key } = await get(trx, ref, true);
        await touchOwner(trx, key);
        await trx
          .updateTable("owners")
          .set({ uid: null, name: "", metadata: "{}", deleted_at: now })
          .where("id", "=", key)
          .execute();
        await trx
          .updateTable("endpoints")
          .set((eb) => ({ ...erasedEndpoint(now), revision: eb("revision", "+", 1) }))
          .where("owner_id", "=", key)
          .execute();
        await trx.deleteFrom("idempotency").where("owner_id", "=", key).execute();
        return key;
      }),
  };
}
