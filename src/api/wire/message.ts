import { isUtf8 } from "node:buffer";
import type { FastifyRequest } from "fastify";
import { type Static, Type } from "typebox";
import { inUtf8 } from "../../domain/body-text.js";
import { invalid } from "../../domain/errors.js";
import { membersOf, objectOf, RawJson } from "../../domain/json/json-text.js";
import { MESSAGE_STATES } from "../../domain/records.js";
import { closed, Instant, maybe, Name, nullable } from "../../domain/schemas.js";
import { type Message, MessageListOptions, type StoredMessage } from "../../history/messages.js";
import { ContentType, EVENT_FIELDS, type Event } from "../../sending/event.js";
import { ApplicationIn } from "./application.js";
import {
  HISTORY_QUERY,
  historyOptions,
  mayEndEarly,
  NullableText,
  NullableTexts,
  Text,
  withThrottleRate,
} from "./shapes.js";

// Open, since whatever else it holds is for transformations to read.
const TransformationsParams = Type.Object({
  rawPayload: maybe(Type.String({ description: "Any text, sent in place of payload." })),
  headers: maybe(Type.Object({ "content-type": maybe(ContentType), "Content-Type": maybe(ContentType) })),
});

export const MessageIn = closed(
  {
    eventType: Name,
    ...EVENT_FIELDS,
    transformationsParams: maybe(TransformationsParams),
    application: maybe(ApplicationIn),
  },
  "MessageIn",
);

export const MessageOut = closed(
  {
    id: Text,
    eventType: Text,
    eventId: NullableText,
    orderingKey: NullableText,
    apiVersion: NullableText,
    channels: NullableTexts,
    tags: NullableTexts,
    payload: Type.Unknown({ description: "The body that is sent, byte for byte. A raw payload is shown as a string." }),
    payloadBase64: Type.Optional(Type.String({ description: "The exact bytes of a body that is not UTF-8." })),
    format: Type.Enum(["json", "raw", "envelope"]),
    contentType: Text,
    sequence: Type.Integer(),
    timestamp: Instant,
    occurredAt: nullable(Instant),
    deliverAt: nullable(Instant),
  },
  "MessageOut",
);

/** What is left to store, apart from the raw payload and a lone content type, which have places of their own. */
function otherParams(text: string, headers: object | null | undefined): RawJson {
  const members = membersOf(text);
  members.delete("rawPayload");
  if (Object.keys(headers ?? {}).every((name) => name === "content-type" || name === "Content-Type"))
    members.delete("headers");
  return new RawJson(objectOf(members));
}

const KEPT_EXACTLY = new Set(["payload", "data", "extra"]);

/** `text` is the JSON that `body` was parsed from, and `at` its place in the request. */
export function messageIn(body: Static<typeof MessageIn>, text: string, at: string[] = []): Event {
  const { transformationsParams, application } = body;
  const members = membersOf(text);
  // Field by field: a spread with fields after it costs as much as parsing the request did.
  const event: Record<string, unknown> = { type: body.eventType };
  for (const name in body) {
    const value: unknown = Reflect.get(body, name);
    if (name === "eventType" || value === null) continue;
    event[name] = KEPT_EXACTLY.has(name) ? new RawJson(members.get(name) as string) : value;
  }
  if (application) event.application = withThrottleRate(application);
  if (!transformationsParams) return event as Event;

  const { rawPayload, headers } = transformationsParams;
  if (typeof rawPayload === "string") {
    // The SDKs must send a payload with a raw one, and send {}.
    if (JSON.stringify(body.payload ?? {}) !== "{}")
      throw invalid([...at, "payload"], "must be {} when there is a rawPayload");
    event.payload = undefined;
    event.rawPayload = rawPayload;
  }
  event.transformationsParams = otherParams(members.get("transformationsParams") as string, headers);
  event.contentType = headers?.["content-type"] ?? headers?.["Content-Type"];
  return event as Event;
}

/** Only a provider's body can be in another charset than UTF-8. */
const textBytes = (message: Message, body: Buffer): Buffer =>
  Reflect.get(message, "provenance") ? inUtf8(body, message.contentType) : body;

function payloadOut(message: Message): unknown {
  const { body, format, expired } = message;
  if (body === null) return expired ? { expired: true } : {};
  return format === "raw" ? textBytes(message, body).toString() : new RawJson(body.toString());
}

export function messageOut(message: Message, withContent = true): Static<typeof MessageOut> {
  return {
    id: message.id,
    eventType: message.type,
    eventId: message.eventId,
    orderingKey: message.orderingKey,
    apiVersion: message.apiVersion,
    channels: message.channels,
    tags: message.tags,
    payload: withContent ? payloadOut(message) : {},
    payloadBase64:
      withContent &&
      message.format === "raw" &&
      message.body &&
      !(isUtf8(message.body) && textBytes(message, message.body).equals(message.body))
        ? message.body.toString("base64")
        : undefined,
    format: message.format,
    contentType: message.contentType,
    sequence: message.sequence,
    timestamp: message.createdAt,
    occurredAt: message.occurredAt,
    deliverAt: message.deliverAt,
  };
}

export const StoredMessageOut = closed(
  { ...MessageOut.properties, state: Type.Enum([...MESSAGE_STATES]) },
  "StoredMessageOut",
);

export function storedMessageOut(message: StoredMessage, withContent?: boolean): Static<typeof StoredMessageOut> {
  return { ...messageOut(message, withContent), state: message.state };
}

/** An application's messages and a source's are listed in the same way. */
export const MessageListQuery = closed({ ...HISTORY_QUERY, state: MessageListOptions.properties.state });

export function messageListOptions(
  request: FastifyRequest<{ Querystring: Static<typeof MessageListQuery> }>,
): MessageListOptions {
  return { ...historyOptions(request.query), ...mayEndEarly(request), state: request.query.state };
}
