import type { Context } from "../engine/context.js";
import type { NewMessage } from "../store/accepting.js";

/** Makes a message that Hookwright itself sends, from JSON text. It has no event id, ordering key or version. */
export function ownMessage({ clock, newId }: Pick<Context, "clock" | "newId">, type: string, body: string): NewMessage {
  const now = clock.now();
  return {
    id: newId("msg", now),
    type,
    eventId: null,
    dedupeKey: null,
    orderKey: null,
    apiVersion: null,
    inbound: null,
    invalid: null,
    format: "json",
    contentType: null,
    body: Buffer.from(body),
    extra: null,
    channels: null,
    tags: null,
    occurredAt: null,
    createdAt: now,
    sequence: 0,
    deliverAt: null,
    payloadExpiresAt: null,
  };
}
