import { type RawBuilder, type SqlBool, sql } from "kysely";
import { SKIPPING_REASONS } from "../../../domain/attempts/retrying.js";
import { numbers } from "../indexes.js";
import type { Db, Row } from "../tables.js";

// A replay follows each delivery that it takes up, with a row in `task_deliveries`. Reading a task works out how those
// stand, so settling pays nothing for it. The retention job moves those that have ended into the task's own counts, so a
// read costs only as much as is under way or has lately ended.

/** How the messages of a replay stand. */
export interface ReplayCounts {
  delivered: number;
  /** An attempt has failed, and the next is not yet due. */
  retrying: number;
  /** These are due, in flight, behind others of their key, or not yet queued. */
  waiting: number;
  /** These have ended without arriving. */
  failed: number;
  /** The endpoint's own filter, script or debouncing left these out. */
  skipped: number;
  /** A catch-up found these missing, and their payloads have expired or been erased. */
  expired: number;
}

type Outcome = Exclude<keyof ReplayCounts, "expired">;

const followed = (column: keyof Row<"task_deliveries">): RawBuilder<number> => sql.ref(`task_deliveries.${column}`);

/** Adding 0 keeps the planner off the indexes of all the endpoint's rows. */
const rowsIn = (table: "deliveries" | "pending" | "attempts"): RawBuilder<unknown> =>
  sql`from ${sql.table(table)} where message_id = ${followed("message_id")} and endpoint_id + 0 = ${followed("endpoint_id")}`;

const SUCCESSES = sql<number>`(select count(*) ${rowsIn("attempts")} and status_code / 100 = 2)`;

const outcomeAt = (now: number): RawBuilder<Outcome> => sql`coalesce(
  (select 'delivered' ${rowsIn("deliveries")} and status = 'delivered'
    and (${followed("successes")} is null or ${SUCCESSES} > ${followed("successes")})),
  (select case when retries + delays > 0 and node_id is null and coalesce(parked_since, due_at) > ${now}
    then 'retrying' else 'waiting' end ${rowsIn("pending")} order by run desc limit 1),
  (select 'skipped' ${rowsIn("deliveries")} and reason in (${sql.join(SKIPPING_REASONS.map(sql.lit))})),
  'failed')`;

/**
 * Makes the task follow these messages' deliveries. One that is sent `again` stays delivered whatever becomes of its
 * replay, so only a further successful attempt shows that this has arrived.
 */
export async function follow(
  trx: Db,
  { public_id: task_id, endpoint_id }: Row<"tasks">,
  messages: { id: number; again?: boolean }[],
): Promise<void> {
  if (messages.length === 0) return;
  await trx
    .insertInto("task_deliveries")
    .values(messages.map(({ id }) => ({ task_id, message_id: id, endpoint_id: endpoint_id as number })))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  const again = messages.flatMap(({ id, again }) => (again ? id : []));
  if (again.length > 0)
    await trx.updateTable("task_deliveries").set({ successes: SUCCESSES }).where(ofTask(task_id, again)).execute();
}

const ofTask = (taskId: string, keys: number[]): RawBuilder<SqlBool> =>
  sql`task_id = ${taskId} and message_id in ${numbers(keys)}`;

/** Stops following deliveries, and says how many there were. */
export async function unfollow(trx: Db, taskId: string, keys: number[]): Promise<number> {
  const deletion = trx.deleteFrom("task_deliveries").where(ofTask(taskId, keys));
  return Number((await deletion.executeTakeFirstOrThrow()).numDeletedRows);
}

/** Counts each replay's deliveries, by the task's id. It is one statement, so it sees each delivery exactly once. */
export async function countOutcomes(db: Db, ids: string[], now: number): Promise<Record<string, ReplayCounts>> {
  const each = db
    .selectFrom("task_deliveries")
    .select(["task_id", outcomeAt(now).as("outcome")])
    .where("task_id", "in", ids);
  const stored = (outcome: keyof ReplayCounts, count: RawBuilder<unknown> = sql.ref(outcome)): RawBuilder<unknown> =>
    sql`union all select public_id, ${sql.lit(outcome)}, ${count} from ${sql.table("tasks")} where public_id in (${sql.join(ids)})`;
  const { rows } = await sql<{ task_id: string; outcome: keyof ReplayCounts; count: number }>`
    select task_id, outcome, count(*) as count from ${each} as followed group by task_id, outcome
    ${stored("delivered")} ${stored("failed")} ${stored("skipped")} ${stored("expired")}
    ${stored("waiting", sql`case when status = 'running' and cancelled = 0 then chosen - passed else 0 end`)}`.execute(
    db,
  );
  const found: Record<string, ReplayCounts> = {};
  for (const { task_id, outcome, count } of rows) {
    const counts = found[task_id] ?? noCounts();
    counts[outcome] += Number(count);
    found[task_id] = counts;
  }
  return found;
}

export const noCounts = (): ReplayCounts => ({
  delivered: 0,
  retrying: 0,
  waiting: 0,
  failed: 0,
  skipped: 0,
  expired: 0,
});

/**
 * Moves the deliveries that have ended into their tasks' counts, for a batch of the messages after `cursor`. Resolves to
 * the next cursor, or to null at the end.
 */
export async function recordOutcomes(trx: Db, cursor: number, batchSize: number, now: number): Promise<number | null> {
  const rest = trx.selectFrom("task_deliveries").select("message_id").where("message_id", ">", cursor);
  const last = (await rest.orderBy("message_id").limit(batchSize).execute()).at(-1)?.message_id;
  if (last === undefined) return null;
  const batch = rest.select(["task_id", outcomeAt(now).as("outcome")]).where("message_id", "<=", last);
  const rows = await batch.execute();
  for (const id of [...new Set(rows.map((row) => row.task_id))].sort()) {
    // The task is locked before its rows, as in its own steps.
    await trx.selectFrom("tasks").select("status").where("public_id", "=", id).forNoKeyUpdate().execute();
    for (const outcome of ["delivered", "failed", "skipped"] as const) {
      const keys = rows.flatMap((row) => (row.task_id === id && row.outcome === outcome ? row.message_id : []));
      if (keys.length === 0) continue;
      const sum = sql<number>`${sql.ref(outcome)} + ${await unfollow(trx, id, keys)}`;
      await trx.updateTable("tasks").set(outcome, sum).where("public_id", "=", id).execute();
    }
  }
  return last;
}
