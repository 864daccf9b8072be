import { causeOf, type SendResult } from "./attempt.js";

/** What one process has learnt about an endpoint from its recent answers. */
export interface Health {
  /** How many requests may be in flight, unless the endpoint sets `maxInFlight`. */
  cap: number;
  /** The different messages, or tenants, that have failed since the last success. */
  failedMessages: readonly (number | string)[];
  /** Probes that have failed since probing began. */
  failedProbes: number;
  /** Whether the latest attempt succeeded. */
  proven: boolean;
}

export const FRESH_HEALTH: Health = { cap: 4, failedMessages: [], failedProbes: 0, proven: false };
const MAX_CAP = 64;
// This is the most requests at once for an endpoint that answers slowly. Slowness may be its nature and not a sign of
// load, so the cap still grows that far.
export const MAX_CAP_WHILE_SLOW = 8;

// Failures are counted by message, so that one bad message holds back no others, however often it is retried. Where an
// endpoint has tenants they are counted by tenant, for the same reason.
const FAILURES_BEFORE_PROBING = 5;
const FIRST_PROBE_GAP_MS = 100;
const MAX_PROBE_GAP_MS = 5000;

export function isProbing(health: Health): boolean {
  return health.failedMessages.length >= FAILURES_BEFORE_PROBING;
}

/**
 * Gives the wait between probes. It never passes the schedule's first step, which is how soon the endpoint's owner
 * wants a second try.
 */
export function probeGapMs(health: Health, scheduleMs: readonly number[]): number {
  return Math.min(FIRST_PROBE_GAP_MS * 2 ** health.failedProbes, MAX_PROBE_GAP_MS, scheduleMs[0] ?? Infinity);
}

export function observe(
  health: Health,
  result: Pick<SendResult, "outcome" | "cause">,
  context: {
    messageKey: number;
    tenant?: string | undefined;
    durationMs: number;
    timeoutMs: number;
    capWasReached: boolean;
    wasProbe: boolean;
  },
): Health {
  if (result.outcome === "delivered") {
    // The cap grows only while it is reached. A cap that was never tested would otherwise allow a burst later.
    const quick = context.durationMs < context.timeoutMs / 3;
    const grows = context.capWasReached && health.cap < (quick ? MAX_CAP : MAX_CAP_WHILE_SLOW);
    if (!grows && health.proven) return health;
    return { cap: health.cap + (grows ? 1 : 0), failedMessages: [], failedProbes: 0, proven: true };
  }
  const cause = causeOf(result);
  if (cause === "message") return { ...health, failedMessages: [], failedProbes: 0 };
  const failed = context.tenant ?? context.messageKey;
  const repeated = health.failedMessages.includes(failed);
  return {
    cap: cause === "overload" && !repeated ? Math.ceil(health.cap / 2) : health.cap,
    failedMessages: repeated || isProbing(health) ? health.failedMessages : [...health.failedMessages, failed],
    failedProbes: health.failedProbes + (context.wasProbe ? 1 : 0),
    proven: false,
  };
}
