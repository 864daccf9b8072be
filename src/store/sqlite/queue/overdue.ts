import type { Database } from "better-sqlite3";
import type { EndReason } from "../../../domain/attempts/retrying.js";
import { type EndpointFlags, PROBING_LAPSES_MS } from "../../../domain/attempts/waiting.js";
import type { Claim, Want } from "../../queue.js";
import { endingsOn } from "./endings.js";
import { dueOn } from "./waiting.js";

export interface Condition extends EndpointFlags {
  revision: number;
  deleted: number;
}

/** Gives up what has waited too long or has nowhere to go. Says whether the endpoint may then be claimed from. */
export type EndOverdue = (claim: Claim, want: Want, endpoint: Condition, budget: { endings: number }) => boolean;

export function overdueOn(db: Database): EndOverdue {
  const endings = endingsOn(db);
  const due = dueOn(db);
  // Time counts as time behind a probe only while the endpoint is failing and some process is probing it.
  const noteProbe = db
    .prepare<[number, number, number, number], number | null>(`
      UPDATE hookwright_endpoints SET probed_since = iif(probed_at >= ?, probed_since, ?), probed_at = ?
      WHERE id = ? RETURNING max(probed_since, failing_since)`)
    .pluck();

  return ({ now, retentionMs, disableAfterMs }, { endpointKey, heldBackBefore }, endpoint, budget) => {
    let leftOver = false;
    const end = (dueBy: number, reason: EndReason): boolean => {
      const runs = due.oldest.all(endpointKey, dueBy, budget.endings + 1);
      if (runs.splice(budget.endings).length > 0) leftOver = true;
      for (const run of runs) endings.giveUp(run, reason, now);
      budget.endings -= runs.length;
      return runs.length > 0;
    };
    if (endpoint.closed) {
      end(Number.MAX_SAFE_INTEGER, endpoint.deleted ? "endpoint_deleted" : "endpoint_disabled");
      return false;
    }
    if (heldBackBefore !== null && !endpoint.paused) {
      const probedSince = noteProbe.get(now - PROBING_LAPSES_MS, now, now, endpointKey) ?? Infinity;
      const someFailed = probedSince <= heldBackBefore && end(heldBackBefore, "held_back");
      if (someFailed && endings.disableIfFailing(endpointKey, endpoint.revision, now, disableAfterMs)) return false;
    }
    end(now - retentionMs, "expired");
    return !leftOver && !endpoint.paused;
  };
}
