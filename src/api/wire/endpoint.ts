import type { TSchema, TUnsafe } from "typebox";
import { type Static, Type } from "typebox";
import { mapFields, type ShownFields } from "../../domain/endpoint-fields/fields.js";
import { invalid } from "../../domain/errors.js";
import { mayBeRounded } from "../../domain/json/exact-integers.js";
import { membersOf, RawJson } from "../../domain/json/json-text.js";
import { closed, Instant, nullable } from "../../domain/schemas.js";
import type { Endpoint } from "../../endpoints/endpoint.js";
import { SHOWN_FIELDS } from "../../endpoints/endpoint.js";
import { Config, EndpointChanges, EndpointInput } from "../../endpoints/inputs.js";
import { PollerToken, SecretUrl } from "../redaction.js";
import { NullableTexts, RATE_LIMIT, RESOURCE_OUT, Text, withThrottleRate } from "./shapes.js";

const { eventTypes } = EndpointInput.properties;
const OLD_NAMES = { ...RATE_LIMIT, filterTypes: eventTypes };

export const EndpointIn = closed({ ...EndpointInput.properties, ...OLD_NAMES }, "EndpointIn");
export const EndpointPatch = closed({ ...EndpointChanges.properties, ...OLD_NAMES }, "EndpointPatch");

type Described = { type?: string; items?: Described };

/** A reply's schema leaves out the rules for input, which a stored value need not meet, as an empty URL does not. */
function typeOnly(schema: Described): TSchema {
  const { type = "string", items } = schema;
  return type === "object" ? schema : { type, ...(items && { items: typeOnly(items) }) };
}

const FIELDS_OUT = mapFields<{ [Name in keyof ShownFields]: TUnsafe<ShownFields[Name]> }>(
  SHOWN_FIELDS,
  ({ schema, rules }) =>
    rules.default === null ? nullable(typeOnly(schema as Described)) : typeOnly(schema as Described),
);

export const EndpointOut = closed(
  {
    ...FIELDS_OUT,
    ...RESOURCE_OUT,
    url: SecretUrl,
    kind: Text,
    config: Type.Optional(Config),
    configSecrets: Type.Optional(Type.Array(Text, { description: "The names of the secrets that its config has." })),
    token: Type.Optional(PollerToken),
    filterTypes: NullableTexts,
    disabledReason: nullable(Type.Enum(["manual", "gone", "failing"])),
    failingSince: nullable(Instant),
    operatorLimits: Type.Optional(Type.Array(Text, { description: "The limits that a customer cannot lift." })),
    tightenedFrom: Type.Optional(
      Type.Record(Type.String(), Type.Unknown(), {
        description: "The operator's value of each limit that a customer has tightened.",
      }),
    ),
    locked: Type.Optional(Type.Array(Text, { description: "What a portal token gets in place of operatorLimits." })),
  },
  "EndpointOut",
);

/**
 * Turns a request's body into the library's input. The filter is cut from the body as it was sent, to keep its digits.
 * That text is read only for a filter, since a host's parser may have consumed it.
 */
export function endpointIn<Body extends Static<typeof EndpointPatch>>(request: {
  body: Body;
  bodyText: string;
}): Omit<Omit<Body, "filterTypes">, "rateLimit"> {
  const { filterTypes, ...body } = request.body;
  if (filterTypes && body.eventTypes && String(filterTypes) !== String(body.eventTypes)) {
    throw invalid(["filterTypes"], "is another name for eventTypes, and the two differ");
  }
  if (body.filter) Object.assign(body, { filter: new RawJson(membersOf(request.bodyText).get("filter") as string) });
  if (body.expected && mayBeRounded(body.expected.filter)) {
    const expected = membersOf(membersOf(request.bodyText).get("expected") as string);
    body.expected.filter = new RawJson(expected.get("filter") as string);
  }
  return withThrottleRate(filterTypes === undefined ? body : { ...body, eventTypes: body.eventTypes ?? filterTypes });
}

export function endpointOut(endpoint: Endpoint): Static<typeof EndpointOut> {
  return { ...endpoint, filterTypes: endpoint.eventTypes, rateLimit: endpoint.throttleRate };
}
