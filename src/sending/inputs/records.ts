import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { invalid, messageOf, storable } from "../../domain/errors.js";
import { JsonNode } from "../../domain/json/json-node.js";
import { membersOf, RawJson } from "../../domain/json/json-text.js";
import { keyAt } from "../../domain/routing/debounce.js";
import { isTag } from "../../domain/schemas.js";
import { parseTrace } from "../../domain/trace.js";
import { parsing } from "../../domain/validation.js";
import type { RefusedRecord } from "../../store/shared/inputs/input-records.js";
import type { InputDefinition, Mapping, Place } from "../../store/shared/inputs/inputs.js";
import type { RecordValues } from "../../store/shared/outbox/outbox.js";
import type { SendingContext } from "../context.js";
import { checkEvent, toMessage } from "../event.js";
import { MAX_REASON, toRow } from "../outbox/rows.js";
import { type PublishSpan, startPublish } from "../publish-span.js";
import type { InputRecord } from "./input-kind.js";

// Turns a broker's record into an outbox row.

const KEPT_EXACTLY = ["payload", "data", "extra", "transformationsParams"];

type Content = Pick<InputRecord, "body" | "headers" | "key">;
type Reader = Pick<SendingContext, "clock" | "newId" | "maxPayloadBytes">;
type Publish = { app?: unknown } & Record<string, unknown>;

/** What a row keeps beside its `data`, so that the record can be read again. `base64` marks data that is not text. */
type Kept = Omit<Content, "body"> & { base64?: true };

/** Reads the JSON of a publish, in the form of the library or of the REST API. */
function wholePublish(text: string, value: unknown): Publish {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw invalid(["record"], "must be a JSON object, unless the input has an app and a type");
  const { eventType, ...publish } = value as Publish;
  publish.type ??= eventType;
  if ((eventType ?? publish.type) !== publish.type) throw invalid(["eventType"], "cannot differ from type");
  for (const [name, member] of membersOf(text))
    if (KEPT_EXACTLY.includes(name) && member !== "null") publish[name] = new RawJson(member);
  return publish;
}

function valueAt(field: string, place: string | Place, text: string, headers: Content["headers"]): string {
  if (typeof place === "string") return place;
  if ("header" in place) {
    const name = place.header.toLowerCase();
    if (Object.hasOwn(headers, name)) return headers[name] as string;
    throw invalid([field], `is taken from the header ${place.header}, which the record lacks`, "missing");
  }
  const found = keyAt(new JsonNode(text), place.pointer);
  if (found !== null) return found;
  throw invalid([field], `is taken from ${place.pointer}, where the record has no value`, "missing");
}

function barePublish({ app, type, eventId }: Mapping, text: string, headers: Content["headers"]): Publish {
  return {
    app: valueAt("app", app, text, headers),
    type: valueAt("type", type, text, headers),
    eventId: eventId && valueAt("eventId", eventId, text, headers),
    payload: new RawJson(text),
  };
}

/** A key may be any bytes, and its hash keeps the same records in order. */
const orderingKeyOf = (key: string | null): string | null =>
  key ? (isTag(key) ? key : hash("sha256", key, "base64url")) : null;

/** Finds a name of a refused record, whatever else is wrong with it, so that an erasure can find its row. */
function nameIn(field: "app" | "eventId", mapping: Mapping | null, json: string, { headers }: Content): string | null {
  const place = mapping ? mapping[field] : { pointer: `/${field}` };
  try {
    return place && storable(valueAt(field, place, json, headers), 256);
  } catch {
    return null;
  }
}

/** Gives the row for a record. One that cannot be read gives a refused row, which holds it whole. */
export function readRecord(reader: Reader, { mapping }: InputDefinition, content: Content): RecordValues {
  const { body, headers, key } = content;
  const now = reader.clock.now();
  let json = "null";
  let span: PublishSpan | undefined;
  try {
    const text = parsing(["record"], () => new TextDecoder("utf-8", { fatal: true }).decode(body));
    const value: unknown = parsing(["record"], () => JSON.parse(text));
    json = text;
    const publish = mapping ? barePublish(mapping, text, headers) : wholePublish(text, value);
    const { app: named, ...fields } = publish;
    if (named === undefined) throw invalid(["app"], "is required, unless the input has an app and a type", "missing");
    span = startPublish(named, fields, headers);
    const event = checkEvent({ ...fields, orderingKey: fields.orderingKey ?? orderingKeyOf(key) });
    const trace = span?.trace ?? parseTrace(headers);
    const message = toMessage(event, reader.newId("msg", now), now, reader.maxPayloadBytes, trace);
    const [app, type, data, event_id, options] = toRow(named as string, event, message, trace);
    // A bare payload's row may yet be refused for what the input's settings made of it, such as an unknown application.
    const input_record = mapping && JSON.stringify({ headers, key } satisfies Kept);
    span?.end(message.id);
    return { app, type, data, event_id, options, input_record, refused_at: null, refused_reason: null };
  } catch (error) {
    span?.fail(error);
    const isText = isUtf8(body) && !body.includes(0);
    const kept: Kept = { headers, key, ...(!isText && { base64: true }) };
    return {
      app: nameIn("app", mapping, json, content),
      event_id: nameIn("eventId", mapping, json, content),
      // The row has no type, so that it can never be relayed as it is.
      type: null,
      data: body.toString(isText ? "utf8" : "base64"),
      options: null,
      input_record: JSON.stringify(kept),
      refused_at: now,
      refused_reason: storable(messageOf(error), MAX_REASON),
    };
  }
}

/** Reads a refused record by its input's present settings. It gives null for one that they have no say in. */
export function readAgain(
  reader: Reader,
  input: InputDefinition,
  { data, record }: RefusedRecord,
): RecordValues | null {
  if (record === null) return null;
  const { base64, ...content } = JSON.parse(record) as Kept;
  const body = Buffer.from(data ?? "", base64 ? "base64" : "utf8");
  return readRecord(reader, input, { ...content, body });
}
