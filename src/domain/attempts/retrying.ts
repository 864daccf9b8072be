import { DAY, HOUR, MINUTE, parseDuration, SECOND } from "../quantities.js";
import type { Guarantee } from "../records.js";
import type { SendResult } from "./attempt.js";

export const CLIENT_ERRORS = ["brief", "retry", "fail"] as const;
export type ClientErrors = (typeof CLIENT_ERRORS)[number];

export interface RetryPolicy {
  /** The wait before each retry. */
  scheduleMs: readonly number[];
  guarantee: Guarantee;
}

export const END_REASONS = [
  "exhausted",
  "configuration",
  "rejected",
  "gone",
  "permanent_error",
  "at_most_once",
  "resend_failed",
  "interrupted",
  "held_back",
  "expired",
  "endpoint_disabled",
  "endpoint_deleted",
  "script_error",
  "script_cancelled",
  "filtered",
  "cancelled",
  "expunged",
  "superseded",
] as const;

/** Why a delivery failed or was cancelled. */
export type EndReason = (typeof END_REASONS)[number];

/** A delivery that ends for one of these reasons is cancelled. With any other reason it has failed. */
export const CANCELLING: readonly EndReason[] = [
  "endpoint_deleted",
  "script_cancelled",
  "filtered",
  "cancelled",
  "expunged",
  "superseded",
];

/** These reasons say nothing about the endpoint's health. */
export const BLAMELESS: readonly EndReason[] = [...CANCELLING, "interrupted", "script_error", "permanent_error"];

/**
 * An endpoint is not disabled until this many attempts have failed. Two messages that use up the default schedule make only 20.
 */
export const FAILURES_BEFORE_DISABLING = 25;

/** When this many attempts of a delivery have failed, the operator is told that it is failing. */
export const FAILING_AFTER_ATTEMPTS = 4;

export type Verdict =
  { kind: "delivered" } | { kind: "retry"; afterMs: number } | { kind: "failed"; reason: EndReason };

export const MAX_RETRY_STEPS = 100;

const JITTER = 0.2;
const MAX_RETRY_AFTER_MS = DAY;

export function parseRetrySchedule(steps: readonly string[]): number[] {
  if (steps.length > MAX_RETRY_STEPS) throw new RangeError(`a schedule has at most ${MAX_RETRY_STEPS} steps`);
  return steps.map((step) => parseDuration(step, 0, 30 * DAY));
}

export function parseRequestTimeout(text: string): number {
  return parseDuration(text, 10, 5 * MINUTE);
}

/** Reads a Retry-After header as a wait. A value that cannot be read gives 0. */
export function retryAfterMs(header: string | null, now: number): number {
  if (header === null) return 0;
  const text = header.trim();
  // HTTP dates are in GMT even in the old form that does not say so.
  const date = /^[A-Za-z]{3}/.test(text) ? Date.parse(text.endsWith("GMT") ? text : `${text} GMT`) : Number.NaN;
  const ms = /^\d+(\.\d+)?$/.test(text) ? Math.ceil(Number(text) * SECOND) : date - now;
  return ms > 0 ? Math.min(ms, MAX_RETRY_AFTER_MS) : 0;
}

/** Decides a delivery's next state from the result of its attempt. `roll` is a random number from 0 to 1. */
export function judgeAttempt(
  { outcome, reason, retryAfterMs = 0 }: Omit<SendResult, "log">,
  delivery: { retriesMade: number; resend: boolean },
  policy: RetryPolicy,
  roll: number,
): Verdict {
  if (outcome === "delivered") return { kind: "delivered" };
  if (outcome === "gone") return { kind: "failed", reason: "gone" };
  if (reason === "permanent_error") return { kind: "failed", reason };
  if (delivery.resend) return { kind: "failed", reason: "resend_failed" };
  if (policy.guarantee === "at-most-once") return { kind: "failed", reason: "at_most_once" };
  if (outcome === "rejected") return { kind: "failed", reason: reason ?? "rejected" };
  const stepMs = policy.scheduleMs[delivery.retriesMade];
  if (stepMs === undefined) return { kind: "failed", reason: "exhausted" };
  const jitteredMs = Math.round(stepMs * (1 + JITTER * (2 * roll - 1)));
  return { kind: "retry", afterMs: Math.max(jitteredMs, Math.min(retryAfterMs, MAX_RETRY_AFTER_MS)) };
}

/** Says how long a delivery may wait while its endpoint is being probed, before it fails as `held_back`. */
export function maxHeldBackMs(scheduleMs: readonly number[]): number {
  const spanMs = scheduleMs.reduce((sum, stepMs) => sum + stepMs, 0);
  return Math.max(spanMs, HOUR);
}

/** A delivery that ends for one of these reasons was not meant to be sent, so its endpoint lacks nothing. */
export const SKIPPING_REASONS: readonly EndReason[] = ["filtered", "script_cancelled", "superseded"];
