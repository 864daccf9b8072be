import { type RawBuilder, type SqlBool, sql } from "kysely";
import { succeeded } from "../../../domain/attempts/attempt.js";
import { FAILING_AFTER_MS, type Incident, ownerFields } from "../../../domain/reporting/alerts.js";
import { scan, write } from "../operation.js";
import type { Db } from "../tables.js";
import { gather, lockAlert } from "./alerts.js";
import { findEchoes, MARKED_HEADERS } from "./echoes.js";

// An endpoint's `alerted` is 1 if it was last reported as failing, and `alert_serial` names the alert that reports it.
// The opposite is reported only once that alert has gone out, so the two types alternate although each keeps its own
// pace. Health is read from `endpoints`, and not from attempts, because the backlog of an endpoint that is being probed
// makes no attempts.

const FAILING = "alert.endpoint.failing";
const RECOVERED = "alert.endpoint.recovered";
type HealthAlert = typeof FAILING | typeof RECOVERED;

const RECENT_ATTEMPTS = 100;

const IN_USE = sql`disabled_reason is null and ${sql.ref("endpoints.deleted_at")} is null`;
// Each condition repeats that of a partial index, in literals, so that the planner can use the index.
const UNREPORTED: Record<HealthAlert, RawBuilder<SqlBool>> = {
  [FAILING]: sql`alerted = 0 and failing_since is not null and owner_kind <> 'ops' and ${IN_USE}`,
  [RECOVERED]: sql`alerted = 1 and failing_since is null and ${IN_USE}`,
};
const OPPOSITE = { [FAILING]: RECOVERED, [RECOVERED]: FAILING } as const;

function unreported(type: HealthAlert): RawBuilder<SqlBool> {
  const lastSent = sql`select case when outgoing is null then serial else serial - 1 end
    from ${sql.table("alerts")} where type = ${OPPOSITE[type]}`;
  return sql`${UNREPORTED[type]} and alert_serial <= coalesce((${lastSent}), 0)`;
}

/** These are the keys of the endpoints whose health differs from what was last reported. */
export interface HealthChanges {
  failing: number[];
  recovered: number[];
}

/**
 * Adds endpoints to the type's next alert. `times` says when each was found in that state, and one whose failures began
 * later is left out.
 */
async function mark(trx: Db, type: HealthAlert, times: Map<number, number>): Promise<void> {
  if (times.size === 0) return;
  const { serial } = await lockAlert(trx, type);
  const found = await trx
    .selectFrom("endpoints")
    .select(["id", "public_id", "uid", "owner_id", "failing_since"])
    .select(({ selectFrom }) => {
      const owner = selectFrom("owners").whereRef("owners.id", "=", "endpoints.owner_id");
      return [owner.select("owners.public_id").as("ownerId"), owner.select("owners.uid").as("ownerUid")];
    })
    .where("id", "in", [...times.keys()])
    .where(unreported(type))
    .orderBy("id")
    .forNoKeyUpdate()
    .execute();
  const rows = found.filter(({ id, failing_since }) => (failing_since ?? 0) <= (times.get(id) ?? 0));
  if (rows.length === 0) return;
  const keys = rows.map(({ id }) => id);
  const reported = { alerted: type === FAILING ? 1 : 0, alert_serial: serial + 1 };
  await trx.updateTable("endpoints").set(reported).where("id", "in", keys).execute();
  const incidents = rows.map(
    (row): Incident => ({
      type,
      at: times.get(row.id) ?? 0,
      count: 1,
      reason: null,
      ownerKey: row.owner_id,
      subject: row.public_id,
      fields: {
        ...ownerFields({ id: row.ownerId ?? "", uid: row.ownerUid }),
        endpointId: row.public_id,
        endpointUid: row.uid,
        ...(row.failing_since !== null && { failingSince: new Date(row.failing_since).toISOString() }),
      },
    }),
  );
  await gather(trx, incidents);
}

export function markFailedForGood(trx: Db, failures: { endpointKey: number; at: number }[]): Promise<void> {
  return mark(trx, FAILING, new Map(failures.map(({ endpointKey, at }) => [endpointKey, at])));
}

/** An endpoint that fails only on echoes must not be reported as failing, or each alert would cause the next. */
async function failsOnlyOnEchoes(db: Db, endpointKey: number): Promise<boolean> {
  const recent = await db
    .selectFrom("attempts")
    .select(({ selectFrom }) => [
      "status_code as statusCode",
      selectFrom("messages")
        .select(MARKED_HEADERS.as("headers"))
        .whereRef("messages.id", "=", "attempts.message_id")
        .as("marked"),
    ])
    .where("endpoint_id", "=", endpointKey)
    .orderBy("public_id", "desc")
    .limit(RECENT_ATTEMPTS)
    .execute();
  const lastSuccess = recent.findIndex(succeeded);
  const marked = recent.slice(0, lastSuccess === -1 ? undefined : lastSuccess).map((row) => row.marked);
  return marked.length > 0 && !(await findEchoes(db, marked)).includes(false);
}

export const endpointAlerts = {
  listChanges: scan(async (db, now: number, limit: number): Promise<HealthChanges> => {
    const endpoints = db.selectFrom("endpoints").select(["id", "owner_kind"]).limit(limit);
    const candidates = await endpoints
      .where(unreported(FAILING))
      .where("failing_since", "<=", now - FAILING_AFTER_MS)
      .orderBy("failing_since")
      .execute();
    const failing: number[] = [];
    for (const { id, owner_kind } of candidates)
      if (owner_kind === "app" || !(await failsOnlyOnEchoes(db, id))) failing.push(id);
    // An edit also clears `failing_since`, so an endpoint has recovered only if its last attempt succeeded.
    const lastStatus = sql`select status_code from ${sql.table("attempts")}
        where endpoint_id = ${sql.ref("endpoints.id")} order by public_id desc limit 1`;
    const recovered = await endpoints
      .where(unreported(RECOVERED))
      .where(sql<SqlBool>`(${lastStatus}) between 200 and 299`)
      .orderBy("alert_serial")
      .execute();
    return { failing, recovered: recovered.map(({ id }) => id) };
  }),

  /** Adds the endpoints that are still unreported to the next alerts. */
  mark: write(async (trx, { failing, recovered }: HealthChanges, now: number) => {
    await mark(trx, FAILING, new Map(failing.map((key) => [key, now])));
    await mark(trx, RECOVERED, new Map(recovered.map((key) => [key, now])));
  }),
};
