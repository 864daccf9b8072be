import { type RawBuilder, type SqlBool, sql } from "kysely";
import { LEASE_MS } from "../../domain/attempts/waiting.js";
import {
  addReading,
  LARGE_STEP_MS,
  LATE_WRITES_MS,
  type Readings,
  type StepReadings,
} from "../../runtime/clock-jumps.js";
import { unlockedRuns } from "./indexes.js";
import { write } from "./operation.js";
import type { Db } from "./tables.js";

const BATCH = 2000;

/** The clock has stepped back by `byMs`, to `now`. */
interface StepBack {
  now: number;
  byMs: number;
}

/** Moves a time back with the clock, so that what was past stays past and a wait keeps its length. */
function rewound(column: string, { now, byMs }: StepBack): RawBuilder<number> {
  const time = sql.ref(column);
  return sql`case when ${time} <= ${now} then ${time} when ${time} - ${byMs} < ${now} then ${now} else ${time} - ${byMs} end`;
}

/**
 * Says whether a time is one that the old clock gave, or a short wait after that. A process that was stalled may have
 * read its time before the last reading that was recorded.
 */
const isOfOldClock = (column: string, { from }: StepReadings): RawBuilder<SqlBool> =>
  sql`${sql.ref(column)} + 0 between ${from - LATE_WRITES_MS} and ${from + LARGE_STEP_MS}`;

/** Moves back the runs of a batch that `which` picks. Resolves to the key to go on after, or to null at the end. */
async function rewindRuns(
  trx: Db,
  step: StepBack,
  afterKey: number,
  which: RawBuilder<SqlBool>,
): Promise<number | null> {
  const keys = trx.selectFrom("pending").select("message_id").where("message_id", ">", afterKey);
  const last = (await keys.orderBy("message_id").limit(BATCH).execute()).at(-1)?.message_id;
  if (last === undefined) return null;
  const deliverAt = trx.selectFrom("messages").select("deliver_at").where("id", "=", sql.ref<number>("message_id"));
  const ahead = trx
    .selectFrom("pending")
    .where("message_id", ">", afterKey)
    .where("message_id", "<=", last)
    .where(which)
    // A `deliverAt` is a time of day, and not a wait, so it is not moved.
    .where(sql<SqlBool>`due_at <> coalesce(${deliverAt}, 0)`);
  await trx
    .updateTable("pending")
    .set({
      due_at: rewound("due_at", step),
      parked_since: rewound("parked_since", step),
      burst_ends_at: rewound("burst_ends_at", step),
    })
    .where(unlockedRuns(ahead))
    .execute();
  return last;
}

interface RecordedReading {
  previous: number;
  trusted: number;
  steppedBack: StepReadings | undefined;
}

async function lockReadings(trx: Db): Promise<Readings | undefined> {
  const row = await trx.selectFrom("meta").select("value").where("name", "=", "clock").forUpdate().executeTakeFirst();
  return row && (JSON.parse(row.value) as Readings);
}

async function saveReadings(trx: Db, readings: Readings): Promise<void> {
  const value = JSON.stringify(readings);
  await trx
    .insertInto("meta")
    .values({ name: "clock", value })
    .onConflict((conflict) => conflict.column("name").doUpdateSet({ value }))
    .execute();
}

/** Gives the SQL of `noteWrite`, for a store's name of the table and its mark for the parameter. */
export const noteWriteSql = (meta: string, now: string): string => `
  INSERT INTO ${meta} AS stored (name, value) VALUES ('written_at', ${now})
  ON CONFLICT (name) DO UPDATE SET value = excluded.value WHERE CAST(stored.value AS bigint) < CAST(excluded.value AS bigint)`;

/** Gives the stored readings, in which the latest time that `noteWrite` was given counts as one. */
async function readingsWithWrites(trx: Db, now: number): Promise<Readings | undefined> {
  const stored = await lockReadings(trx);
  const written = await trx.deleteFrom("meta").where("name", "=", "written_at").returning("value").executeTakeFirst();
  if (!written) return stored;
  return { trusted: now, doubted: null, ...stored, latest: Math.max(stored?.latest ?? 0, Number(written.value)) };
}

export const timekeeping = {
  /**
   * Records a reading of the clock. Resolves to the reading before it, the latest one that is trusted, and any large step
   * back that may have left late writes. After such a step, `previous` stays the old time until `endRewind`, because the
   * process that noticed the step may die before it has moved all the work back.
   */
  recordReading: write(async (trx, now: number): Promise<RecordedReading> => {
    const before = await readingsWithWrites(trx, now);
    const after = addReading(before, now);
    await saveReadings(trx, after);
    return {
      previous: after.rewindFrom ?? before?.latest ?? now,
      trusted: after.trusted,
      steppedBack: after.steppedBack ?? before?.steppedBack,
    };
  }),

  /** Records that all the waiting work has been moved back from the reading `from`. */
  endRewind: write(async (trx, from: number) => {
    const stored = await lockReadings(trx);
    if (stored?.rewindFrom === undefined || stored.rewindFrom > from) return;
    const { rewindFrom: _ended, ...readings } = stored;
    await saveReadings(trx, readings);
  }),

  /** Moves back the leases, the leader leases, the throttles, and the times of failures, alerts and reconciliations. */
  rewindLimits: write(async (trx, step: StepBack) => {
    const { now } = step;
    for (const table of ["owners", "endpoints"] as const)
      await trx.updateTable(table).set({ throttle_free_at: now }).where("throttle_free_at", ">", now).execute();
    for (const column of ["failing_since", "probed_since", "probed_at"] as const)
      await trx.updateTable("endpoints").set(column, now).where(column, ">", now).execute();
    await trx
      .updateTable("nodes")
      .set("expires_at", now + LEASE_MS)
      .where("expires_at", ">", now + LEASE_MS)
      .execute();
    await trx.updateTable("turns").set("expires_at", rewound("expires_at", step)).execute();
    // Each start moves by the whole step, so no two of them meet. They pass through negative times to keep out of each other's way.
    await trx
      .updateTable("starts")
      .set({ expires_at: sql`${step.byMs} - expires_at` })
      .execute();
    await trx.updateTable("starts").set({ expires_at: sql`-expires_at` }).execute();
    await trx.updateTable("alerts").set("next_at", now).where("next_at", ">", now).execute();
    await trx.updateTable("contact_mails").set("tried_at", now).where("tried_at", ">", now).execute();
    await trx
      .updateTable("endpoints")
      .set("contact_next_at", rewound("contact_next_at", step))
      .where("contact_next_at", ">", now)
      .execute();
    for (const column of ["cursor", "ran_at"] as const)
      await trx.updateTable("reconcilers").set(column, now).where(column, ">", now).execute();
  }),

  /** Moves back the due times of a batch of deliveries. Resolves to the key to go on after, or to null at the end. */
  rewindDeliveries: write((trx, step: StepBack, afterKey: number) =>
    rewindRuns(trx, step, afterKey, sql`due_at + 0 > ${step.now}`),
  ),

  /** Brings to the present the leases and throttles that were written by the old clock. It may be repeated. */
  rewindLateLimits: write(async (trx, step: StepReadings, now: number) => {
    await trx
      .updateTable("nodes")
      .set("expires_at", now + LEASE_MS)
      .where(isOfOldClock("expires_at", step))
      .execute();
    await trx.updateTable("turns").set("expires_at", now).where(isOfOldClock("expires_at", step)).execute();
    for (const table of ["owners", "endpoints"] as const)
      await trx
        .updateTable(table)
        .set({ throttle_free_at: now })
        .where(isOfOldClock("throttle_free_at", step))
        .execute();
  }),

  /** Does the same for a batch of deliveries, and resolves as `rewindDeliveries` does. */
  rewindLateDeliveries: write((trx, step: StepReadings, now: number, afterKey: number) => {
    const attempts = trx
      .selectFrom("attempts")
      .select("message_id")
      .where("attempts.message_id", "=", sql.ref<number>("pending.message_id"))
      .where(sql`endpoint_id + 0`, "=", sql.ref("pending.endpoint_id"))
      .limit(1)
      .offset(0);
    // A retry may be due at such a time too, and must keep its wait, if it was chosen by the new clock or well before the step.
    const triedSince = attempts.where(sql<SqlBool>`started_at between ${step.to} and ${now}`);
    const triedAtStep = attempts.where(sql<SqlBool>`started_at + duration_ms >= ${step.from - LATE_WRITES_MS}`);
    const isLate = sql<SqlBool>`${isOfOldClock("due_at", step)} and not exists ${triedSince}
      and (retries + delays = 0 or task_id is not null or exists ${triedAtStep})`;
    return rewindRuns(trx, { now, byMs: step.from + LARGE_STEP_MS - now }, afterKey, isLate);
  }),
};
