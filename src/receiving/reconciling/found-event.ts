import { Type } from "typebox";
import { invalid } from "../../domain/errors.js";
import { RawJson } from "../../domain/json/json-text.js";
import { SECOND } from "../../domain/quantities.js";
import { closed, Instant, instantOf, stringMap, Tag } from "../../domain/schemas.js";
import { checker, defined } from "../../domain/validation.js";
import { keyOf } from "../reading/events.js";
import type { InboundEvent } from "../reading/reading.js";
import type { PreparedSource } from "../sources/definition.js";
import type { SourceSettings } from "../sources/inputs.js";
import type { ReconciledEvent } from "./job.js";

// A job's ids may be as long as those of webhooks.
const Id = Type.String({
  pattern: "^[^\\u0000-\\u001f\\ud800-\\udfff]{1,1024}$",
  "x-expected": "must be 1 to 1,024 characters, with no control character",
});

const checkEvent = checker(
  closed({
    payload: Type.Unknown(),
    id: Type.Optional(Id),
    type: Type.Optional(Tag),
    resourceKey: Type.Optional(Id),
    version: Type.Optional(Type.Number()),
    occurredAt: Type.Optional(Instant),
    sentAs: Type.Optional(closed({ id: Id, type: Tag })),
    headers: Type.Optional(
      stringMap(Type.String({ pattern: "^[ -~]*$", "x-expected": "must be printable ASCII" }), 100),
    ),
  }),
);

/** Turns a date into the unit of the source's webhooks. In a smaller unit it would make every later webhook look stale. */
function versionAt(date: Date, { type, versionPointer }: SourceSettings): number {
  return type === "stripe" && versionPointer === null ? Math.floor(date.getTime() / SECOND) : date.getTime();
}

function jsonOf(payload: unknown): string {
  const text: string | undefined = payload instanceof RawJson ? payload.text : JSON.stringify(payload);
  if (text === undefined) throw invalid(["payload"], "is required", "missing");
  return text;
}

/** The headers with which a Hookwright sends a message in the source's scheme, apart from the signature and its time. */
function sentHeaders(
  { type: scheme, customScheme }: SourceSettings,
  { id, type }: NonNullable<ReconciledEvent["sentAs"]>,
): Record<string, string> {
  switch (scheme) {
    case "svix":
      return { "webhook-id": id, "svix-id": id };
    case "x-webhook-v1":
    case "x-webhook-sha256":
      return { "x-webhook-id": id };
    case "github":
      return { "webhook-id": id, "x-github-delivery": id, "x-github-event": type };
    default:
      return { [customScheme?.idHeader ?? "webhook-id"]: id };
  }
}

/** Reads what a job has yielded as the source would read a webhook, and lays the job's own fields over that. */
export function readFound({ reader, settings }: PreparedSource, found: ReconciledEvent): InboundEvent[] {
  const checked = checkEvent({
    ...found,
    // Bytes are hidden from the check, which would refuse them as a collection that JSON cannot hold.
    ...(found?.payload instanceof Uint8Array && { payload: null }),
    version: found?.version instanceof Date ? versionAt(found.version, settings) : found?.version,
  });
  const { id, type, resourceKey, version, occurredAt, sentAs } = checked;
  const { payload } = found;
  const headers = { ...(sentAs && sentHeaders(settings, sentAs)), ...checked.headers };
  const events =
    payload instanceof Uint8Array
      ? reader.describe(Buffer.from(payload), headers, "as sent")
      : reader.describe(Buffer.from(jsonOf(payload)), headers);
  if (id !== undefined && events.length > 1) throw invalid(["id"], "cannot name a payload that holds several events");

  return events.map((read) => {
    const own = defined({
      id,
      // Some providers' keys hold more than the id, and the webhook's key is the one to match.
      dedupeKey: id === undefined || id === read.id ? undefined : keyOf([id]),
      type,
      resourceKey: resourceKey && keyOf([resourceKey]),
      version,
      occurredAt: instantOf("occurredAt", occurredAt),
    });
    const event = { ...read, ...own };
    // Where a pointer finds no id, the webhook had no key either. Failing would hold up the rest of the feed for good.
    if (sentAs) event.dedupeKey ??= keyOf([sentAs.id]);
    // An event with no key is refused, because runs overlap and each of them would store it again.
    if (event.dedupeKey === null)
      throw invalid(["id"], "is required, since the source finds none in the payload", "missing");
    return event;
  });
}
