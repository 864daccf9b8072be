import { parse as parseQuery } from "node:querystring";
import type { AttemptControls } from "../../destinations/handler.js";
import { contentTypeOf } from "../../domain/envelope.js";
import type { Provenance } from "../../domain/records.js";
import { dateOf } from "../../domain/records.js";
import type { LeasedRun } from "../../store/queue.js";
import { payloadOf } from "../reading/payload.js";

/** What a handler is given. */
export interface ReceivedEvent<Payload = unknown> extends AttemptControls {
  /** The provider's. Null if it gives none. */
  id: string | null;
  type: string;
  /** Hookwright's own id for it. */
  messageId: string;
  /** The exact bytes. */
  body: Buffer;
  /** The parsed JSON or form. Numbers beyond 2^53 are exact only in `body`. */
  payload: Payload;
  /** Names are in lower case. */
  headers: Record<string, string>;
  /** Of the URL that the provider called, with a list for a repeated name. Most providers do not sign it. */
  query: Record<string, string | string[]>;
  provenance: Provenance;
  /** By the provider, or else when it was received. */
  occurredAt: Date;
  receivedAt: Date;
  resourceKey: string | null;
  version: number | null;
  /** A newer event of this resource has been handled. */
  stale: boolean;
  /** Another event of this resource and version has been handled, so nobody can tell which is newer. */
  tied: boolean;
  /** Counted from 1. */
  attempt: number;
}

export function eventOf(run: LeasedRun, controls: AttemptControls): ReceivedEvent {
  const { message, freshness } = run;
  const { provenance = "unverified", headers = null, version = null } = message.inbound ?? {};
  const contentType = contentTypeOf(message);
  return {
    ...controls,
    id: message.eventId,
    type: message.type,
    messageId: message.id,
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
    attempt: run.retriesMade + run.interruptions + 1,
  };
}
