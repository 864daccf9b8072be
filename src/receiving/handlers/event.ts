import { parse as parseQuery } from "node:querystring";
import type { AttemptControls } from "../../destinations/handler.js";
import { contentTypeOf } from "../../domain/envelope.js";
import { dateOf, type Provenance } from "../../domain/records.js";
import { payloadOf } from "../../providers/payload.js";
import type { LeasedRun, RunOwner } from "../../store/queue.js";

/**
 * The event that a handler is given.
 *
 * @example
 * hooks.handle<Stripe.CustomerUpdatedEvent>("stripe", "customer.updated", async (event) => {
 *   if (event.stale) return;
 *   await saveCustomer(event.payload.data.object);
 * });
 */
export interface ReceivedEvent<Payload = unknown> extends AttemptControls {
  /** The provider's id for the event, or null if it gives none. */
  id: string | null;
  /** The provider's type for the event, or `unknown` if it gives none. */
  type: string;
  /** Hookwright's own id for the event. */
  messageId: string;
  /** The source that received the event, as it was when this attempt began. */
  source: { id: string; uid: string | null; metadata: Record<string, string> };
  /** The provider's tenant that the event belongs to, such as a shop or a connected account. It is null if there is none. */
  account: string | null;
  /** The exact bytes of the event's body. */
  body: Buffer;
  /** The parsed JSON or form. Numbers beyond 2^53 are exact only in `body`. */
  payload: Payload;
  /** The request's headers, with names in lower case. Those that carry a secret or a signature are left out. */
  headers: Record<string, string>;
  /** The query of the URL that the provider called, with a list for a repeated name. Most providers do not sign it. */
  query: Record<string, string | string[]>;
  /** Whether the event came with a verified signature, came with none, was found by reconciliation, or is a test. */
  provenance: Provenance;
  /** When the provider says that the event happened, or else when it was received. */
  occurredAt: Date;
  receivedAt: Date;
  /** Names the thing that the event is about, such as one invoice. */
  resourceKey: string | null;
  /** A number that rises with each change to that resource. */
  version: number | null;
  /** Whether a newer event of this resource has been handled. */
  stale: boolean;
  /** Whether another event of this resource and version has been handled, so that nobody can tell which is newer. */
  tied: boolean;
  /** The number of this attempt, counted from 1. */
  attempt: number;
}

export function eventOf(run: LeasedRun, controls: AttemptControls): ReceivedEvent {
  const { message, freshness } = run;
  const { provenance = "unverified", headers = null, version = null, account = null } = message.inbound ?? {};
  const { id, uid, metadata } = run.owner as RunOwner;
  const contentType = contentTypeOf(message);
  return {
    ...controls,
    id: message.eventId,
    type: message.type,
    messageId: message.id,
    source: { id, uid, metadata: JSON.parse(metadata) as Record<string, string> },
    account,
    body: Buffer.from(message.body.buffer, message.body.byteOffset, message.body.length),
    payload: payloadOf(message.body, contentType),
    headers: { ...(JSON.parse(headers ?? "{}") as Record<string, string>), "content-type": contentType },
    query: { ...(parseQuery(message.extra ?? "", "&", "=", { maxKeys: 0 }) as ReceivedEvent["query"]) },
    provenance,
    occurredAt: dateOf(message.occurredAt) ?? new Date(message.createdAt),
    receivedAt: new Date(message.createdAt),
    resourceKey: message.orderKey,
    version,
    stale: freshness === "stale",
    tied: freshness === "tied",
    attempt: run.retriesMade + run.delays + run.interruptions + 1,
  };
}
