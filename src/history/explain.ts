import { isId } from "../domain/ids.js";
import { type InvalidCause, invalidCauseOf } from "../domain/invalid-events.js";
import { hasScope } from "../domain/principal.js";
import { type DisabledReason, dateOf, type EndpointRecord, type MessageRecord } from "../domain/records.js";
import { isExample, subscribes } from "../domain/routing/routing.js";
import type { DisabledPeriod, RoutingHistory } from "../domain/routing/routing-history.js";
import { findMessage, type Recipient } from "../endpoints/lookup.js";
import type { Context } from "../engine/context.js";
import { type Delivery, presentDelivery } from "./deliveries.js";
import { findLoggedEndpoint } from "./logged-endpoints.js";

const DETAILS = {
  routed: "The message has a delivery to this endpoint.",
  invalid: "The message is invalid, and so went to no endpoint.",
  example: "The message is an example, which goes only to the endpoint that it was asked for.",
  outside_group: "The message's source was not in the endpoint's group when the message was stored.",
  created_later: "The endpoint was created after the message was stored.",
  disabled: "The endpoint was disabled when the message was stored.",
  event_type: "The endpoint does not subscribe to the message's type.",
  channel: "The endpoint has channels, and the message is in none of them.",
  filter: "The message does not pass the endpoint's filter.",
  subscription_changed:
    "The endpoint's subscription has changed since the message was stored, and the earlier one is not kept.",
  unknown:
    "The endpoint subscribes to the message. It may have been disabled then, but its history does not go back that far.",
};

const INVALID_DETAILS: Record<InvalidCause, string> = {
  json: "The message is not valid JSON, and so went to no endpoint.",
  body: "The message's body could not be read, and so it went to no endpoint.",
  schema: "The message broke its source's schema, and so went to no endpoint.",
  unknown: DETAILS.invalid,
};

export type Cause = keyof typeof DETAILS;
export const CAUSES = Object.keys(DETAILS) as Cause[];

/** Why an endpoint did, or did not, get a message. */
export interface Explanation {
  cause: Cause;
  /** The cause, as a sentence. */
  detail: string;
  /** The delivery that the message made, which is null unless the cause is `routed`. */
  delivery: Delivery | null;
  /** Whether the endpoint's present subscription takes the message. */
  subscribed: boolean;
  /** The period in which the endpoint was disabled, if that is the cause. `until` is null while the period lasts. */
  disabled: { reason: DisabledReason; since: Date; until: Date | null } | null;
  /** When the endpoint's event types, channels or filter last changed. */
  subscriptionChangedAt: Date | null;
}

export interface Explaining {
  /**
   * Says why a message did or did not go to an endpoint, by the first cause that applies.
   *
   * @example
   * const { cause, detail } = await hooks.deliveries.explain("acme", message.id, "main");
   * // "event_type", "The endpoint does not subscribe to the message's type."
   */
  explain(owner: string, message: string, endpoint: string): Promise<Explanation>;
}

/** Says whether the endpoint's present event types, or else its channels, keep the message out. */
function mismatch({ settings }: EndpointRecord, message: MessageRecord): Cause | undefined {
  if (!subscribes({ eventTypes: settings.eventTypes, channels: null }, message)) return "event_type";
  return subscribes({ eventTypes: null, channels: settings.channels }, message) ? undefined : "channel";
}

/** Finds why a message has no delivery to the endpoint, with the disabled period if that is the cause. */
function causeOf(
  message: MessageRecord,
  { ownerId, ownerKey }: Recipient,
  history: RoutingHistory,
  unmatched: Cause | undefined,
  mayBeFiltered: boolean,
): [Cause, DisabledPeriod?] {
  const ofGroup = isId("grp", ownerId);
  // A group has no sequence, so the history of its endpoints goes by the messages' keys.
  const [sequence, createdAt] = [ofGroup ? message.key : message.sequence, message.createdAt];
  if (message.invalid !== null) return ["invalid"];
  if (isExample(message.tags)) return ["example"];
  if (ofGroup && message.groupKey !== ownerKey) return ["outside_group"];
  if (sequence <= history.createdAfter) return ["created_later"];
  const period = sequence > history.forgottenUpTo && history.disabled.find(({ to }) => !to || sequence <= to.after);
  if (period && (period.from.after === null ? createdAt > period.from.at : sequence > period.from.after))
    return ["disabled", period];
  if (history.resubscribed && sequence <= history.resubscribed.after) return ["subscription_changed"];
  if (unmatched) return [unmatched];
  if (mayBeFiltered && sequence > history.forgottenUpTo) return ["filter"];
  // Nothing else kept the message out, so it was made just before a failure disabled the endpoint, and stored just
  // after.
  return period && period.from.after === null ? ["disabled", period] : ["unknown"];
}

export function createExplaining(context: Context): Explaining {
  return {
    async explain(owner, messageRef, endpointRef) {
      // Trying one filter after another on a payload would reveal it, so the payload counts as gone without the scope.
      const message = await findMessage(context, owner, messageRef, hasScope(context.principal, "payloads"));
      const endpoint = await findLoggedEndpoint(context, owner, endpointRef, message);
      const { delivery, history } = await context.store.routing.facts(message.key, endpoint.key);
      const [{ body }, { filter }] = [message, endpoint.settings];
      const unmet = filter && body ? await context.shaper.unmet(endpoint, { ...message, body }) : undefined;
      const unmatched = mismatch(endpoint, message) ?? (unmet && "filter");
      // The filter cannot be tried again on a payload that is gone, or in a version that the endpoint has left.
      const mayBeFiltered = !!filter && (!body || message.apiVersion !== null);
      const [cause, period] = delivery
        ? (["routed"] as const)
        : causeOf(message, endpoint, history, unmatched, mayBeFiltered);
      const detail = cause === "invalid" ? INVALID_DETAILS[invalidCauseOf(message.invalid ?? "")] : DETAILS[cause];
      return {
        cause,
        detail:
          cause === "filter" && unmet
            ? `${detail.slice(0, -1)}: ${unmet.operator} at ${JSON.stringify(unmet.pointer)}.`
            : detail,
        delivery: delivery && presentDelivery(delivery),
        subscribed: unmatched === undefined && (body !== null || cause !== "filter"),
        disabled: period
          ? { reason: period.reason, since: new Date(period.from.at), until: dateOf(period.to?.at ?? null) }
          : null,
        subscriptionChangedAt: dateOf(history.resubscribed?.at ?? null),
      };
    },
  };
}
