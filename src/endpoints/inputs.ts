import { type Static, type TOptional, type TUnsafe, Type } from "typebox";
import { KIND_NAME, type KindName } from "../destinations/kinds.js";
import { EXPECTED } from "../domain/concurrent-edits.js";
import { FIELD_LIST, FIELDS, type FieldName, MAX_HEADERS, mapFields } from "../domain/endpoint-fields/fields.js";
import { closed, maybe, nullable, stringMap } from "../domain/schemas.js";
import { defined } from "../domain/validation.js";

export const Kind = Type.Unsafe<KindName>({
  type: "string",
  pattern: KIND_NAME,
  "x-expected": "must be a kind of endpoint, such as http",
  description: "Such as http, poller or sqs. The route endpoint-kind lists them.",
});

export const Config = Type.Unsafe<Record<string, unknown>>({
  type: "object",
  description: "For a kind that has a configuration of its own. A secret in it is never shown.",
});

type Clearable = {
  [Name in Exclude<FieldName, "url">]: TOptional<TUnsafe<Static<(typeof FIELDS)[Name]["schema"]> | null>>;
};

export const EndpointInput = closed({
  ...mapFields<Clearable>(FIELD_LIST, ({ schema }) => maybe(schema)),
  // An HTTP endpoint cannot do without its URL, so null does not clear that.
  url: Type.Optional(FIELDS.url.schema),
  kind: maybe(Kind),
  config: Type.Optional(Config),
});
/** What `endpoints.create` and `endpoints.upsert` take. `Endpoint` explains each field. */
export type EndpointInput = Static<typeof EndpointInput>;

export const SecretRotation = closed({
  key: maybe(FIELDS.secret.schema),
  gracePeriodSeconds: maybe(Type.Integer({ minimum: 0, maximum: 7 * 24 * 3600 })),
});
export type SecretRotation = Static<typeof SecretRotation>;

export const HeadersInput = closed({ headers: FIELDS.headers.schema });
export const HeaderChanges = closed({ headers: stringMap(nullable(Type.String()), 2 * MAX_HEADERS) });

export const EndpointChanges = closed({
  ...EndpointInput.properties,
  headerChanges: Type.Optional(HeaderChanges.properties.headers),
  ...EXPECTED,
});
/**
 * What `endpoints.update` takes. A field that is left out keeps its value, and null restores its default.
 * `headerChanges` changes only the headers that it names, where `headers` replaces them all.
 */
export type EndpointChanges = Static<typeof EndpointChanges>;

const RESET = mapFields<EndpointInput>(
  FIELD_LIST.filter(([, { rules }]) => rules.resetByPut),
  () => null,
);

/** Gives the changes that a PUT makes. Svix's SDKs send null for the headers, which must not remove them. */
export function replacement(input: EndpointInput): EndpointInput {
  return { ...RESET, ...defined(input), headers: input.headers ?? undefined } as EndpointInput;
}
