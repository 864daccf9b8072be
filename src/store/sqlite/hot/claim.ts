import type { Database } from "better-sqlite3";
import type { MessageContent } from "../../../domain/records.js";
import type { EndReason } from "../../../domain/retrying.js";
import { allowance, spend, type Throttle } from "../../../domain/throttle.js";
import { nextActionAt, type Standing } from "../../../domain/waiting.js";
import type { Claim, Grant, LeasedRun, RunKey, Want } from "../../queue.js";
import { toEndpoint } from "../../shared/endpoints.js";
import type { Row } from "../../shared/tables.js";
import { endingsOn, RUN_KEY, THE_RUN } from "./endings.js";

const MAX_ENDINGS_PER_CLAIM = 1000;
// How often to ask while a limit is reached. Sooner would cost a commit for each delivery of a fast throttle.
const RECHECK_MS = 20;
const PROBE_CANDIDATES = 64;

type Waiting = RunKey & { retriesMade: number; dueAt: number };

interface Limits extends Standing {
  ownerKey: number;
  revision: number;
  deleted: number;
  atMostOnce: number;
  failingSince: number | null;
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

export const STANDING = "e.paused, e.deleted_at IS NOT NULL OR e.disabled_reason IS NOT NULL AS closed";
export const WAITING = "hookwright_pending INDEXED BY hookwright_pending_waiting WHERE node_id IS NULL";

export function claimOn(db: Database): (claim: Claim) => Grant[] {
  const endings = endingsOn(db);
  const selectNode = db.prepare("SELECT 1 FROM hookwright_nodes WHERE id = ?");
  const selectLimits = db.prepare<[number], Limits>(`
    SELECT ${STANDING}, e.owner_id AS ownerKey, e.revision, e.deleted_at IS NOT NULL AS deleted,
      e.guarantee = 'at-most-once' AS atMostOnce, e.failing_since AS failingSince, e.max_in_flight AS maxInFlight,
      e.throttle_rate AS rate, e.throttle_free_at AS freeAt, o.throttle_rate AS ownerRate, o.throttle_free_at AS ownerFreeAt
    FROM hookwright_endpoints e JOIN hookwright_owners o ON o.id = e.owner_id WHERE e.id = ?`);
  const selectEndpoint = db.prepare<[number], Row<"endpoints">>("SELECT * FROM hookwright_endpoints WHERE id = ?");
  const due = `SELECT ${RUN_KEY}, retries AS retriesMade, due_at AS dueAt FROM ${WAITING} AND endpoint_id = ? AND due_at <= ?`;
  // The sum keeps SQLite from planning the statement again whenever the limit is bound.
  const selectOldest = db.prepare<[number, number, number], Waiting>(`${due} ORDER BY due_at LIMIT ? + 0`);
  const selectNewest = db.prepare<[number, number, number], Waiting>(
    `SELECT * FROM (${due} ORDER BY due_at DESC, message_id DESC LIMIT ${PROBE_CANDIDATES})
     ORDER BY retriesMade, dueAt DESC, messageKey DESC LIMIT ? + 0`,
  );
  const selectFirstDue = db
    .prepare<[number], number | null>(`SELECT min(due_at) FROM ${WAITING} AND endpoint_id = ?`)
    .pluck();
  const countLeased = db
    .prepare<[number], number>("SELECT count(*) FROM hookwright_pending WHERE endpoint_id = ? AND node_id IS NOT NULL")
    .pluck();
  const selectMessage = db.prepare<[number], MessageContent>(`
    SELECT public_id AS id, type, format, content_type AS contentType, body, extra, occurred_at AS occurredAt,
      created_at AS createdAt, sequence
    FROM hookwright_messages WHERE id = ?`);
  const lease = db.prepare(`UPDATE hookwright_pending SET node_id = ? WHERE ${THE_RUN}`);
  const spendEndpoint = db.prepare("UPDATE hookwright_endpoints SET throttle_free_at = ? WHERE id = ?");
  const spendOwner = db.prepare("UPDATE hookwright_owners SET throttle_free_at = ? WHERE id = ?");

  /** Says whether the endpoint can be claimed from: it is open, and nothing overdue is left to end. */
  function endOverdue(claim: Claim, want: Want, limits: Limits, budget: Budget): boolean {
    const { endpointKey, heldBackBefore } = want;
    const end = (dueBy: number, reason: EndReason): boolean => {
      const runs = selectOldest.all(endpointKey, dueBy, budget.endings);
      for (const run of runs) endings.giveUp(run, reason, claim.now);
      budget.endings -= runs.length;
      return runs.length > 0;
    };
    if (limits.closed) {
      end(Number.MAX_SAFE_INTEGER, limits.deleted ? "endpoint_deleted" : "endpoint_disabled");
      return false;
    }
    // Only the time for which the endpoint has been failing counts as time behind its probe.
    const probedThroughout =
      heldBackBefore !== null && !limits.paused && (limits.failingSince ?? Infinity) <= heldBackBefore;
    if (probedThroughout && end(heldBackBefore, "held_back")) {
      if (endings.disableIfFailing(endpointKey, limits.revision, claim.now, claim.disableAfterMs)) return false;
    }
    end(claim.now - claim.retentionMs, "expired");
    return budget.endings > 0 && !limits.paused;
  }

  function take(claim: Claim, want: Want, count: number, budget: Budget): LeasedRun[] {
    const runs: LeasedRun[] = [];
    let bytes = 0;
    for (const run of (want.newestFirst ? selectNewest : selectOldest).all(want.endpointKey, claim.now, count)) {
      if (bytes >= Math.min(want.maxBytes, budget.bytes)) break;
      const message = selectMessage.get(run.messageKey) as MessageContent;
      lease.run(claim.node, run.messageKey, run.endpointKey, run.run);
      const { messageKey, endpointKey, retriesMade, dueAt } = run;
      runs.push({ messageKey, endpointKey, run: run.run, node: claim.node, retriesMade, dueAt, message });
      bytes += message.body.length + (message.extra?.length ?? 0);
    }
    budget.bytes -= bytes;
    return runs;
  }

  function takeWithinLimits(
    claim: Claim,
    want: Want,
    limits: Limits,
    budget: Budget,
  ): [LeasedRun[], notBefore: number] {
    const { now } = claim;
    const throttles: [Throttle, save: (freeAt: number) => unknown][] = [];
    if (limits.rate !== null) {
      throttles.push([
        { perSecond: limits.rate, freeAt: limits.freeAt },
        (at) => spendEndpoint.run(at, want.endpointKey),
      ]);
    }
    if (limits.ownerRate !== null) {
      throttles.push([
        { perSecond: limits.ownerRate, freeAt: limits.ownerFreeAt },
        (at) => spendOwner.run(at, limits.ownerKey),
      ]);
    }
    const places =
      limits.maxInFlight === null ? Infinity : limits.maxInFlight - (countLeased.get(want.endpointKey) ?? 0);
    const count = Math.min(want.start, places, ...throttles.map(([throttle]) => allowance(throttle, now)));
    const runs = count > 0 ? take(claim, want, count, budget) : [];

    let notBefore = places <= 0 ? now + RECHECK_MS : 0;
    for (const [throttle, save] of throttles) {
      const freeAt = runs.length > 0 ? spend(throttle, now, runs.length) : throttle.freeAt;
      if (runs.length > 0) save(freeAt);
      if (freeAt > now) notBefore = Math.max(notBefore, Math.ceil(freeAt), now + RECHECK_MS);
    }
    return [runs, notBefore];
  }

  function grant(claim: Claim, want: Want, budget: Budget): Grant {
    const { endpointKey } = want;
    let limits = selectLimits.get(endpointKey);
    if (!limits) return { endpointKey, endpoint: null, runs: [], limited: false, nextAt: null, notBefore: 0 };
    const limited = limits.atMostOnce === 1 || (limits.maxInFlight ?? limits.rate ?? limits.ownerRate) !== null;
    let [runs, notBefore]: [LeasedRun[], number] = [[], 0];
    if (!endOverdue(claim, want, limits, budget)) limits = selectLimits.get(endpointKey) ?? limits;
    else if (limited) [runs, notBefore] = takeWithinLimits(claim, want, limits, budget);
    else runs = take(claim, want, want.start + want.prefetch, budget);

    const firstDueAt = selectFirstDue.get(endpointKey) ?? null;
    const row = limits.revision === want.revision ? undefined : selectEndpoint.get(endpointKey);
    return {
      endpointKey,
      endpoint: row ? toEndpoint(row) : null,
      runs,
      limited,
      nextAt: firstDueAt === null ? null : nextActionAt(limits, firstDueAt, claim.retentionMs),
      notBefore,
    };
  }

  return (claim) => {
    // A node that was given up for dead gets nothing until it has joined again.
    if (!selectNode.get(claim.node)) return [];
    const budget = { bytes: claim.maxBytes, endings: MAX_ENDINGS_PER_CLAIM };
    return claim.wants.map((want) => grant(claim, want, budget));
  };
}
