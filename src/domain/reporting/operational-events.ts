import { matchesType } from "../routing/routing.js";

// Times are ISO 8601 text, as they are on the wire.

export type OfApp = { appId: string; appUid: string | null };
export type OfSource = { sourceId: string; sourceUid: string | null };
export type OfGroup = { groupId: string; groupUid: string | null };
type OfEndpoint = { endpointId: string; endpointUid: string | null };

type OfAttempt = {
  endpointId: string;
  msgId: string;
  msgEventId: string | null;
  lastAttempt: { id: string; responseStatusCode: number; timestamp: string };
};
type Disabling = OfEndpoint & { failSince: string | null; trigger: "manual" | "automatic" };
type AnyEndpoint = (OfApp | OfSource | OfGroup) & OfEndpoint;
type Job = OfSource & { name: string; reconciliationId: string };

/** An alert sums up all the incidents of its type since the last one. */
export interface Alert<Item = object> {
  count: number;
  /** `since` and `until` are the times of the first and the last incident. */
  since: string;
  until: string;
  /** The count by reason, where there are reasons. */
  reasons: Record<string, number>;
  /** The first 50 endpoints, keys, rows or jobs that are concerned, each with its share of the count. */
  items: (Item & { count: number })[];
  /** Whether `items` leaves some out. `count` and `reasons` cover them all. */
  truncated: boolean;
}

/**
 * The `data` of each type of operational event. Types that start with `alert.` group many incidents, and the others are
 * Svix's.
 */
export interface OperationalEvents {
  "alert.delivery.failed": Alert<AnyEndpoint & { msgId: string | null }>;
  "alert.endpoint.failing": Alert<AnyEndpoint & { failingSince: string }>;
  "alert.endpoint.recovered": Alert<AnyEndpoint>;
  "alert.endpoint.disabled": Alert<OfApp & OfEndpoint>;
  "alert.key.blocked": Alert<AnyEndpoint & { orderingKey: string | null; msgId: string | null }>;
  "alert.handler.missing": Alert<(OfSource | OfGroup) & OfEndpoint & { pattern: string }>;
  "alert.outbox.refused": Alert<{ rowId: string }>;
  "alert.reconciliation.gaps": Alert<Job>;
  "alert.reconciliation.failed": Alert<Job>;
  "message.attempt.failing": OfApp & OfAttempt;
  "message.attempt.exhausted": OfApp & OfAttempt;
  "message.attempt.recovered": OfApp & OfAttempt;
  "ingest.message.attempt.failing": OfSource & OfAttempt;
  "ingest.message.attempt.exhausted": OfSource & OfAttempt;
  "ingest.message.attempt.recovered": OfSource & OfAttempt;
  "endpoint.created": OfApp & OfEndpoint;
  "endpoint.updated": OfApp & OfEndpoint;
  "endpoint.deleted": OfApp & OfEndpoint;
  "endpoint.enabled": OfApp & OfEndpoint;
  "endpoint.disabled": OfApp & Disabling;
  "ingest.endpoint.disabled": (OfSource | OfGroup) & Disabling;
  "background_task.finished": {
    taskId: string;
    task: string;
    status: string;
    /** An erasure has `messagesPurged`, and a replay `messagesSent`. */
    data: { messagesSent?: number; messagesPurged?: number; error?: string };
  };
}

export type OperationalType = keyof OperationalEvents;
export type AlertType = Extract<OperationalType, `alert.${string}`>;

/**
 * The kinds of notice that each type is made from. `health` is never written as a notice: it turns on the watch for
 * endpoints that fail or recover.
 */
const MADE_FROM = {
  "alert.delivery.failed": ["failed", "resend_failed"],
  "alert.endpoint.failing": ["health", "failed"],
  "alert.endpoint.recovered": ["health", "failed"],
  "alert.endpoint.disabled": ["disabled"],
  "alert.key.blocked": ["blocked"],
  "alert.handler.missing": [],
  "alert.outbox.refused": ["refused"],
  "alert.reconciliation.gaps": ["gaps"],
  "alert.reconciliation.failed": ["reconciliation_failed"],
  "message.attempt.failing": ["failing"],
  "message.attempt.exhausted": ["failed"],
  "message.attempt.recovered": ["recovered"],
  "ingest.message.attempt.failing": ["failing"],
  "ingest.message.attempt.exhausted": ["failed"],
  "ingest.message.attempt.recovered": ["recovered"],
  "endpoint.created": ["endpoint.created"],
  "endpoint.updated": ["endpoint.updated"],
  "endpoint.deleted": ["endpoint.deleted"],
  "endpoint.enabled": ["endpoint.enabled"],
  "endpoint.disabled": ["endpoint.disabled", "disabled"],
  "ingest.endpoint.disabled": ["ingest.endpoint.disabled"],
  "background_task.finished": ["background_task.finished"],
} as const satisfies Record<OperationalType, readonly string[]>;

export type NoticeKind = (typeof MADE_FROM)[OperationalType][number];

const TYPES = Object.keys(MADE_FROM) as OperationalType[];

/** Lists the types that match any of the patterns, or every type if `patterns` is null. */
export function typesMatching(patterns: readonly string[] | null): OperationalType[] {
  return TYPES.filter((type) => patterns?.some((pattern) => matchesType(pattern, type)) ?? true);
}

export function noticesFor(types: readonly OperationalType[]): NoticeKind[] {
  return [...new Set(types.flatMap((type): readonly NoticeKind[] => MADE_FROM[type]))];
}

export const MATCHES_NO_TYPE = "matches no operational event. Try alert.* or message.attempt.exhausted";

/**
 * Every operational webhook carries this header, with its endpoint's id. A source stores and forwards it, so an event
 * that has come back into this installation is recognised, and its failures cause no further events.
 */
export const OPERATIONAL_HEADER = "x-hookwright-operational";
