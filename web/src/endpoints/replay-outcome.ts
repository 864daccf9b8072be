import type { Task } from "../api/types";
import { formatCount } from "../ui/format";

const WORDS = {
  delivered: "delivered",
  retrying: "retrying",
  waiting: "waiting",
  failed: "failed",
  skipped: "left out by the endpoint's rules",
  expired: "without a payload to send",
} as const;

/** Puts a replay's counts into words, such as "3 delivered, 1 retrying". */
export function tallyOf({ deliveries, messagesSent = 0 }: Task["data"]): string {
  if (!deliveries) return `${formatCount(messagesSent)} queued`;
  return (Object.keys(WORDS) as (keyof typeof WORDS)[])
    .filter((name) => name === "delivered" || deliveries[name] > 0)
    .map((name) => `${formatCount(deliveries[name])} ${WORDS[name]}`)
    .join(", ");
}

/** Gives the share of a replay's messages that have ended. */
export function shareEnded({ deliveries, progress }: Task["data"]): number {
  if (!deliveries) return progress;
  const ended = deliveries.delivered + deliveries.failed + deliveries.skipped;
  return ended / (ended + deliveries.retrying + deliveries.waiting || 1);
}

/** A replay is under way until its last message has ended, which may be long after the task has queued them all. */
export const isUnderWay = ({ status, data }: Task): boolean => status === "running" || data.outcome === "pending";

/** Only what is yet to be queued, or has not been tried, can be taken back. */
export const canBeStopped = ({ status, data }: Task): boolean =>
  !data.cancelled && (status === "running" || (status === "finished" && !!data.deliveries?.waiting));
