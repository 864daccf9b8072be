import { type RawBuilder, type SqlBool, sql } from "kysely";
import type { EndReason } from "../../../domain/attempts/retrying.js";
import { MINUTE } from "../../../domain/quantities.js";
import { type TrafficKind, trafficOf } from "../../../domain/records.js";
import {
  addCounts,
  type Cell,
  COUNT_COLUMNS,
  DUPLICATES,
  GAVE_UP,
  noCounts,
  type Subject,
  stepOf,
  TIERS,
} from "../../../domain/reporting/rollups.js";
import { numbers } from "../indexes.js";
import { indexedScan, lookup, write } from "../operation.js";
import { liveOwners } from "../owners/owners.js";
import type { Db } from "../tables.js";

const MAX_FAILURES = 2000;

/** The rows for all owners of a kind have the owner 0, and one of these numbers in place of an endpoint. */
const KIND_KEYS: Record<TrafficKind, number> = { app: 1, src: 2, ops: 3 };

/** A series sums the counts of these owners. The owner 0 stands for all of the kind. */
export type SeriesSubject = Omit<Subject, "ownerKey"> & { ownerKeys: number[] };

export interface Added {
  /** These deliveries have failed for good since the last call. */
  failures: { kind: TrafficKind; reason: EndReason; count: number }[];
  /** This is true if more failures are left to count. */
  more: boolean;
}

async function takeFailures(trx: Db): Promise<Added & { cells: Cell[] }> {
  const some = trx.selectFrom("uncounted").select("id").orderBy("id").limit(MAX_FAILURES).forUpdate().skipLocked();
  const taken = await trx.deleteFrom("uncounted").where("id", "in", some).returningAll().execute();
  const [cells, failures] = [new Map<string, Cell>(), new Map<string, Added["failures"][number]>()];
  for (const { owner_kind: kind, owner_id: ownerKey, endpoint_id: endpointKey, reason, created_at } of taken) {
    const at = stepOf(created_at, MINUTE);
    const cell = cells.get(`${at} ${endpointKey}`) ?? { kind, ownerKey, endpointKey, at, counts: noCounts() };
    cell.counts[GAVE_UP] = (cell.counts[GAVE_UP] as number) + 1;
    cells.set(`${at} ${endpointKey}`, cell);
    failures.set(kind + reason, { kind, reason, count: (failures.get(kind + reason)?.count ?? 0) + 1 });
  }
  return { cells: [...cells.values()], failures: [...failures.values()], more: taken.length === MAX_FAILURES };
}

/**
 * Turns cells into SQL rows of time, owner, endpoint and counts. A deleted owner's counts go only into the rows for its
 * kind.
 */
function spread(cells: Cell[], live: Set<number>): string[] {
  const rows = new Map<string, number[]>();
  for (const { kind, ownerKey, endpointKey, at, counts } of cells) {
    const addTo = (owner: number, endpoint: number, from: number): void => {
      const name = `${at},${owner},${endpoint}`;
      if (!rows.has(name)) rows.set(name, noCounts());
      addCounts(rows.get(name) as number[], counts, from);
    };
    // A message that goes to three endpoints was accepted once, so an endpoint's count of accepted messages is not
    // passed up.
    const from = endpointKey === 0 ? 0 : DUPLICATES;
    // What a group has accepted has been counted for its sources already.
    if (kind !== "grp") addTo(0, KIND_KEYS[kind], from);
    if (!live.has(ownerKey)) continue;
    addTo(ownerKey, 0, from);
    if (endpointKey !== 0) addTo(ownerKey, endpointKey, 0);
  }
  return [...rows].map(([name, counts]) => `(${name},${counts.join()})`);
}

/** The rows are sorted, so that two processes lock those that they share in the same order. */
function upsert(rows: string[]): RawBuilder<unknown> {
  const sums = COUNT_COLUMNS.map((_, index) => `sum(given.column${index + 4})`);
  const raised = COUNT_COLUMNS.map(
    (column) => sql`${sql.ref(column)} = ${sql.ref(`rollups.${column}`)} + excluded.${sql.ref(column)}`,
  );
  return sql`insert into ${sql.table("rollups")} (step, at, owner_id, endpoint_id, ${sql.raw(COUNT_COLUMNS.join())})
    select tier.column1, given.column1 - given.column1 % tier.column1, given.column2, given.column3, ${sql.raw(sums.join())}
    from (values ${sql.raw(rows.join())}) as given, (values ${sql.raw(TIERS.map(({ stepMs }) => `(${stepMs})`).join())}) as tier
    group by 1, 2, 3, 4 order by 1, 2, 3, 4
    on conflict (step, at, owner_id, endpoint_id) do update set ${sql.join(raised)}`;
}

async function deleteSome(db: Db, which: RawBuilder<SqlBool>, limit: number): Promise<number> {
  const key = ["step", "at", "owner_id", "endpoint_id"] as const;
  const some = db.selectFrom("rollups").select(key).where(which).orderBy("at").limit(limit);
  const deletion = db.deleteFrom("rollups").where(sql<SqlBool>`(step, at, owner_id, endpoint_id) in ${some}`);
  return Number((await deletion.executeTakeFirstOrThrow()).numDeletedRows);
}

/** Deletes one batch of the steps that no chart reaches back to, and says whether it found any. */
export async function pruneRollups(db: Db, now: number, limit: number): Promise<boolean> {
  for (const { stepMs, steps } of TIERS)
    if (await deleteSome(db, sql`step = ${stepMs} and at < ${now - steps * stepMs}`, limit)) return true;
  return false;
}

/**
 * Deletes one batch of an owner's rollups. The table's key starts with the time, so each step is looked up. Older steps
 * are about to be pruned anyway.
 */
export async function eraseRollups(db: Db, ownerKey: number, limit: number): Promise<boolean> {
  for (const { stepMs, steps } of TIERS) {
    const tier = db.selectFrom("rollups").select("at").where("step", "=", stepMs);
    const newest = await tier.orderBy("at", "desc").limit(1).executeTakeFirst();
    if (!newest) continue;
    const times = numbers(Array.from({ length: steps + 1 }, (_, back) => newest.at - back * stepMs));
    if (await deleteSome(db, sql`step = ${stepMs} and at in ${times} and owner_id = ${ownerKey}`, limit)) return true;
  }
  return false;
}

export const rollups = {
  /** Adds the cells, and a batch of the failures that are still uncounted, to their endpoints, owners and kinds. */
  add: write(async (trx, given: Cell[]): Promise<Added> => {
    const { cells: failed, ...added } = await takeFailures(trx);
    const cells = [...given, ...failed];
    if (cells.length === 0) return added;
    const ownerKeys = cells.map(({ ownerKey }) => ownerKey);
    await upsert(spread(cells, await liveOwners(trx, ownerKeys))).execute(trx);
    return added;
  }),

  /** Reads the counts of each step, in the order of `times`. */
  series: indexedScan(async (db, { kind, ownerKeys, endpointKey }: SeriesSubject, stepMs: number, times: number[]) => {
    const rows = await db
      .selectFrom("rollups")
      .select(["at", ...COUNT_COLUMNS.map((column) => sql`sum(${sql.ref(column)})`.as(column))])
      .where("step", "=", stepMs)
      .where("at", "in", numbers(times))
      .where("owner_id", "in", numbers(ownerKeys))
      .where("endpoint_id", "=", ownerKeys[0] === 0 ? KIND_KEYS[trafficOf(kind)] : endpointKey)
      .groupBy("at")
      .execute();
    const byTime = new Map(rows.map((row) => [row.at, row as Record<string, number>]));
    return times.map((at) => COUNT_COLUMNS.map((column) => Number(byTime.get(at)?.[column] ?? 0)));
  }),

  hasFailures: lookup(
    async (db): Promise<boolean> =>
      !!(await db.selectFrom("uncounted").select("id").orderBy("id").limit(1).executeTakeFirst()),
  ),
};
