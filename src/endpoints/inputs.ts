import { type Static, Type } from "typebox";
import { CLIENT_ERRORS, MAX_RETRY_STEPS } from "../domain/attempts/retrying.js";
import {
  ApiVersion,
  Channel,
  closed,
  MAX_CHANNELS,
  Metadata,
  maybe,
  nullable,
  Rate,
  stringMap,
  TypePattern,
  text,
  uid,
} from "../domain/schemas.js";
import { defined } from "../domain/validation.js";
import { NAMED_SCHEMES, type SchemeName } from "../signatures/schemes/by-name.js";
import { FilterInput } from "./filter-input.js";

const MAX_HEADERS = 100;

const Url = text(8192, 1);
const Secret = text(1024);
export const Duration = Type.String({ maxLength: 32, description: "Such as 250ms, 5s, 1m, 2h or 30d." });
const HeaderValues = stringMap(Type.String(), MAX_HEADERS);

export const CustomScheme = closed({
  signatureHeader: text(256),
  idHeader: Type.Optional(text(256)),
  timestampHeader: Type.Optional(text(256)),
  signed: Type.Optional(text(1024)),
  hash: Type.Optional(Type.Enum(["sha1", "sha256", "sha512"])),
  encoding: Type.Optional(Type.Enum(["hex", "base64"])),
  prefix: Type.Optional(text(256)),
  secretEncoding: Type.Optional(Type.Enum(["text", "base64", "hex"])),
});

/** The fields that Svix has. Replacing an endpoint resets those that it omits. */
const BASIC = {
  uid: maybe(uid("ep")),
  description: maybe(text(8192)),
  metadata: maybe(Metadata),
  eventTypes: maybe(Type.Array(TypePattern, { maxItems: 2000 })),
  channels: maybe(Type.Array(Channel, { minItems: 1, maxItems: MAX_CHANNELS })),
  throttleRate: maybe(Rate),
  disabled: maybe(Type.Boolean()),
  version: maybe(
    Type.Integer({ minimum: 1, maximum: 65_535, description: "Kept for Svix's 1.x SDK. It has no effect." }),
  ),
};

const BASIC_RESET = Object.fromEntries(Object.keys(BASIC).map((name) => [name, null]));

/** Svix's SDKs strip these, so replacing an endpoint keeps those that it omits. */
const ADDED = {
  kind: maybe(Type.Enum(["http", "poller"])),
  signatureScheme: maybe(Type.Unsafe<SchemeName>({ enum: [...NAMED_SCHEMES, "custom"] })),
  customScheme: maybe(CustomScheme),
  filter: FilterInput,
  maxInFlight: maybe(Type.Integer({ minimum: 1, maximum: 256 })),
  retrySchedule: maybe(Type.Array(Duration, { maxItems: MAX_RETRY_STEPS })),
  requestTimeout: maybe(Duration),
  clientErrors: maybe(Type.Enum([...CLIENT_ERRORS])),
  guarantee: maybe(Type.Enum(["at-least-once", "at-most-once"])),
  apiVersion: maybe(ApiVersion),
  paused: maybe(Type.Boolean()),
  ordered: maybe(Type.Boolean()),
  onOrderFailure: maybe(Type.Enum(["block", "continue"])),
};

const SEALED = { secret: maybe(Secret), headers: maybe(HeaderValues) };

export const EndpointInput = closed({ url: Type.Optional(Url), ...BASIC, ...ADDED, ...SEALED });
/** What `endpoints.create` and `endpoints.upsert` take. */
export type EndpointInput = Static<typeof EndpointInput>;

export const EndpointChanges = closed({ url: Type.Optional(Url), ...BASIC, ...ADDED, ...SEALED });
/** What `endpoints.update` takes. Absent keeps a field; null clears it. */
export type EndpointChanges = Static<typeof EndpointChanges>;

export const SecretRotation = closed({
  key: maybe(Secret),
  gracePeriodSeconds: maybe(Type.Integer({ minimum: 0, maximum: 7 * 24 * 3600 })),
});
export type SecretRotation = Static<typeof SecretRotation>;

export const HeadersInput = closed({ headers: HeaderValues });
export const HeaderChanges = closed({ headers: stringMap(nullable(Type.String()), 2 * MAX_HEADERS) });

/** What a PUT makes of its input. The secret, the headers and the fields that Svix lacks stay unless they are given. */
export function replacement(input: EndpointInput): EndpointInput {
  return { ...BASIC_RESET, ...defined(input), headers: input.headers ?? undefined } as EndpointInput;
}
