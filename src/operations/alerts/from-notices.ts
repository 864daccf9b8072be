import { type Incident, ownerFields } from "../../domain/reporting/alerts.js";
import type { AlertType, OperationalType } from "../../domain/reporting/operational-events.js";
import { orderingKeyOf } from "../../domain/routing/placement.js";
import type { Notice, Reading } from "../../store/shared/alerts/notices.js";
import { isStatistics } from "../../store/shared/tasks/tasks.js";

/** What a notice leads to: an event of its own, a part of an alert, both or neither. */
interface Meaning extends Partial<Omit<Reading, "key">> {
  event?: { type: OperationalType; data: object } | null;
}

type Owner = NonNullable<Notice["owner"]>;

const iso = (ms: number): string => new Date(ms).toISOString();

function incidentOf(
  type: AlertType,
  { at, owner }: Notice,
  subject: string,
  fields: object,
  { reason = null, count = 1 }: Partial<Pick<Incident, "reason" | "count">> = {},
): Incident {
  const ownerKey = owner?.key ?? null;
  return { type, at, count, reason, ownerKey, subject, fields: { ...(owner && ownerFields(owner)), ...fields } };
}

/** Svix's body must name an attempt, so a delivery that expired, or lost its endpoint, has no such event. */
function attemptEvent(
  name: "failing" | "exhausted" | "recovered",
  { message, attempt }: Notice,
  owner: Owner,
  endpointId: string,
): NonNullable<Meaning["event"]> | null {
  if (!message || !attempt) return null;
  const lastAttempt = { id: attempt.id, responseStatusCode: attempt.statusCode, timestamp: iso(attempt.startedAt) };
  // The event is about one message, so it names that message's source even at a group's endpoint.
  const from = message.source ?? owner;
  return {
    type: `${owner.kind === "app" ? "" : "ingest."}message.attempt.${name}`,
    data: { ...ownerFields(from), endpointId, msgId: message.id, msgEventId: message.eventId, lastAttempt },
  };
}

/** Interprets a notice about a delivery. Its `detail` is a reason, or the ordering key that is blocked. */
function ofDelivery(notice: Notice, owner: Owner, endpoint: NonNullable<Notice["endpoint"]>): Meaning {
  const { kind, at, detail, message } = notice;
  const names = { endpointId: endpoint.id, endpointUid: endpoint.uid };
  const msgId = message?.id ?? null;
  if (kind === "disabled") {
    const failSince = endpoint.failingSince === null ? null : iso(endpoint.failingSince);
    return {
      event: { type: "endpoint.disabled", data: { ...ownerFields(owner), ...names, failSince, trigger: "automatic" } },
      incident: incidentOf("alert.endpoint.disabled", notice, endpoint.id, names, { reason: detail }),
    };
  }
  // A block is reported even if the message is one of our own operational events, received by a source. Real events
  // wait behind it, and the report cannot loop because a line is blocked only once.
  if (kind === "blocked") {
    const fields = { ...names, orderingKey: orderingKeyOf(detail, owner.kind), msgId };
    return { incident: incidentOf("alert.key.blocked", notice, `${endpoint.id} ${detail}`, fields) };
  }
  if (message?.echo) return {};
  if (kind === "failing" || kind === "recovered") return { event: attemptEvent(kind, notice, owner, endpoint.id) };
  const incident = incidentOf("alert.delivery.failed", notice, endpoint.id, { ...names, msgId }, { reason: detail });
  // As in Svix, a resend is no part of a delivery's schedule, and so cannot exhaust it.
  if (kind === "resend_failed") return { incident };
  return {
    incident,
    event: attemptEvent("exhausted", notice, owner, endpoint.id),
    failed: { endpointKey: endpoint.key, at },
  };
}

export function meaningOf(notice: Notice): Meaning {
  const { kind, owner, endpoint, detail } = notice;
  const facts = <Facts extends object>(): Facts => JSON.parse(detail ?? "{}") as Facts;
  if (kind === "refused") return { incident: incidentOf("alert.outbox.refused", notice, detail ?? "", facts()) };
  // A task of statistics has no owner.
  if (kind === "background_task.finished" && isStatistics(facts<{ task: string }>().task))
    return { event: { type: kind, data: facts() } };
  if (!owner || owner.kind === "ops") return {};
  switch (kind) {
    case "gaps":
    case "reconciliation_failed": {
      const { found: count = 1, ...run } = facts<{ name: string; found?: number }>();
      const type = kind === "gaps" ? "alert.reconciliation.gaps" : "alert.reconciliation.failed";
      return { incident: incidentOf(type, notice, `${owner.id} ${run.name}`, run, { count }) };
    }
    case "background_task.finished":
      return { event: { type: kind, data: facts() } };
    case "endpoint.created":
    case "endpoint.updated":
    case "endpoint.deleted":
    case "endpoint.enabled":
    case "endpoint.disabled":
    case "ingest.endpoint.disabled":
      return { event: { type: kind, data: { ...ownerFields(owner), ...facts() } } };
    default:
      return endpoint ? ofDelivery(notice, owner, endpoint) : {};
  }
}
