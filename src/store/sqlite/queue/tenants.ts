import type { Database } from "better-sqlite3";
import { MAX_TENANTS_PASSED, NO_TENANT, TENANT_RECHECK_MS } from "../../../domain/attempts/tenants.js";
import { RECHECK_MS } from "../../../domain/attempts/throttle.js";
import type { Want } from "../../queue.js";
import { startsOn } from "./starts.js";
import type { Taker } from "./take.js";
import { takes, waitingOn } from "./waiting.js";

// Shares a want's runs among the endpoint's tenants. It goes round them from where the last claim stopped, and gives each
// one run. If that leaves room, it shares the rest among those that had a run. A tenant costs a few seeks, however deep
// its backlog is. The round is cut short among many tenants that have nothing to start, so the tenants of the oldest
// due runs are asked as well.

export interface Round {
  afterTenant: string;
  /** The runs that are still due cannot start before this time. */
  nextAt: number;
}

export function roundOn(db: Database): (want: Want, count: number, now: number, taker: Taker) => Round {
  const [waiting, startsOf] = [waitingOn(db), startsOn(db)];
  // Runs of a node that is gone do not count, since they only wait to be reclaimed.
  const selectLeased = db.prepare<[number], { tenant: string | null; topic: string | null }>(`
    SELECT tenant, topic FROM hookwright_pending INDEXED BY hookwright_pending_leased
    WHERE endpoint_id = ? AND node_id IS NOT NULL AND node_id IN (SELECT id FROM hookwright_nodes)`);

  return (want, count, now, taker) => {
    const { endpointKey, handler, perTenant } = want;
    const round = { afterTenant: want.afterTenant, nextAt: 0 };
    const starts = startsOf(want, true, now);
    const oldest = waiting.candidates(want, now, count).map(({ tenant }) => tenant ?? NO_TENANT);
    const allFit = oldest.length < count;
    if (allFit && perTenant === null && !starts) {
      taker.take(count);
      return round;
    }

    const leased = new Map<string, number>();
    const lease = (tenant: string, runs: number): void => void leased.set(tenant, (leased.get(tenant) ?? 0) + runs);
    if (perTenant !== null)
      for (const { tenant, topic } of selectLeased.all(endpointKey))
        if (takes(handler, topic ?? "")) lease(tenant ?? NO_TENANT, 1);
    const left = (): number => (taker.stopped ? 0 : count - taker.runs.length);
    let limited = false;
    /** Says whether the tenant took its whole share, and so may have more. */
    function serve(tenant: string, share: number): boolean {
      const room = Math.min(
        (perTenant ?? Infinity) - (leased.get(tenant) ?? 0),
        starts?.left(tenant).count ?? Infinity,
      );
      const taken = taker.take(Math.min(share, room), tenant);
      lease(tenant, taken);
      starts?.add(tenant, taken);
      limited ||= taken >= room;
      return taken === share && taken < room;
    }

    const asked = new Set<string>();
    let hungry: string[] = [];
    function ask(tenant: string): void {
      if (left() === 0 || asked.has(tenant)) return;
      asked.add(tenant);
      if (serve(tenant, 1)) hungry.push(tenant);
    }
    if (oldest.includes(NO_TENANT)) ask(NO_TENANT);
    let cutShort = false;
    while (!allFit && !cutShort && left() > 0) {
      const next = waiting.tenantAfter(endpointKey, round.afterTenant) ?? waiting.tenantAfter(endpointKey, NO_TENANT);
      if (next === undefined || asked.has(next)) break;
      round.afterTenant = next;
      ask(next);
      cutShort = asked.size - taker.runs.length >= MAX_TENANTS_PASSED;
    }
    for (const tenant of oldest) ask(tenant);

    while (hungry.length > 0 && left() > 0) {
      const share = Math.ceil(left() / hungry.length);
      hungry = hungry.filter((tenant) => {
        if (left() === 0) return false;
        if (!cutShort) round.afterTenant = tenant;
        return serve(tenant, Math.min(share, left()));
      });
    }
    if (left() > 0 && limited) round.nextAt = now + (cutShort ? RECHECK_MS : TENANT_RECHECK_MS);
    return round;
  };
}
