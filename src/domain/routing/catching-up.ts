import type { EndReason } from "../attempts/retrying.js";
import { MINUTE } from "../quantities.js";
import type { RoutingHistory, Subscription } from "./routing-history.js";

/** A failure that disables an endpoint notes only the time, and a message made just before may be stored just after. */
const DISABLING_SLACK_MS = MINUTE;

/** Why an endpoint lacks a message that a catch-up can send now. */
export const OWED_CAUSES = ["failed", "retrying", "waiting", "missed"] as const;
export type OwedCause = (typeof OWED_CAUSES)[number];

/** A delivery's state as it is stored. `retried` is null unless it has a run. */
export interface StoredDelivery {
  status: "pending" | "delivered" | "failed" | "cancelled";
  reason: EndReason | null;
  retried: number | null;
}

/** Says why a delivery has not arrived, or gives null if it has, or was ended on purpose. */
export function owedCauseOf({ status, reason, retried }: StoredDelivery): OwedCause | null {
  if (status === "delivered") return null;
  if (retried !== null) return retried > 0 ? "retrying" : "waiting";
  // A delivery that lost its payload while it waited cannot be sent, but the endpoint lacks it all the same.
  return status !== "cancelled" || reason === "expunged" ? "failed" : null;
}

/**
 * Gives the subscription that the endpoint had when a message was stored, if it may have been disabled then. Otherwise
 * the message had its chance, and the result is null.
 */
export function subscriptionWhileDisabled(
  history: RoutingHistory,
  present: Subscription,
  { position, createdAt }: { position: number; createdAt: number },
): Subscription | null {
  const known =
    position > (history.resubscribed?.after ?? 0)
      ? present
      : history.earlier?.find(({ after, upTo }) => position > after && position <= upTo)?.subscription;
  // If a subscription that is known takes a message which has no delivery, only disabling can have kept it out.
  if (position <= history.forgottenUpTo) return known ?? null;
  const from = history.disabled.find(({ to }) => !to || position <= to.after)?.from;
  if (!from) return null;
  if (from.after === null ? createdAt > from.at : position > from.after) return known ?? present;
  return from.after === null && createdAt > from.at - DISABLING_SLACK_MS ? (known ?? null) : null;
}
