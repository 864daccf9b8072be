import type { Database } from "better-sqlite3";
import { allowance, RECHECK_MS, spend, type Throttle, throttledUntil } from "../../../domain/attempts/throttle.js";
import { MAX_ENDINGS_PER_CLAIM, nextActionAt } from "../../../domain/attempts/waiting.js";
import { type Claim, emptyGrant, type Grant, type Want } from "../../queue.js";
import { toEndpoint } from "../../shared/owners/endpoints.js";
import type { Row } from "../../shared/tables.js";
import { type Condition, overdueOn } from "./overdue.js";
import { type Budget, takeOn } from "./take.js";
import { backlogsOn, STANDING } from "./waiting.js";

interface Limits extends Condition {
  ownerKey: number;
  forHandlers: number;
  polled: number;
  atMostOnce: number;
  maxInFlight: number | null;
  rate: number | null;
  freeAt: number;
  ownerRate: number | null;
  ownerFreeAt: number;
}

const throttleOf = (perSecond: number | null, freeAt: number): Throttle | null =>
  perSecond === null ? null : { perSecond, freeAt };

export function claimOn(db: Database): (claim: Claim) => Grant[] {
  const endOverdue = overdueOn(db);
  const [take, backlogs] = [takeOn(db), backlogsOn(db)];
  const selectNode = db.prepare<[number], string>("SELECT handlers FROM hookwright_nodes WHERE id = ?").pluck();
  const announce = db.prepare("UPDATE hookwright_nodes SET handlers = ? WHERE id = ?");
  const selectLimits = db.prepare<[number], Limits>(`
    SELECT ${STANDING}, e.owner_id AS ownerKey, e.revision, e.deleted_at IS NOT NULL AS deleted,
      e.guarantee = 'at-most-once' AS atMostOnce, e.max_in_flight AS maxInFlight, e.throttle_rate AS rate,
      e.throttle_free_at AS freeAt, o.throttle_rate AS ownerRate, o.throttle_free_at AS ownerFreeAt
    FROM hookwright_endpoints e JOIN hookwright_owners o ON o.id = e.owner_id WHERE e.id = ?`);
  const selectEndpoint = db.prepare<[number], Row<"endpoints">>("SELECT * FROM hookwright_endpoints WHERE id = ?");
  const countLeased = db
    .prepare<[number], number>("SELECT count(*) FROM hookwright_pending WHERE endpoint_id = ? AND node_id IS NOT NULL")
    .pluck();
  const spendEndpoint = db.prepare("UPDATE hookwright_endpoints SET throttle_free_at = ? WHERE id = ?");
  const spendOwner = db.prepare("UPDATE hookwright_owners SET throttle_free_at = ? WHERE id = ?");

  function takeWithinLimits(claim: Claim, want: Want, limits: Limits, budget: Budget, grant: Grant): void {
    const { now } = claim;
    const throttles = [
      { throttle: throttleOf(limits.rate, limits.freeAt), save: spendEndpoint, key: want.endpointKey },
      { throttle: grant.ownerThrottle, save: spendOwner, key: limits.ownerKey },
    ];
    const places =
      limits.maxInFlight === null ? Infinity : limits.maxInFlight - (countLeased.get(want.endpointKey) ?? 0);
    const count = Math.min(
      want.start,
      places,
      ...throttles.map(({ throttle }) => (throttle ? allowance(throttle, now) : Infinity)),
    );
    if (count > 0) take(claim, want, count, budget, grant);
    // Nothing announces that another process has freed a place.
    if (places <= 0) grant.notBefore = now + RECHECK_MS;
    for (const { throttle, save, key } of throttles) {
      if (!throttle) continue;
      if (grant.runs.length > 0) {
        throttle.freeAt = spend(throttle, now, grant.runs.length);
        save.run(throttle.freeAt, key);
      }
      grant.notBefore = Math.max(grant.notBefore, throttledUntil(throttle, now));
    }
  }

  function grantFor(claim: Claim, want: Want, budget: Budget): Grant {
    const { endpointKey } = want;
    const grant = emptyGrant(endpointKey);
    let limits = selectLimits.get(endpointKey);
    if (!limits) return grant;
    // A poller is as good as paused, and so is the handlers' endpoint to a claim for none of them.
    if (limits.polled || (limits.forHandlers && !want.handler)) limits.paused = 1;
    grant.limited = limits.atMostOnce === 1 || (limits.maxInFlight ?? limits.rate ?? limits.ownerRate) !== null;
    grant.ownerThrottle = throttleOf(limits.ownerRate, limits.ownerFreeAt);
    if (!endOverdue(claim, want, limits, budget)) {
      // Ending deliveries may have disabled the endpoint.
      limits = { ...(selectLimits.get(endpointKey) ?? limits), paused: limits.paused };
    } else if (!want.handler || want.revision === limits.revision) {
      if (grant.limited) takeWithinLimits(claim, want, limits, budget, grant);
      else take(claim, want, want.start + want.prefetch, budget, grant);
    }

    const firstDueAt = backlogs.firstDueAt(want);
    if (firstDueAt !== null) grant.nextAt = nextActionAt(limits, firstDueAt, claim.retentionMs);
    if (limits.revision !== want.revision)
      grant.endpoint = toEndpoint(selectEndpoint.get(endpointKey) as Row<"endpoints">);
    return grant;
  }

  return (claim) => {
    // A node that was given up for dead gets nothing until it has joined again.
    const announced = selectNode.get(claim.node);
    if (announced === undefined) return [];
    if (announced !== claim.handlers) announce.run(claim.handlers, claim.node);
    const budget = { bytes: claim.maxBytes, endings: MAX_ENDINGS_PER_CLAIM };
    return claim.wants.map((want) => grantFor(claim, want, budget));
  };
}
