import {
  ALERT_GAP_MS,
  alertOf,
  type Gathered,
  gatherIncidents,
  type Incident,
} from "../../../domain/reporting/alerts.js";
import type { AlertType } from "../../../domain/reporting/operational-events.js";
import { lookup, write } from "../operation.js";
import { liveOwners } from "../owners/owners.js";
import type { Db, Row } from "../tables.js";

// Each type of alert has a row that gathers incidents. When the alert is due, they are frozen as its outgoing alert,
// under the next serial. That stays as it is until it has been stored as a message, so a crash in between neither loses
// it nor changes it.

export interface OutgoingAlert {
  serial: number;
  /** The data is JSON. */
  data: string;
}

/** Locks the type's row, and makes it first if there is none. */
export function lockAlert(trx: Db, type: AlertType): Promise<Row<"alerts">> {
  return trx
    .insertInto("alerts")
    .values({ type, serial: 0, next_at: 0 })
    .onConflict((conflict) => conflict.column("type").doUpdateSet({ type }))
    .returningAll()
    .executeTakeFirstOrThrow();
}

export async function gather(trx: Db, incidents: Incident[]): Promise<void> {
  for (const type of [...new Set(incidents.map((incident) => incident.type))].sort()) {
    const { gathered } = await lockAlert(trx, type);
    const summary = gatherIncidents(
      JSON.parse(gathered ?? "null") as Gathered | null,
      incidents.filter((incident) => incident.type === type),
    );
    await trx
      .updateTable("alerts")
      .set({ gathered: JSON.stringify(summary) })
      .where("type", "=", type)
      .execute();
  }
}

export const alerts = {
  /** Lists the types that have an alert to send now. */
  due: lookup(async (db, now: number): Promise<AlertType[]> => {
    const rows = await db
      .selectFrom("alerts")
      .select("type")
      .where((eb) => eb("outgoing", "is not", null).or(eb("gathered", "is not", null).and("next_at", "<=", now)))
      .execute();
    return rows.map(({ type }) => type);
  }),

  /**
   * Turns the gathered incidents into the type's outgoing alert. Resolves to null if there is nothing to send after
   * all.
   */
  freeze: write(async (trx, type: AlertType, now: number): Promise<OutgoingAlert | null> => {
    const row = await lockAlert(trx, type);
    if (row.outgoing !== null) return { serial: row.serial, data: row.outgoing };
    if (row.gathered === null || row.next_at > now) return null;
    const summary = JSON.parse(row.gathered) as Gathered;
    const ownerKeys = summary.items.flatMap(({ ownerKey }) => ownerKey ?? []);
    const alert = alertOf(summary, await liveOwners(trx, ownerKeys));
    const [serial, data] = [row.serial + 1, alert && JSON.stringify(alert)];
    await trx
      .updateTable("alerts")
      .set({ serial, gathered: null, outgoing: data, next_at: alert ? now + ALERT_GAP_MS : now })
      .where("type", "=", type)
      .execute();
    return data === null ? null : { serial, data };
  }),

  markSent: write(async (trx, type: AlertType, serial: number) => {
    await trx
      .updateTable("alerts")
      .set({ outgoing: null })
      .where("type", "=", type)
      .where("serial", "=", serial)
      .execute();
  }),
};
