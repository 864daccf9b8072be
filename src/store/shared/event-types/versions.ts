import { sql } from "kysely";
import { HookwrightError } from "../../../domain/errors.js";
import type { Fields } from "../../../domain/json/schema-parts.js";
import type { EndpointSettings } from "../../../domain/records.js";
import { type Declaration, enforcedSchemas, type SchemaHistory } from "../../../domain/routing/declarations.js";
import { matchesType } from "../../../domain/routing/routing.js";
import { pinnedIndex, type StampedVersion, type VersionMark } from "../../../domain/routing/versions.js";
import { numbers } from "../indexes.js";
import { lookup, scan, write } from "../operation.js";
import type { Db } from "../tables.js";

const COUNTER = "catalogue";
const ENDPOINTS_PER_STEP = 1000;

/** An endpoint that subscribes to a type. */
export interface Subscriber {
  key: number;
  id: string;
  uid: string | null;
  appId: string;
  appUid: string | null;
  apiVersion: string | null;
  disabled: boolean;
}

export interface SubscriberScan {
  type: string;
  versions: VersionMark[];
  /** The endpoints on these versions are listed, up to `limit` of them. */
  listed: string[];
  limit: number;
  /** The scan goes on after the endpoint with this key. */
  from: number | null;
  descending: boolean;
  /** Only these applications' endpoints are scanned. */
  ownerKeys?: number[] | undefined;
}

export interface SubscriberPage {
  /** These count the endpoints on each version, in the order of the versions. */
  counts: number[];
  subscribers: (Subscriber & { version: string })[];
  /** This is the next scan's `from`, or null once every endpoint has been seen. */
  next: number | null;
}

/** A clearance says that no endpoint last written before `stamp` is on any of these versions. */
export interface Clearance {
  stamp: number;
  versions: string[];
}

/** Reads the catalogue's stamp. With `share`, the stamp cannot move until the transaction ends. */
export async function readStamp(db: Db, share = false): Promise<number> {
  const query = db.selectFrom("meta").select("value").where("name", "=", COUNTER);
  return Number((await (share ? query.forShare() : query).executeTakeFirst())?.value ?? 0);
}

/**
 * Locks the catalogue, which must come before any lock on an event type. Resolves to the stamp that a change in this
 * transaction will have.
 */
export async function lockCatalogue(trx: Db): Promise<number> {
  const { value } = await trx
    .insertInto("meta")
    .values({ name: COUNTER, value: "0" })
    .onConflict((conflict) => conflict.column("name").doUpdateSet((eb) => ({ value: eb.ref("meta.value") })))
    .returning("value")
    .executeTakeFirstOrThrow();
  return Number(value) + 1;
}

export async function writeStamp(trx: Db, stamp: number): Promise<void> {
  await trx
    .updateTable("meta")
    .set({ value: String(stamp) })
    .where("name", "=", COUNTER)
    .execute();
}

async function scanSubscribers(db: Db, request: SubscriberScan, seenSince?: number): Promise<SubscriberPage> {
  const { type, versions, listed, limit, from, descending, ownerKeys } = request;
  let query = db
    .selectFrom("endpoints")
    .select(["id", "settings"])
    .where("owner_kind", "=", "app")
    .where("deleted_at", "is", null);
  if (ownerKeys) query = query.where("owner_id", "in", numbers(ownerKeys));
  if (from !== null) query = query.where("id", descending ? "<" : ">", from);
  // The few endpoints written since a stamp are read through their own index, which an order by key would tempt the
  // planner away from.
  const rows = await (seenSince === undefined
    ? query.orderBy("id", descending ? "desc" : "asc").limit(ENDPOINTS_PER_STEP)
    : query.where("catalogue_seen", ">=", seenSince)
  ).execute();

  const counts = versions.map(() => 0);
  const found = new Map<number, { version: string; apiVersion: string | null }>();
  for (const row of rows) {
    const settings = JSON.parse(row.settings) as EndpointSettings;
    if (settings.eventTypes?.some((pattern) => matchesType(pattern, type)) === false) continue;
    const index = pinnedIndex(versions, settings);
    const { version } = versions[index] as VersionMark;
    counts[index] = (counts[index] as number) + 1;
    if (found.size < limit && listed.includes(version)) found.set(row.id, { version, apiVersion: settings.apiVersion });
  }
  const next = rows.length < ENDPOINTS_PER_STEP ? null : (rows.at(-1)?.id ?? null);
  if (found.size === 0) return { counts, subscribers: [], next };

  const named = await db
    .selectFrom("endpoints")
    .innerJoin("owners", "owners.id", "endpoints.owner_id")
    .select(["endpoints.id as key", "endpoints.public_id as id", "endpoints.uid", "disabled_reason"])
    .select(["owners.public_id as appId", "owners.uid as appUid"])
    .where("endpoints.id", "in", [...found.keys()])
    .orderBy("endpoints.id", descending ? "desc" : "asc")
    .execute();
  const subscribers = named.flatMap(({ disabled_reason, ...row }) => {
    const pin = found.get(row.key);
    return pin ? { ...row, ...pin, disabled: disabled_reason !== null } : [];
  });
  return { counts, subscribers, next };
}

export function stillInUse(
  type: string,
  { id, appId, version }: SubscriberPage["subscribers"][number],
): HookwrightError {
  const advice = "Move that version's endpoints first, by setting their apiVersion";
  return new HookwrightError(
    "conflict",
    `The endpoint ${id} of ${appId} is still on ${version} of ${type}. ${advice}.`,
  );
}

/**
 * Rejects if an endpoint is on one of the listed versions. It runs under the catalogue's lock, so it looks only at the
 * few endpoints that were written while the rest were being scanned.
 */
export async function requireVacant(
  trx: Db,
  type: string,
  versions: VersionMark[],
  listed: string[],
  clearance: Clearance | null,
): Promise<void> {
  if (listed.length === 0) return;
  const cleared = clearance && listed.every((version) => clearance.versions.includes(version));
  if (!cleared || versions.some(({ stamp }) => stamp > clearance.stamp))
    throw new HookwrightError("stale_revision", "The type's versions are being changed by another call. Try again.");
  const request = { type, versions, listed, limit: 1, from: null, descending: false };
  const [subscriber] = (await scanSubscribers(trx, request, clearance.stamp)).subscribers;
  if (subscriber) throw stillInUse(type, subscriber);
}

/** A version that a program declares comes with its type's declarations, and with its `enforcedSchemas`. */
export type ListedVersion = StampedVersion & { declarations?: Declaration[]; enforced?: Fields[] };

function versionsIn(details: string): ListedVersion[] {
  const type = JSON.parse(details) as SchemaHistory;
  const [versions, declarations = []] = [type.versions as StampedVersion[], type.declarations];
  return versions.map((version, index) =>
    declarations.some((each) => each.versions[index])
      ? { ...version, declarations, enforced: enforcedSchemas(type, index) }
      : version,
  );
}

export const catalogue = {
  stamp: lookup((db): Promise<number> => readStamp(db)),

  /** Lists every type that has versions. They are null for a type that has not changed after the stamp `since`. */
  listVersioned: lookup(async (db, since: number): Promise<{ name: string; versions: ListedVersion[] | null }[]> => {
    const rows = await db
      .selectFrom("event_types")
      .select(["name", sql<string | null>`case when stamp > ${since} then details end`.as("details")])
      .where("stamp", ">", 0)
      .execute();
    return rows.map(({ name, details }) => ({
      name,
      versions: details === null ? null : versionsIn(details),
    }));
  }),

  /** Takes one bounded step of a walk through all applications' endpoints. */
  scanSubscribers: scan((db, request: SubscriberScan): Promise<SubscriberPage> => scanSubscribers(db, request)),

  /**
   * Raises the stamp. Every endpoint that is written from now on has seen the new stamp, and every other has committed.
   */
  raiseStamp: write(async (trx): Promise<number> => {
    const stamp = await lockCatalogue(trx);
    await writeStamp(trx, stamp);
    return stamp;
  }),
};
