import { type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import { DAY } from "../../../domain/quantities.js";
import type { TrafficKind } from "../../../domain/records.js";
import { DISABLED, FAILING } from "../attention/endpoints.js";
import { findMissing } from "../handlers/missing.js";
import { amongOwners, CURRENT_KEY, countUpTo, numbers, skipScan, WAITING } from "../indexes.js";
import { type InputState, stateOf } from "../inputs/input-state.js";
import { allInputs } from "../inputs/inputs.js";
import { indexedScan, scan } from "../operation.js";
import type { Db, Tables } from "../tables.js";

const MAX_BACKLOG_COUNT = 20_000;
const MAX_ENDPOINTS = 10_000;
/** A job that is no longer registered keeps its last state, which the gauge stops counting after this long. */
const FAILED_JOB_MS = 7 * DAY;

/** A standing says why an endpoint's deliveries wait. Only at a `ready` endpoint is Hookwright itself the cause. */
export const STANDINGS = ["ready", "failing", "paused", "throttled", "poller"] as const;
export type Standing = (typeof STANDINGS)[number];

export interface BacklogRecord {
  due: number;
  scheduled: number;
  /** This is true if counting stopped before the end. */
  capped: boolean;
  oldestDueAt: Partial<Record<Standing, number>>;
}

export type Backlogs = Record<TrafficKind, BacklogRecord>;

export interface Gauges {
  backlogs: Backlogs;
  kinds: Record<TrafficKind, { retrying: number; failing: number; disabled: number }>;
  /** The oldest message that still has a delivery to make was accepted at this time. */
  oldestPendingAt: number | null;
  outbox: { waiting: number; refused: number };
  inputs: { name: string; state: InputState; lag: number | null }[];
  failingReconcilers: number;
  missingHandlers: number;
  nodes: number;
}

interface Lane {
  key: number;
  kind: TrafficKind;
  standing: Standing;
  firstDueAt: number;
}

const STANDING = sql<string>`owner_kind || ' ' || case when kind = 'poller' then 'poller' when paused = 1 then 'paused'
  when failing_since is not null then 'failing'
  when coalesce(throttle_rate, (select throttle_rate from ${sql.table("owners")} where id = owner_id)) is not null then 'throttled'
  when exists (select 1 from ${sql.table("starts")} where endpoint_id = ${sql.ref("endpoints.id")}) then 'throttled'
  else 'ready' end`;

async function byKind<Value>(read: (kind: TrafficKind) => Promise<Value>): Promise<Record<TrafficKind, Value>> {
  return { app: await read("app"), src: await read("src"), ops: await read("ops") };
}

const keysOf = (some: Lane[]): ReturnType<typeof numbers> => numbers(some.map(({ key }) => key));

async function lanes(db: Db, ownerKeys?: number[]): Promise<Lane[]> {
  const waiting = db.selectFrom("pending").where(WAITING);
  const facts = {
    about: db.selectFrom("endpoints").select(STANDING.as("about")).where("id", "=", CURRENT_KEY),
    firstDueAt: waiting.select("due_at").where("endpoint_id", "=", CURRENT_KEY).orderBy("due_at").limit(1),
  };
  const index = { table: "pending", column: "endpoint_id", where: WAITING, ownerKeys } as const;
  const rows = await skipScan<{ about: string | null; firstDueAt: number }>(db, index, facts, MAX_ENDPOINTS + 1);
  return rows.map(({ key, about, firstDueAt }) => {
    const [kind, standing] = (about ?? "").split(" ") as [TrafficKind, Standing];
    return { key, kind, standing, firstDueAt };
  });
}

const backlogs = (db: Db, all: Lane[], now: number): Promise<Backlogs> =>
  byKind(async (kind) => {
    const count = async (some: Lane[], side: "<=" | ">"): Promise<number> => {
      if (some.length === 0) return 0;
      const rows = db
        .selectFrom("pending")
        .where(WAITING)
        .where("endpoint_id", "in", keysOf(some))
        .where("due_at", side, now);
      return countUpTo(db, rows, MAX_BACKLOG_COUNT);
    };
    const own = all.filter((lane) => lane.kind === kind);
    const late = own.filter(({ firstDueAt }) => firstDueAt <= now);
    const [due, scheduled] = [await count(late, "<="), await count(own, ">")];
    const oldestDueAt: BacklogRecord["oldestDueAt"] = {};
    for (const { standing, firstDueAt } of late)
      oldestDueAt[standing] = Math.min(oldestDueAt[standing] ?? now, firstDueAt);
    const capped = all.length > MAX_ENDPOINTS || Math.max(due, scheduled) === MAX_BACKLOG_COUNT;
    return { due, scheduled, capped, oldestDueAt };
  });

export const backlog = {
  get: indexedScan(
    async (db, now: number, ownerKeys?: number[]): Promise<Backlogs> => backlogs(db, await lanes(db, ownerKeys), now),
  ),

  gauges: indexedScan(async (db, now: number): Promise<Gauges> => {
    const count: (rows: SelectQueryBuilder<Tables, never, object>) => Promise<number> = (rows) =>
      countUpTo(db, rows, MAX_BACKLOG_COUNT);
    const all = await lanes(db);
    const retried = db.selectFrom("pending").where(sql<SqlBool>`retries > 0`);
    const first = db.selectFrom("pending").select("message_id").orderBy("message_id").limit(1);
    const oldest = await db.selectFrom("messages").select("created_at").where("id", "=", first).executeTakeFirst();
    return {
      backlogs: await backlogs(db, all, now),
      kinds: await byKind(async (kind) => ({
        retrying: await count(retried.where("endpoint_id", "in", keysOf(all.filter((lane) => lane.kind === kind)))),
        failing: await count(db.selectFrom("endpoints").where(FAILING).where("owner_kind", "=", kind)),
        disabled: await count(db.selectFrom("endpoints").where(DISABLED).where("owner_kind", "=", kind)),
      })),
      oldestPendingAt: oldest?.created_at ?? null,
      outbox: {
        waiting: await count(db.selectFrom("outbox").where("refused_at", "is", null)),
        refused: await count(db.selectFrom("outbox").where("refused_at", "is not", null)),
      },
      inputs: (await allInputs(db)).map((input) => ({ name: input.name, state: stateOf(input, now), lag: input.lag })),
      failingReconcilers: await count(
        db
          .selectFrom("reconcilers")
          .where("failed", "=", 1)
          .where("ran_at", ">", now - FAILED_JOB_MS),
      ),
      missingHandlers: (await findMissing(db, now)).length,
      nodes: await count(db.selectFrom("nodes").where("expires_at", ">", now)),
    };
  }),

  sizes: scan(async (db, ownerKeys?: number[]): Promise<{ apps: number; sources: number; endpoints: number }> => {
    const owners = db.selectFrom("owners").where("deleted_at", "is", null).where(amongOwners("id", ownerKeys));
    const endpoints = db
      .selectFrom("endpoints")
      .where("deleted_at", "is", null)
      .where("owner_kind", "<>", "ops")
      .where(amongOwners("owner_id", ownerKeys));
    return {
      apps: await countUpTo(db, owners.where("kind", "=", "app"), Number.MAX_SAFE_INTEGER),
      sources: await countUpTo(db, owners.where("kind", "=", "src"), Number.MAX_SAFE_INTEGER),
      endpoints: await countUpTo(db, endpoints, Number.MAX_SAFE_INTEGER),
    };
  }),
};
