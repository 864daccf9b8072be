// Each of these checks what many unauthenticated requests have claimed, at a cost in queries that does not grow with them.
import { type RawBuilder, type SqlBool, sql } from "kysely";
import { isId } from "../../../domain/ids.js";
import { type EndpointRecord, KIND_OF_MODE } from "../../../domain/records.js";
import { lookup } from "../operation.js";
import type { Db, Row } from "../tables.js";
import { storedHashes } from "./tokens.js";

/** The application, the source or the group that a request names, by its id or uid. */
export interface NamedOwner {
  kind: "app" | "src" | "grp";
  ref: string;
}

/** The poller that a request names, by its id or uid. */
export interface NamedPoller {
  owner: NamedOwner;
  ref: string;
}

type FoundOwner = Pick<Row<"owners">, "id" | "version">;
export type SealedPoller = Pick<EndpointRecord, "id" | "sealed">;

// No stored name contains NUL, and PostgreSQL would refuse the whole query for one that did.
const isStorable = (ref: string): boolean => !ref.includes("\0");

const oneOf = (values: string[]): RawBuilder<string> => sql`(${values.length > 0 ? sql.join(values) : sql`null`})`;

async function findOwners(db: Db, named: NamedOwner[]): Promise<(FoundOwner | undefined)[]> {
  const found = new Map<string, FoundOwner>();
  for (const kind of new Set(named.map((owner) => owner.kind))) {
    const refs = [...new Set(named.filter((owner) => owner.kind === kind).map(({ ref }) => ref))].filter(isStorable);
    const [ids, uids] = [refs.filter((ref) => isId(kind, ref)), refs.filter((ref) => !isId(kind, ref))];
    const live = db.selectFrom("owners").select(["id", "version"]).where("deleted_at", "is", null);
    const rows = await live
      .select("public_id as ref")
      .where("public_id", "in", oneOf(ids))
      .unionAll(live.select(sql<string>`uid`.as("ref")).where("kind", "=", kind).where("uid", "in", oneOf(uids)))
      .execute();
    for (const row of rows) found.set(`${kind} ${row.ref}`, row);
  }
  return named.map(({ kind, ref }) => found.get(`${kind} ${ref}`));
}

export const sharedChecks = {
  /** Says of each hash whether it belongs to an API token, a portal token or a session, even one that has ended. */
  storedHashes: lookup(async (db, hashes: string[]): Promise<boolean[]> => {
    const rows = await db
      .selectFrom("tokens")
      .select("hash")
      .where("hash", "in", hashes.flatMap(storedHashes))
      .unionAll(db.selectFrom("portal_tokens").select("hash").where("hash", "in", hashes))
      .unionAll(db.selectFrom("sessions").select("hash").where("hash", "in", hashes))
      .execute();
    const found = new Set(rows.map(({ hash }) => hash));
    return hashes.map((hash) => storedHashes(hash).some((stored) => found.has(stored)));
  }),

  /** Gives the present version of each source, or undefined where there is no such source. */
  sourceVersions: lookup(async (db, refs: string[]): Promise<(number | undefined)[]> => {
    const named = refs.map((ref): NamedOwner => ({ kind: "src", ref }));
    return (await findOwners(db, named)).map((owner) => owner?.version);
  }),

  /** Gives each poller's encrypted credentials, which hold its tokens, or undefined where there is no such poller. */
  pollers: lookup(async (db, named: NamedPoller[]): Promise<(SealedPoller | undefined)[]> => {
    const owners = await findOwners(
      db,
      named.map(({ owner }) => owner),
    );
    const wanted = named.map(({ ref }, index) => ({ ownerKey: owners[index]?.id, ref }));
    const found = new Map<string, SealedPoller>();
    for (const column of ["public_id", "uid"] as const) {
      const pairs = wanted
        .filter(({ ownerKey, ref }) => ownerKey && isStorable(ref) && isId("ep", ref) === (column === "public_id"))
        .map(({ ownerKey, ref }) => sql`(${sql.lit(ownerKey)}, ${ref})`);
      if (pairs.length === 0) continue;
      const rows = await db
        .selectFrom("endpoints")
        .select(["owner_id", "public_id", "uid", "sealed"])
        .where(sql<SqlBool>`(owner_id, ${sql.ref(column)}) in (select * from (values ${sql.join(pairs)}) as wanted)`)
        .where(column, "is not", null)
        .where("kind", "=", KIND_OF_MODE.pulled)
        .where("deleted_at", "is", null)
        .execute();
      for (const row of rows) found.set(`${row.owner_id} ${row[column]}`, { id: row.public_id, sealed: row.sealed });
    }
    return wanted.map(({ ownerKey, ref }) => found.get(`${ownerKey} ${ref}`));
  }),
};
