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
import { needing } from "../redaction.js";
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

// This object takes unknown fields, because whatever else it holds is for transformations to read.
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

export const GroupedSource = Type.Optional({
  ...closed({ id: Text, uid: NullableText }),
  description: "The source that received the message, if that is in a group.",
});

export const MessageOut = closed(
  {
    id: Text,
    eventType: Text,
    eventId: NullableText,
    orderingKey: NullableText,
    apiVersion: NullableText,
    channels: NullableTexts,
    tags: NullableTexts,
    payload: needing(
      "payloads",
      Type.Unknown({ description: "The body that is sent, byte for byte. A raw payload is shown as a string." }),
      {},
    ),
    payloadBase64: Type.Optional(
      needing("payloads", Type.String({ description: "The exact bytes of a body that is not UTF-8." })),
    ),
    format: Type.Enum(["json", "raw", "envelope"]),
    contentType: Text,
    sequence: Type.Integer(),
    timestamp: Instant,
    occurredAt: nullable(Instant),
    deliverAt: nullable(Instant),
    source: GroupedSource,
    preview: Type.Optional(
      needing(
        "payloads",
        nullable(Type.String({ description: "A line of the payload, in a list with with_preview." })),
      ),
    ),
  },
  "MessageOut",
);

/** Gives the `transformationsParams` to store. A raw payload and a lone content type are stored elsewhere. */
function otherParams(text: string, headers: object | null | undefined): RawJson {
  const members = membersOf(text);
  members.delete("rawPayload");
  if (Object.keys(headers ?? {}).every((name) => name === "content-type" || name === "Content-Type"))
    members.delete("headers");
  return new RawJson(objectOf(members));
}

const KEPT_EXACTLY = new Set(["payload", "data", "extra"]);

/** Turns a request's message into an event. `text` is the JSON of `body`, and `at` is its path, for errors. */
export function messageIn(body: Static<typeof MessageIn>, text: string, at: string[] = []): Event {
  const { transformationsParams, application } = body;
  const members = membersOf(text);
  // The fields are copied one by one, because a spread with fields after it costs as much as parsing the request.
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
    // Svix's SDKs require a payload even beside a raw one, and send {} for it.
    if (JSON.stringify(body.payload ?? {}) !== "{}")
      throw invalid([...at, "payload"], "must be {} when there is a rawPayload");
    event.payload = undefined;
    event.rawPayload = rawPayload;
  }
  event.transformationsParams = otherParams(members.get("transformationsParams") as string, headers);
  event.contentType = headers?.["content-type"] ?? headers?.["Content-Type"];
  return event as Event;
}

function contentOut(message: Message): { payload: unknown; payloadBase64?: string } {
  const { body, format, expired } = message;
  if (body === null) return { payload: expired ? { expired: true } : {} };
  if (format !== "raw") return { payload: new RawJson(body.toString()) };
  // Only a provider's body, which has a provenance, can be in a charset other than UTF-8.
  const text = Reflect.get(message, "provenance") ? inUtf8(body, message.contentType) : body;
  if (isUtf8(body) && text.equals(body)) return { payload: text.toString() };
  return { payload: text.toString(), payloadBase64: body.toString("base64") };
}

export function messageOut(message: Message, withContent = true): Static<typeof MessageOut> {
  const { payload, payloadBase64 } = withContent ? contentOut(message) : { payload: {} };
  return {
    id: message.id,
    eventType: message.type,
    eventId: message.eventId,
    orderingKey: message.orderingKey,
    apiVersion: message.apiVersion,
    channels: message.channels,
    tags: message.tags,
    payload,
    payloadBase64,
    format: message.format,
    contentType: message.contentType,
    sequence: message.sequence,
    timestamp: message.createdAt,
    occurredAt: message.occurredAt,
    deliverAt: message.deliverAt,
    source: message.source,
    preview: message.preview,
  };
}

export const StoredMessageOut = closed(
  {
    ...MessageOut.properties,
    state: Type.Enum([...MESSAGE_STATES]),
    retrying: Type.Boolean({ description: "Whether some endpoint has been tried, and will be again." }),
    missed: Type.Integer({ description: "How many endpoints should have had it, and have not." }),
  },
  "StoredMessageOut",
);

export function storedMessageOut(message: StoredMessage, withContent?: boolean): Static<typeof StoredMessageOut> {
  const { state, retrying, missed } = message;
  return { ...messageOut(message, withContent), state, retrying, missed };
}

const { state, q, withPreview } = MessageListOptions.properties;

/** An application's messages and a source's are listed in the same way. */
export const MessageListQuery = closed({ ...HISTORY_QUERY, state, q, with_preview: withPreview });

export function messageListOptions(
  request: FastifyRequest<{ Querystring: Static<typeof MessageListQuery> }>,
): MessageListOptions {
  const { query } = request;
  const own = { state: query.state, q: query.q, withPreview: query.with_preview };
  return { ...historyOptions(query), ...mayEndEarly(request), ...own };
}
