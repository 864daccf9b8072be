import { Type } from "typebox";
import { HookwrightError, invalid, messageOf } from "../../domain/errors.js";
import type { NewId } from "../../domain/ids.js";
import { rawJson } from "../../domain/json/json-text.js";
import { formatSize } from "../../domain/quantities.js";
import { closed } from "../../domain/schemas.js";
import { parseTrace, type Trace, withSpan } from "../../domain/trace.js";
import { checker, parsing } from "../../domain/validation.js";
import type { OutboxValues } from "../../store/caller-transactions.js";
import type { OutboxRow } from "../../store/shared/outbox/outbox.js";
import { checkEvent, type EventInput, type Prepared, toMessage } from "../event.js";

/** The reason for which a row was refused is cut to this length. */
export const MAX_REASON = 1000;

/** Checks the `options` column, which holds whatever `publish` was given that has no column of its own. */
const checkOptions = checker(
  closed({
    id: Type.String({ pattern: "^msg_[0-9A-Za-z]{27}$" }),
    createdAt: Type.Integer({ minimum: 0, maximum: 253_402_300_799_999 }),
    format: Type.Enum(["json", "raw", "envelope"]),
    extra: Type.Optional(Type.String()),
    params: Type.Optional(Type.String()),
    traceparent: Type.Optional(Type.String()),
    tracestate: Type.Optional(Type.String()),
    span: Type.Optional(Type.String()),
    checked: Type.Optional(Type.Boolean()),
    fields: Type.Record(Type.String(), Type.Unknown()),
  }),
);

const checkApp = checker(
  closed({
    app: Type.String({ pattern: "^[A-Za-z0-9_.-]{1,256}$", "x-expected": "must be an application's id or uid" }),
  }),
);

export function toRow(
  app: string,
  event: EventInput,
  { id, createdAt, format, extra, params, body, checked }: Prepared["message"],
  trace: Trace | null,
): OutboxValues {
  const {
    type,
    eventId = null,
    payload: _payload,
    data: _data,
    extra: _extra,
    transformationsParams: _params,
    ...fields
  } = event;
  const options = JSON.stringify({
    id,
    createdAt,
    format,
    extra: extra ?? undefined,
    params: params ?? undefined,
    traceparent: trace?.[0] || undefined,
    tracestate: trace?.[1] || undefined,
    span: trace?.[2],
    checked: checked || undefined,
    fields,
  });
  // A raw payload may hold a NUL, which a text column would refuse, so it stays in `fields`, where JSON escapes it.
  return [checkApp({ app }).app, type, format === "raw" ? null : new TextDecoder().decode(body), eventId, options];
}

function dataOf({ data, dataBytes }: OutboxRow, maxPayloadBytes: number): unknown {
  if (dataBytes > maxPayloadBytes) {
    throw new HookwrightError(
      "payload_too_large",
      `data is ${dataBytes} bytes, and the limit is ${formatSize(maxPayloadBytes)}.`,
    );
  }
  if (data === null) throw invalid(["data"], "is required", "missing");
  const text = parsing(["data"], () => new TextDecoder("utf-8", { fatal: true }).decode(data));
  try {
    return rawJson(text);
  } catch (error) {
    throw invalid(["data"], `is not valid JSON: ${(error as HookwrightError).issues[0]?.msg ?? messageOf(error)}`);
  }
}

/** Reads a row back into a message. Everything is checked again, since any program may have written the row. */
export function fromRow(
  row: OutboxRow,
  now: number,
  newId: NewId,
  maxPayloadBytes: number,
): Prepared & { app: string } {
  for (const column of ["app", "type"] as const)
    if (row[column] === null) throw invalid([column], "is required", "missing");
  const { app } = checkApp({ app: row.app });
  const { options } = row;
  const given = options === null ? undefined : checkOptions(parsing(["options"], () => JSON.parse(options)));
  const { id = newId("msg", now), createdAt = now, format = "envelope", extra, params, fields } = given ?? {};
  const event = checkEvent({
    ...fields,
    type: row.type,
    eventId: row.eventId,
    ...(row.orderingKey !== null && { orderingKey: row.orderingKey }),
    ...(row.apiVersion !== null && { apiVersion: row.apiVersion }),
    extra: extra === undefined ? undefined : rawJson(extra),
    transformationsParams: params === undefined ? undefined : rawJson(params),
    ...(format !== "raw" && { [format === "json" ? "payload" : "data"]: dataOf(row, maxPayloadBytes) }),
  });
  const span = parseTrace({ traceparent: given?.span, tracestate: given?.tracestate });
  const trace = withSpan(parseTrace(given ?? {}), span);
  // The clock may have stepped back since the row was written, and the message must not wait for it to catch up.
  const message = toMessage(event, id, Math.min(createdAt, now), maxPayloadBytes, trace);
  message.checked = given?.checked === true;
  return { app, message, application: event.application };
}
