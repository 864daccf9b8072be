import { type SelectQueryBuilder, type SqlBool, sql } from "kysely";
import type { AuditRecord } from "../../../domain/audit.js";
import { HookwrightError, invalid } from "../../../domain/errors.js";
import { firstIdAt } from "../../../domain/ids.js";
import type { EndpointSettings } from "../../../domain/records.js";
import { writeEntry } from "../audit/writing.js";
import { idempotentWrite } from "../idempotency.js";
import { amongOwners, countUpTo, FAILED_ATTEMPT, numbers } from "../indexes.js";
import { indexedScan, scan, write } from "../operation.js";
import type { Db, Row, Tables } from "../tables.js";
import { stepTask } from "./task-steps.js";
import { MAX_RUNNING, NO_OWNER, type StatisticsType, type TaskRecord, tooManyTasks, toTask, UNBEGUN } from "./tasks.js";

// A task of statistics walks the endpoints by key, and adds what it finds to `task_counts`. Each step is read outside any
// write, so that publishing never waits for it. `after_sequence` is the last endpoint that is done, and `after_id` is the
// last attempt that has been counted of the next one.

const ENDPOINTS_PER_STEP = 200;
const ATTEMPTS_PER_STEP = 20_000;
const TYPES_PER_STEP = 2000;
const MAX_APPS = 100_000;
const MAX_TYPES = 250_000;

/** This is the pattern of an endpoint that takes every type. */
export const EVERY_TYPE = "*";

interface Scope {
  /** With no list, the task covers every application. */
  ownerKeys?: number[] | undefined;
  /** These bound the ids of the attempts that are counted. */
  low: string;
  high: string;
}

export interface NewStatistics {
  id: string;
  type: StatisticsType;
  /** These are the only applications that the caller may see. */
  granted: number[] | undefined;
  /** These are the ids and uids that the caller has asked for. */
  refs?: string[] | undefined;
  since: number;
  until: number;
  startedBy: string;
  now: number;
  entry: AuditRecord;
}

type Position = Pick<Row<"tasks">, "after_sequence" | "after_id">;
type Count = Omit<Row<"task_counts">, "task_id">;
type Walked = Pick<Row<"endpoints">, "id" | "owner_id">;

/** This is what one step has found. */
interface Findings {
  from: Position;
  /** This is null once every endpoint has been seen. */
  to: Position | null;
  endpoints: number;
  counts: Count[];
}

/** These are one application's results. A task finds either its attempts or its event types. */
export interface AppCounts {
  id: string;
  uid: string | null;
  attempts: number;
  eventTypes: string[];
}

function applications(db: Db, ownerKeys: number[] | undefined): SelectQueryBuilder<Tables, "owners", object> {
  return db
    .selectFrom("owners")
    .where("kind", "=", "app")
    .where("deleted_at", "is", null)
    .where(amongOwners("id", ownerKeys));
}

async function resolve(
  db: Db,
  { granted, refs }: NewStatistics,
): Promise<{ ownerKeys?: number[]; unresolved: string[] }> {
  if (!refs) {
    if ((await countUpTo(db, applications(db, granted), MAX_APPS + 1)) > MAX_APPS)
      throw new HookwrightError(
        "conflict",
        `Statistics cover at most ${MAX_APPS} applications. Ask for some at a time.`,
      );
    return { ...(granted && { ownerKeys: granted }), unresolved: [] };
  }
  const found = await applications(db, granted)
    .select(["id", "public_id", "uid"])
    .where((eb) => eb.or([eb("public_id", "in", refs), eb("uid", "in", refs)]))
    .execute();
  if (found.length === 0) throw invalid(["appIds"], "names no application that exists");
  const known = new Set(found.flatMap(({ public_id, uid }) => [public_id, uid]));
  return { ownerKeys: found.map(({ id }) => id), unresolved: [...new Set(refs)].filter((ref) => !known.has(ref)) };
}

function nextEndpoints(db: Db, task: Row<"tasks">): SelectQueryBuilder<Tables, "endpoints", Walked> {
  const { ownerKeys } = JSON.parse(task.filter) as Scope;
  return db
    .selectFrom("endpoints")
    .select(["id", "owner_id"])
    .where("id", ">", task.after_sequence)
    .where("owner_kind", "=", "app")
    .where(amongOwners("owner_id", ownerKeys))
    .orderBy("id")
    .limit(ENDPOINTS_PER_STEP);
}

function after(endpoints: Walked[]): Position | null {
  const last = endpoints.at(-1);
  return last ? { after_sequence: last.id, after_id: "" } : null;
}

/** A deleted endpoint's attempts count too, since they stay in its application's history. */
async function findAttempts(db: Db, task: Row<"tasks">): Promise<Omit<Findings, "from">> {
  const { low, high } = JSON.parse(task.filter) as Scope;
  const next = await nextEndpoints(db, task).execute();
  // An endpoint that is partly counted is taken alone. If it has been pruned since, the next one begins afresh.
  const resumes = task.after_id !== "" && next[0]?.id === task.after_sequence + 1;
  const endpoints = resumes ? next.slice(0, 1) : next;
  const some = db
    .selectFrom("attempts")
    .select(["endpoint_id", "public_id"])
    .where("endpoint_id", "in", numbers(endpoints.map(({ id }) => id)))
    .where("public_id", ">", resumes ? task.after_id : low)
    .where("public_id", "<", high)
    .orderBy("endpoint_id")
    .orderBy("public_id")
    .limit(ATTEMPTS_PER_STEP);
  const rows = await db
    .selectFrom(some.as("few"))
    .select(({ fn }) => ["endpoint_id as key", fn.countAll<number>().as("count"), fn.max("public_id").as("last")])
    .groupBy("endpoint_id")
    .orderBy("endpoint_id")
    .execute();

  const ownerOf = new Map(endpoints.map(({ id, owner_id }) => [id, owner_id]));
  const sums = new Map<number, number>();
  for (const { key, count } of rows) {
    const owner = ownerOf.get(key) as number;
    sums.set(owner, (sums.get(owner) ?? 0) + Number(count));
  }
  const counts = [...sums].map(([owner_id, count]) => ({ owner_id, name: "", count }));
  const cut = counts.reduce((sum, { count }) => sum + count, 0) === ATTEMPTS_PER_STEP && rows.at(-1);
  if (!cut) return { counts, endpoints: endpoints.length, to: after(endpoints) };
  const done = endpoints.filter(({ id }) => id < cut.key);
  return { counts, endpoints: done.length, to: { after_sequence: cut.key - 1, after_id: cut.last } };
}

async function findTypes(db: Db, task: Row<"tasks">): Promise<Omit<Findings, "from">> {
  const [done, counts]: [Walked[], Count[]] = [[], []];
  for (const endpoint of await nextEndpoints(db, task).select("settings").where("deleted_at", "is", null).execute()) {
    const names = (JSON.parse(endpoint.settings) as EndpointSettings).eventTypes ?? [EVERY_TYPE];
    counts.push(...names.map((name) => ({ owner_id: endpoint.owner_id, name, count: 0 })));
    done.push(endpoint);
    if (counts.length >= TYPES_PER_STEP) break;
  }
  return { counts, endpoints: done.length, to: after(done) };
}

/** Adds a step's counts to the task's. `queued` counts the event types that it holds. */
async function addCounts(trx: Db, task: Row<"tasks">, counts: Count[]): Promise<void> {
  if (counts.length === 0) return;
  const insert = trx.insertInto("task_counts").values(counts.map((count) => ({ task_id: task.public_id, ...count })));
  if (task.type === "application.stats") {
    const sum = sql<number>`${sql.ref("task_counts.count")} + excluded.count`;
    await insert
      .onConflict((conflict) => conflict.columns(["task_id", "owner_id", "name"]).doUpdateSet({ count: sum }))
      .execute();
    return;
  }
  task.queued += (
    await insert
      .onConflict((conflict) => conflict.doNothing())
      .returning("owner_id")
      .execute()
  ).length;
  if (task.queued <= MAX_TYPES) return;
  task.status = "failed";
  task.error = `The applications subscribe to more than ${MAX_TYPES} types in all. Use a token that is limited to some.`;
}

export const statistics = {
  /** Counts an endpoint's attempts in one statement, from two indexes, without reading the attempts themselves. */
  ofEndpoint: scan(async (db, key: number, since: number, until: number): Promise<{ all: number; failed: number }> => {
    const attempts = db
      .selectFrom("attempts")
      .select(({ fn }) => fn.countAll().as("count"))
      .where("endpoint_id", "=", key)
      .where("public_id", ">", firstIdAt("atmpt", since))
      .where("public_id", "<", firstIdAt("atmpt", until));
    const { all, failed } = await db
      .selectNoFrom([attempts.as("all"), attempts.where(FAILED_ATTEMPT).as("failed")])
      .executeTakeFirstOrThrow();
    return { all: Number(all), failed: Number(failed) };
  }),

  begin: idempotentWrite(async (trx, request: NewStatistics): Promise<{ task: TaskRecord; unresolved: string[] }> => {
    const { id, type, since, until, startedBy, now, entry } = request;
    const running = trx.selectFrom("tasks").where("status", "=", "running").where("started_by", "=", startedBy);
    if ((await countUpTo(trx, running, MAX_RUNNING)) === MAX_RUNNING) throw tooManyTasks();
    const { ownerKeys, unresolved } = await resolve(trx, request);
    const scope: Scope = { ownerKeys, low: firstIdAt("atmpt", since), high: firstIdAt("atmpt", until) };
    const newest = await trx.selectFrom("owners").select("id").orderBy("id", "desc").limit(1).executeTakeFirst();
    const row: Row<"tasks"> = {
      ...UNBEGUN,
      public_id: id,
      type,
      owner_id: NO_OWNER,
      owner_public_id: "",
      endpoint_id: null,
      endpoint_public_id: null,
      started_by: startedBy,
      filter: JSON.stringify(scope),
      after_id: "",
      before_id: "",
      // The results leave out the applications that are made from here on, which the walk may not reach.
      last_sequence: newest?.id ?? 0,
      created_at: now,
      updated_at: now,
    };
    await trx.insertInto("tasks").values(row).execute();
    await writeEntry(trx, entry);
    return { task: toTask(row), unresolved };
  }),

  /** Reads what the task's next step adds, or gives null if the task has ended. */
  find: indexedScan(async (db, id: string): Promise<Findings | null> => {
    const task = await db.selectFrom("tasks").selectAll().where("public_id", "=", id).executeTakeFirst();
    if (task?.status !== "running") return null;
    const from = { after_sequence: task.after_sequence, after_id: task.after_id };
    return { from, ...(await (task.type === "application.stats" ? findAttempts : findTypes)(db, task)) };
  }),

  /** Stores a step's findings, unless another process has stored that step already. */
  step: write(async (trx, id: string, { from, to, endpoints, counts }: Findings, now: number): Promise<void> => {
    await stepTask(trx, id, now, async (task) => {
      if (task.after_sequence !== from.after_sequence || task.after_id !== from.after_id) return;
      await addCounts(trx, task, counts);
      task.scanned += endpoints;
      Object.assign(task, to ?? { status: "finished", scanning: 0, chosen: task.scanned, passed: task.scanned });
    });
  }),

  /** Gives a finished task's results, for those of its applications that still exist and are among the `granted`. */
  results: scan(async (db, id: string, granted: number[] | undefined): Promise<AppCounts[]> => {
    const task = await db.selectFrom("tasks").selectAll().where("public_id", "=", id).executeTakeFirstOrThrow();
    const apps = await applications(db, (JSON.parse(task.filter) as Scope).ownerKeys)
      .select(["id", "public_id", "uid"])
      .where(sql<SqlBool>`id <= ${task.last_sequence} and ${amongOwners("id", granted)}`)
      .orderBy("public_id")
      .execute();
    const results = new Map(
      apps.map(({ id: key, public_id, uid }): [number, AppCounts] => [
        key,
        { id: public_id, uid, attempts: 0, eventTypes: [] },
      ]),
    );
    const counts = db.selectFrom("task_counts").select(["owner_id", "name", "count"]).where("task_id", "=", id);
    for (const { owner_id, name, count } of await counts.orderBy("owner_id").orderBy("name").execute()) {
      const app = results.get(owner_id);
      if (app && name === "") app.attempts = count;
      else app?.eventTypes.push(name);
    }
    return [...results.values()];
  }),
};
