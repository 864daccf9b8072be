import { type Static, Type } from "typebox";
import { ENVELOPE_FIELDS } from "../domain/envelope.js";
import { HookwrightError, invalid } from "../domain/errors.js";
import { membersOf, type RawJson } from "../domain/json/json-text.js";
import { DAY, formatSize, HOUR } from "../domain/quantities.js";
import type { BodyFormat } from "../domain/records.js";
import { EXAMPLE_TAG, isExample } from "../domain/routing/routing.js";
import {
  ApiVersion,
  Channel,
  closed,
  EventId,
  Instant,
  instantOf,
  MAX_CHANNELS,
  maybe,
  Name,
  Tag,
} from "../domain/schemas.js";
import type { Trace } from "../domain/trace.js";
import { checker } from "../domain/validation.js";
import type { NewMessage } from "../store/accepting.js";
import { ApplicationInput } from "./applications.js";
import { jsonOf } from "./json-value.js";

const MAX_DELAY_DAYS = 366;
const MAX_RETENTION_DAYS = 3660;

export const ContentType = Type.String({
  maxLength: 256,
  pattern: "^[\\w!#$&^.+-]+/[\\w!#$&^.+-]+( *;[ -~]*)?$",
  "x-expected": "must be a media type such as text/plain",
});

/** The fields of an event that have the same name in the library and in the REST API. */
export const EVENT_FIELDS = {
  payload: Type.Optional(Type.Unknown({ description: "Any JSON. It is sent byte for byte." })),
  data: Type.Optional(
    Type.Unknown({ description: "In place of payload: any JSON, sent byte for byte inside the envelope." }),
  ),
  extra: Type.Optional(
    Type.Unknown({ description: "With data: an object of more top-level fields for the envelope." }),
  ),
  eventId: maybe(EventId),
  apiVersion: maybe(ApiVersion),
  orderingKey: maybe(Tag),
  channels: maybe(Type.Array(Channel, { minItems: 1, maxItems: MAX_CHANNELS })),
  tags: maybe(Type.Array(Tag, { maxItems: 32 })),
  occurredAt: maybe(Instant),
  deliverAt: maybe(Instant),
  payloadRetentionPeriod: maybe(Type.Integer({ minimum: 0, maximum: MAX_RETENTION_DAYS, description: "In days." })),
  payloadRetentionHours: maybe(Type.Integer({ minimum: 0, maximum: MAX_RETENTION_DAYS * 24 })),
};

const EventInput = closed({
  type: Name,
  ...EVENT_FIELDS,
  rawPayload: maybe(Type.String()),
  transformationsParams: Type.Optional(Type.Unsafe<Record<string, unknown> | RawJson | null>({})),
  contentType: maybe(ContentType),
  application: maybe(ApplicationInput),
});
/** Marks an event that a declared schema has passed. It is a symbol, so that no caller or request can set it. */
export const CHECKED = Symbol("checked");
export type EventInput = Static<typeof EventInput>;
export const checkEvent = checker(EventInput);

export interface Prepared {
  message: NewMessage;
  /** The application that the event describes, which is created if it does not exist. */
  application: ApplicationInput | null | undefined;
}

export type Body<Data> =
  | { data: Data | RawJson; extra?: Record<string, unknown> | RawJson; payload?: never; rawPayload?: never }
  | { payload: Data | RawJson; data?: never; extra?: never; rawPayload?: never }
  | { rawPayload: string; data?: never; extra?: never; payload?: never };

/** What `publish` takes: a type from the event map, and exactly one of `data`, `payload` and `rawPayload`. */
export type Event<Events = Record<string, unknown>> = {
  [TypeName in keyof Events & string]: { type: TypeName } & Body<Events[TypeName]>;
}[keyof Events & string] &
  EventFields;

export type EventFields = Omit<EventInput, "type" | "payload" | "data" | "extra" | "rawPayload">;

const given = (value: unknown): boolean => value !== undefined && value !== null;

function bodyOf({ payload, data, rawPayload }: EventInput): [BodyFormat, text: string] {
  const count = Number(given(payload)) + Number(given(data)) + Number(given(rawPayload));
  if (count === 0) throw invalid(["payload"], "is required, unless data or rawPayload is given", "missing");
  if (count > 1) throw invalid([given(payload) ? "payload" : "data"], "give only one of payload, data and rawPayload");
  if (typeof rawPayload !== "string")
    return given(data) ? ["envelope", jsonOf("data", data)] : ["json", jsonOf("payload", payload)];
  if (!rawPayload.isWellFormed()) throw invalid(["rawPayload"], "has half a surrogate pair, which UTF-8 cannot carry");
  return ["raw", rawPayload];
}

function extraOf(extra: unknown, format: BodyFormat): string | null {
  if (!given(extra)) return null;
  if (format !== "envelope") throw invalid(["extra"], "needs data: a payload has no envelope to add to");
  const text = jsonOf("extra", extra);
  if (!text.trimStart().startsWith("{")) throw invalid(["extra"], "must be an object");
  const members = membersOf(text);
  const taken = ENVELOPE_FIELDS.find((name) => members.has(name));
  if (taken) throw invalid(["extra", taken], "is a field of the envelope itself");
  return text;
}

function paramsOf(params: unknown): string | null {
  if (!given(params)) return null;
  const text = jsonOf("transformationsParams", params).trim();
  if (!text.startsWith("{")) throw invalid(["transformationsParams"], "must be an object");
  const members = membersOf(text);
  if (members.has("rawPayload"))
    throw invalid(["transformationsParams"], "must not hold rawPayload, which is a field of the event itself");
  return members.size > 0 ? text : null;
}

function payloadLifeMs({ payloadRetentionPeriod: days, payloadRetentionHours: hours }: EventInput): number | null {
  if (given(days) && given(hours))
    throw invalid(["payloadRetentionHours"], "cannot be given with payloadRetentionPeriod");
  return typeof days === "number" ? days * DAY : typeof hours === "number" ? hours * HOUR : null;
}

/** Builds the message to store for an event, and applies the rules that the event's schema cannot express. */
export function toMessage(
  event: EventInput,
  id: string,
  now: number,
  maxPayloadBytes: number,
  trace: Trace | null = null,
): NewMessage {
  const [format, text] = bodyOf(event);
  const body = Buffer.from(text);
  const extra = extraOf(event.extra, format);
  const params = paramsOf(event.transformationsParams);
  const bytes =
    body.length + (extra === null ? 0 : Buffer.byteLength(extra)) + (params === null ? 0 : Buffer.byteLength(params));
  if (bytes > maxPayloadBytes) {
    throw new HookwrightError(
      "payload_too_large",
      `The payload is ${bytes} bytes, and the limit is ${formatSize(maxPayloadBytes)}.`,
    );
  }
  const deliverAt = instantOf("deliverAt", event.deliverAt ?? null);
  if (deliverAt !== null && deliverAt > now + MAX_DELAY_DAYS * DAY)
    throw invalid(["deliverAt"], `must be within ${MAX_DELAY_DAYS} days`);
  if (isExample(event.tags))
    throw invalid(["tags"], `cannot have ${EXAMPLE_TAG}, which marks the examples that Hookwright sends`);
  const lifeMs = payloadLifeMs(event);
  return {
    id,
    type: event.type,
    format,
    contentType: event.contentType ?? null,
    body,
    extra,
    params,
    trace,
    eventId: event.eventId ?? null,
    dedupeKey: event.eventId ?? null,
    orderKey: event.orderingKey ?? null,
    apiVersion: event.apiVersion ?? null,
    inbound: null,
    invalid: null,
    checked: CHECKED in event,
    channels: event.channels?.slice() ?? null,
    tags: event.tags?.length ? event.tags.slice() : null,
    createdAt: now,
    sequence: 0,
    occurredAt: instantOf("occurredAt", event.occurredAt ?? null),
    deliverAt,
    payloadExpiresAt: lifeMs === null ? null : now + lifeMs,
  };
}
