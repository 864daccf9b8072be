import { dateOf, type EndpointKind } from "../../domain/records.js";
import { orderingKeyOf } from "../../domain/routing/placement.js";
import { MAX_ITEM_COUNT, type ProblemKind, type ProblemRecord } from "../../store/shared/metrics/attention.js";
import type { OwnerLabel } from "../../store/shared/naming.js";

/** The application, source or group that something belongs to. */
export interface OwnerName {
  kind: "app" | "source" | "group";
  id: string;
  uid: string | null;
  name: string;
}

/** Something that a person should look at. */
export interface AttentionItem {
  kind: ProblemKind;
  owner: OwnerName | null;
  endpoint: { id: string; uid: string | null; url: string; kind: EndpointKind } | null;
  /** How many deliveries, messages, requests or rows are concerned. */
  count: number;
  since: Date | null;
  /** The problem, as a sentence. */
  detail: string;
  /** The message that blocks a key, or the latest that is invalid. */
  msgId?: string;
  /** The blocked key, which is null where the whole endpoint is ordered. */
  orderingKey?: string | null;
  /** The pattern whose handler is missing. */
  pattern?: string;
}

export function presentOwner({ kind, id, uid, name }: OwnerLabel): OwnerName {
  return { kind: kind === "src" ? "source" : kind === "grp" ? "group" : "app", id, uid, name };
}

function counted(count: number, one: string, many: string): string {
  return `${count.toLocaleString("en")}${count === MAX_ITEM_COUNT ? " or more" : ""} ${count === 1 ? one : many}`;
}

const waiting = (count: number): string => `${counted(count, "delivery is", "deliveries are")} waiting`;
const failed = (count: number): string => counted(count, "delivery has", "deliveries have");

const DETAILS: Record<ProblemKind, (count: number, cause: string | null) => string> = {
  endpoint_failing: (count, cause) =>
    `Its latest attempt failed${cause ? ` (${cause.replaceAll("_", " ")})` : ""}.${count ? ` ${waiting(count)}.` : ""}`,
  endpoint_disabled: (_, cause) =>
    `It was disabled because it ${cause === "gone" ? "answered 410 Gone" : "kept failing"}, and gets no new messages.`,
  certificate_expiring: (_, cause) => `A certificate for ${cause}.`,
  key_blocked: (count) => `A delivery failed for good, and blocks its key. ${waiting(count)} behind it.`,
  handler_missing: (count, cause) => `No running process has a handler for "${cause}". ${waiting(count)}.`,
  deliveries_failed: (count, cause) => `${failed(count)} failed for good (latest: ${cause?.replaceAll("_", " ")}).`,
  messages_invalid: (count, cause) =>
    `${counted(count, "message was", "messages were")} invalid in the last day.${cause ? ` Latest: ${cause}` : ""}`,
  requests_rejected: (count, cause) =>
    `${counted(count, "request was", "requests were")} rejected in the last day.${cause ? ` Latest: ${cause}` : ""}`,
  outbox_refused: (count) => `${counted(count, "outbox row was", "outbox rows were")} refused.`,
  input_failing: (_, cause) => `The input ${cause}`,
  reconciliation_failed: (_, cause) => `The latest run failed.${cause ? ` ${cause}` : ""}`,
};

export const PROBLEM_KINDS = Object.keys(DETAILS) as ProblemKind[];

/** The causes of these problems are error texts, which may quote a payload or a provider's answer. */
const QUOTING: ProblemKind[] = ["messages_invalid", "requests_rejected", "reconciliation_failed"];

export function presentProblem(problem: ProblemRecord, withErrorTexts: boolean): AttentionItem {
  const { kind, owner, endpoint, count, since, cause, messageId, line, pattern } = problem;
  return {
    kind,
    owner: owner && presentOwner(owner),
    endpoint,
    count,
    since: dateOf(since),
    detail: DETAILS[kind](count, withErrorTexts || !QUOTING.includes(kind) ? cause : null),
    ...(messageId && { msgId: messageId }),
    ...(pattern !== undefined && { pattern }),
    ...(line !== undefined && { orderingKey: orderingKeyOf(line, owner?.kind) }),
  };
}
