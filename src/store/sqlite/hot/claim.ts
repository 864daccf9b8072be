import type { Database } from "better-sqlite3";
import type { MessageContent } from "../../../domain/records.js";
import { allowance, RECHECK_MS, spend, type Throttle, throttledUntil } from "../../../domain/throttle.js";
import { MAX_ENDINGS_PER_CLAIM, nextActionAt, TOO_LARGE_RECHECK_MS } from "../../../domain/waiting.js";
import type { Claim, Grant, Want } from "../../queue.js";
import { toEndpoint } from "../../shared/endpoints.js";
import type { Row } from "../../shared/tables.js";
import { THE_RUN } from "./endings.js";
import { type Condition, overdueOn } from "./overdue.js";
import { dueOn, STANDING, WAITING } from "./waiting.js";

interface Limits extends Condition {
  ownerKey: number;
  atMostOnce: number;
  maxInFlight: number | null;
  rate: number | null;
  freeAt: number;
  ownerRate: number | null;
  ownerFreeAt: number;
}

/** What is left to one claim, so that it never holds the writer for long. */
interface Budget {
  bytes: number;
  endings: number;
}

const throttleOf = (perSecond: number | null, freeAt: number): Throttle | null =>
  perSecond === null ? null : { perSecond, freeAt };

export function claimOn(db: Database): (claim: Claim) => Grant[] {
  const endOverdue = overdueOn(db);
  const due = dueOn(db);
  const selectNode = db.prepare("SELECT 1 FROM hookwright_nodes WHERE id = ?");
  const selectLimits = db.prepare<[number], Limits>(`
    SELECT ${STANDING}, e.owner_id AS ownerKey, e.revision, e.deleted_at IS NOT NULL AS deleted,
      e.guarantee = 'at-most-once' AS atMostOnce, e.max_in_flight AS maxInFlight, e.throttle_rate AS rate,
      e.throttle_free_at AS freeAt, o.throttle_rate AS ownerRate, o.throttle_free_at AS ownerFreeAt
    FROM hookwright_endpoints e JOIN hookwright_owners o ON o.id = e.owner_id WHERE e.id = ?`);
  const selectEndpoint = db.prepare<[number], Row<"endpoints">>("SELECT * FROM hookwright_endpoints WHERE id = ?");
  const selectFirstDue = db
    .prepare<[number], number | null>(`SELECT min(due_at) FROM ${WAITING} AND endpoint_id = ?`)
    .pluck();
  const countLeased = db
    .prepare<[number], number>("SELECT count(*) FROM hookwright_pending WHERE endpoint_id = ? AND node_id IS NOT NULL")
    .pluck();
  const selectMessage = db.prepare<[number, number], MessageContent>(`
    SELECT public_id AS id, type, format, content_type AS contentType, body, extra, occurred_at AS occurredAt,
      created_at AS createdAt, sequence
    FROM hookwright_messages WHERE id = ? AND length(body) + coalesce(octet_length(extra), 0) <= ?`);
  const lease = db.prepare(`UPDATE hookwright_pending SET node_id = ? WHERE ${THE_RUN}`);
  const spendEndpoint = db.prepare("UPDATE hookwright_endpoints SET throttle_free_at = ? WHERE id = ?");
  const spendOwner = db.prepare("UPDATE hookwright_owners SET throttle_free_at = ? WHERE id = ?");

  function take({ node, now }: Claim, want: Want, count: number, budget: Budget, grant: Grant): void {
    const candidates = (want.newestFirst ? due.newest : due.oldest).all(want.endpointKey, now, count);
    let bytes = 0;
    for (const { messageKey, endpointKey, run, retriesMade, dueAt } of candidates) {
      if (bytes >= Math.min(want.maxBytes, budget.bytes)) break;
      const message = selectMessage.get(messageKey, want.maxDeliveryBytes);
      if (!message) {
        grant.notBefore = now + TOO_LARGE_RECHECK_MS;
        break;
      }
      lease.run(node, messageKey, endpointKey, run);
      grant.runs.push({ messageKey, endpointKey, run, node, retriesMade, dueAt, message });
      bytes += message.body.length + (message.extra?.length ?? 0);
    }
    budget.bytes -= bytes;
  }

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
    const grant: Grant = {
      endpointKey,
      endpoint: null,
      runs: [],
      limited: false,
      nextAt: null,
      notBefore: 0,
      ownerThrottle: null,
    };
    let limits = selectLimits.get(endpointKey);
    if (!limits) return grant;
    grant.limited = limits.atMostOnce === 1 || (limits.maxInFlight ?? limits.rate ?? limits.ownerRate) !== null;
    grant.ownerThrottle = throttleOf(limits.ownerRate, limits.ownerFreeAt);
    // Ending deliveries may have disabled the endpoint.
    if (!endOverdue(claim, want, limits, budget)) limits = selectLimits.get(endpointKey) ?? limits;
    else if (grant.limited) takeWithinLimits(claim, want, limits, budget, grant);
    else take(claim, want, want.start + want.prefetch, budget, grant);

    const firstDueAt = selectFirstDue.get(endpointKey) ?? null;
    if (firstDueAt !== null) grant.nextAt = nextActionAt(limits, firstDueAt, claim.retentionMs);
    if (limits.revision !== want.revision)
      grant.endpoint = toEndpoint(selectEndpoint.get(endpointKey) as Row<"endpoints">);
    return grant;
  }

  return (claim) => {
    // A node that was given up for dead gets nothing until it has joined again.
    if (!selectNode.get(claim.node)) return [];
    const budget = { bytes: claim.maxBytes, endings: MAX_ENDINGS_PER_CLAIM };
    return claim.wants.map((want) => grantFor(claim, want, budget));
  };
}
