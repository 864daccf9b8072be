import type { Database } from "better-sqlite3";
import type { EndReason } from "../../../domain/attempts/retrying.js";
import { type EndpointFlags, PROBING_LAPSES_MS } from "../../../domain/attempts/waiting.js";
import type { Claim, Want } from "../../queue.js";
import { endingsOn } from "./endings.js";
import { waitingOn } from "./waiting.js";

// The first step of a claim, which ends the waiting runs that will never be sent: all those of a disabled or deleted
// endpoint, those that probing has held back for too long, and those that have been due for the whole retention.

export interface EndpointState extends EndpointFlags {
  revision: number;
  deleted: number;
}

/** Says whether the claim may go on to take runs, which needs one that is due and none that is overdue. */
export type EndOverdue = (claim: Claim, want: Want, endpoint: EndpointState, budget: { endings: number }) => boolean;

export function overdueOn(db: Database): EndOverdue {
  const endings = endingsOn(db);
  const waiting = waitingOn(db);
  // This gives the time since which the endpoint has been both failing and probed. Only that counts as being held back.
  const noteProbe = db
    .prepare<[number, number, number, number], number | null>(`
      UPDATE hookwright_endpoints SET probed_since = iif(probed_at >= ?, probed_since, ?), probed_at = ?
      WHERE id = ? RETURNING max(probed_since, failing_since)`)
    .pluck();

  return ({ now, retentionMs, disableAfterMs }, { endpointKey, heldBackBefore }, endpoint, budget) => {
    const end = (dueBy: number, reason: EndReason): boolean => {
      const runs = waiting.oldest(endpointKey, dueBy, budget.endings);
      for (const run of runs) endings.giveUp(run, reason, now);
      budget.endings -= runs.length;
      return runs.length > 0;
    };
    if (endpoint.closed) {
      end(Number.MAX_SAFE_INTEGER, endpoint.deleted ? "endpoint_deleted" : "endpoint_disabled");
      return false;
    }
    let overdueBy = now - retentionMs;
    if (heldBackBefore !== null && !endpoint.paused) {
      const probedSince = noteProbe.get(now - PROBING_LAPSES_MS, now, now, endpointKey) ?? Infinity;
      if (probedSince <= heldBackBefore) {
        const someFailed = end(heldBackBefore, "held_back");
        if (someFailed && endings.disableIfFailing(endpointKey, endpoint.revision, now, disableAfterMs)) return false;
        // Runs that the budget did not reach must not be sent before the next claim fails them.
        if (budget.endings === 0) overdueBy = Math.max(overdueBy, heldBackBefore);
      }
    }
    // Ending a run wakes the next in its line, which may have expired too.
    let firstDueAt: number;
    do firstDueAt = waiting.firstDueOfAll(endpointKey) ?? Infinity;
    while (firstDueAt <= now - retentionMs && end(now - retentionMs, "expired"));
    return !endpoint.paused && firstDueAt > overdueBy && firstDueAt <= now;
  };
}
