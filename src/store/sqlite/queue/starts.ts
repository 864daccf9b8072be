import type { Database } from "better-sqlite3";
import { countedUntil } from "../../../domain/attempts/handler-throttle.js";
import type { Want } from "../../queue.js";

// Counts the runs that a throttled handler has started within its window, for the whole handler or for one tenant.

export interface Starts {
  /** Says how many more runs may start, and when the oldest start stops counting. */
  left(tenant: string): { count: number; freeAt: number };
  add(tenant: string, count: number): void;
}

/** The function gives nothing unless the want's handler has a throttle of the kind that `perTenant` says. */
export function startsOn(db: Database): (want: Want, perTenant: boolean, now: number) => Starts | undefined {
  const theirs = "hookwright_starts WHERE endpoint_id = ? AND pattern = ? AND tenant = ?";
  const select = db.prepare<[number, string, string, number], { used: number; freeAt: number }>(
    `SELECT total(runs) AS used, coalesce(min(expires_at), 0) AS freeAt FROM ${theirs} AND expires_at > ?`,
  );
  const deleteExpired = db.prepare(`DELETE FROM ${theirs} AND expires_at <= ?`);
  const insert = db.prepare(
    "INSERT INTO hookwright_starts VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET runs = runs + excluded.runs",
  );

  return ({ endpointKey, handler }, perTenant, now) => {
    if (handler?.throttle?.perTenant !== perTenant) return undefined;
    const { pattern, throttle } = handler;
    return {
      left(tenant) {
        const { used = 0, freeAt = 0 } = select.get(endpointKey, pattern, tenant, now) ?? {};
        return { count: throttle.limit - used, freeAt };
      },
      add(tenant, count) {
        if (count === 0) return;
        deleteExpired.run(endpointKey, pattern, tenant, now);
        insert.run(endpointKey, pattern, tenant, countedUntil(throttle, now), count);
      },
    };
  };
}
