import { type Static, Type } from "typebox";
import { invalid } from "../../domain/errors.js";
import { membersOf, RawJson } from "../../domain/json/json-text.js";
import { closed, Instant, nullable } from "../../domain/schemas.js";
import type { Endpoint } from "../../endpoints/endpoint.js";
import { EndpointChanges, EndpointInput } from "../../endpoints/inputs.js";
import { NullableText, NullableTexts, RATE_LIMIT, RESOURCE_OUT, Text, withThrottleRate } from "./shapes.js";

const { eventTypes, customScheme, filter } = EndpointInput.properties;
const OLD_NAMES = { ...RATE_LIMIT, filterTypes: eventTypes };

export const EndpointIn = closed({ ...EndpointInput.properties, ...OLD_NAMES }, "EndpointIn");
export const EndpointPatch = closed({ ...EndpointChanges.properties, ...OLD_NAMES }, "EndpointPatch");

export const EndpointOut = closed(
  {
    ...RESOURCE_OUT,
    kind: Text,
    url: Text,
    token: Type.Optional(Type.String({ description: "A poller's, given on creation." })),
    description: Text,
    eventTypes: NullableTexts,
    filterTypes: NullableTexts,
    channels: NullableTexts,
    filter,
    disabled: Type.Boolean(),
    disabledReason: nullable(Type.Enum(["manual", "gone", "failing"])),
    failingSince: nullable(Instant),
    paused: Type.Boolean(),
    ordered: Type.Boolean(),
    onOrderFailure: Text,
    maxInFlight: nullable(Type.Integer()),
    guarantee: Text,
    signatureScheme: Text,
    customScheme,
    retrySchedule: NullableTexts,
    requestTimeout: NullableText,
    clientErrors: NullableText,
    apiVersion: NullableText,
    version: Type.Integer(),
    operatorLimits: Type.Optional(Type.Array(Text, { description: "The limits that a customer cannot lift." })),
    locked: Type.Optional(Type.Array(Text, { description: "What a portal token gets in place of operatorLimits." })),
  },
  "EndpointOut",
);

/** `text` is the JSON that the body was parsed from. */
export function endpointIn<Body extends Static<typeof EndpointPatch>>(
  { filterTypes, ...body }: Body,
  text: string,
): Omit<Omit<Body, "filterTypes">, "rateLimit"> {
  if (filterTypes && body.eventTypes && String(filterTypes) !== String(body.eventTypes)) {
    throw invalid(["filterTypes"], "is another name for eventTypes, and the two differ");
  }
  if (body.filter) Object.assign(body, { filter: new RawJson(membersOf(text).get("filter") as string) });
  return withThrottleRate(filterTypes === undefined ? body : { ...body, eventTypes: body.eventTypes ?? filterTypes });
}

export function endpointOut(endpoint: Endpoint): Static<typeof EndpointOut> {
  return { ...endpoint, filterTypes: endpoint.eventTypes, rateLimit: endpoint.throttleRate };
}
