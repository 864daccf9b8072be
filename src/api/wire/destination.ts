import { type Static, Type } from "typebox";
import { invalid } from "../../domain/errors.js";
import { MASK } from "../../domain/masking.js";
import { modeOf } from "../../domain/records.js";
import { Channel, closed, Instant, MAX_CHANNELS, Metadata, maybe, text } from "../../domain/schemas.js";
import { defined } from "../../domain/validation.js";
import type { Endpoint } from "../../endpoints/endpoint.js";
import { EndpointInput } from "../../endpoints/inputs.js";
import { DESTINATION_TYPES, type DestinationType, takesRole } from "../../endpoints/svix-destinations.js";
import { DEFAULT_POLL_LIMIT } from "../../history/polling/pollers.js";
import { HttpError } from "../errors.js";
import { PollerToken } from "../redaction.js";
import { NullableText, NullableTexts, pickFields, Text } from "./shapes.js";

const TYPE_NAMES = DESTINATION_TYPES.map(({ type }) => type).join(", ");
const SVIX_DETAIL_TYPE = "application/json";
const { uid, metadata, eventTypes } = EndpointInput.properties;
const Status = Type.Enum(["enabled", "disabled"]);
const Config = Type.Record(Text, Type.Unknown());
type Config = Static<typeof Config>;

export const DestinationIn = closed(
  {
    type: { ...text(100), description: `One of ${TYPE_NAMES}.` } as typeof Text,
    config: maybe(Config),
    uid,
    status: maybe(Status),
    batchSize: maybe(Type.Integer()),
    maxWaitSecs: maybe(Type.Integer()),
    eventTypes,
    channels: maybe(Type.Array(Channel, { maxItems: MAX_CHANNELS })),
    metadata,
  },
  "DestinationIn",
);
type DestinationIn = Static<typeof DestinationIn>;

export const DestinationOut = closed(
  {
    id: Text,
    uid: NullableText,
    type: Text,
    config: Config,
    status: Status,
    currentIterator: Type.String({ description: "Always empty." }),
    batchSize: Type.Integer(),
    maxWaitSecs: Type.Integer(),
    eventTypes: NullableTexts,
    channels: NullableTexts,
    metadata: Metadata,
    token: Type.Optional(PollerToken),
    createdAt: Instant,
    updatedAt: Instant,
  },
  "DestinationOut",
);

/** In Svix's destinations an empty list means all, which for an endpoint is null. */
const orAll = <List extends string[] | null | undefined>(list: List): List | null => (list?.length === 0 ? null : list);

export const typeOfKind = (kind: string): DestinationType | undefined =>
  DESTINATION_TYPES.find((type) => type.kind === kind);

export function typeNamed(name: string): DestinationType {
  const found = DESTINATION_TYPES.find(({ type }) => type === name);
  if (found) return found;
  const detail = `Destinations of the type ${JSON.stringify(name)} are not supported. Hookwright has ${TYPE_NAMES}.`;
  throw new HttpError(400, "not_supported", detail);
}

/** Takes out the fields that cannot be chosen here. Each may be given with the value that a reply shows. */
function withoutFixed(type: DestinationType, config: Config, ourExternalId: string): Config {
  if (takesRole(type)) {
    const { externalId, ...rest } = config;
    if (externalId && externalId !== ourExternalId)
      throw invalid(
        ["config", "externalId"],
        `cannot be chosen. Leave it out, and have the role's trust policy require ${ourExternalId}`,
      );
    return rest;
  }
  if (type.kind !== "rabbitmq") return config;
  const { mandatory, ...rest } = config;
  if ((mandatory ?? true) !== true)
    throw invalid(["config", "mandatory"], "must be true, since a message that reaches no queue is a failure here");
  return rest;
}

/** With `whole`, a field of Svix's that is left out is removed. Fields that only our kind has are kept either way. */
function configIn(type: DestinationType, config: Config, whole: boolean, externalId: string): Config {
  const given = withoutFixed(type, config, externalId);
  const known = [...type.fields, ...type.optional, ...(type.secret ? [type.secret] : [])];
  const unknown = Object.keys(given).find((name) => !known.includes(name));
  if (unknown !== undefined) throw invalid(["config", unknown.slice(0, 100)], "is not a known field", "unknown_field");
  const values = known.map((name): [string, unknown] => {
    const value = given[name];
    if (value === undefined && whole) return [name, name === "detailType" ? SVIX_DETAIL_TYPE : null];
    // A reply has an empty text for a field that is not set, and a mask for RabbitMQ's URI.
    return [name, value === "" ? null : value === MASK && name === type.secret ? undefined : value];
  });
  return defined(Object.fromEntries(values));
}

function checkPollerBatching({ batchSize, maxWaitSecs }: DestinationIn): void {
  // The values that a reply shows are accepted, so that a client can write a reply back.
  if ((batchSize ?? DEFAULT_POLL_LIMIT) !== DEFAULT_POLL_LIMIT)
    throw invalid(["batchSize"], "cannot be set on a poller. Give limit with each poll");
  if (maxWaitSecs) throw invalid(["maxWaitSecs"], "cannot be set on a poller. Give wait with each poll");
}

/**
 * Turns a request's body into an endpoint's fields. A queue's `batchSize` and `maxWaitSecs` are dropped, because they only
 * let Svix hold events back, and here each is sent as soon as it can be.
 */
export function destinationIn(
  body: DestinationIn,
  action: "create" | "replace" | "patch",
  externalId: string,
): EndpointInput {
  const { type: name, config: given, status, batchSize, maxWaitSecs, ...fields } = body;
  const type = typeNamed(name);
  const config = configIn(type, given ?? {}, action !== "patch", externalId);
  const pushed = modeOf(type) === "pushed";
  if (!pushed) checkPollerBatching(body);
  return defined({
    ...fields,
    kind: type.kind,
    config: pushed && Object.keys(config).length > 0 ? config : undefined,
    ordered: pushed && action === "create" ? true : undefined,
    eventTypes: orAll(fields.eventTypes),
    channels: orAll(fields.channels),
    // A disabled destination's events wait until it is enabled, which is what pausing does.
    paused: status === undefined ? undefined : status === "disabled",
    disabled: status === "enabled" ? false : undefined,
  });
}

/** Svix's clients fail a whole reply that lacks a field which their model requires, so such a field is never left out. */
function configOut(type: DestinationType, config: Config, externalId: string): Config {
  return {
    ...Object.fromEntries(type.fields.map((name) => [name, config[name] ?? ""])),
    ...Object.fromEntries(type.optional.map((name) => [name, config[name] ?? null])),
    ...(takesRole(type) && { externalId: config.roleArn ? externalId : null }),
    ...(type.kind === "rabbitmq" && { uri: MASK, mandatory: true }),
  };
}

export function destinationOut(
  endpoint: Endpoint & { token?: string | undefined },
  externalId: string,
): Static<typeof DestinationOut> {
  const type = typeOfKind(endpoint.kind) as DestinationType;
  return pickFields(DestinationOut.properties, {
    ...endpoint,
    type: type.type,
    config: configOut(type, endpoint.config ?? {}, externalId),
    status: endpoint.paused || endpoint.disabled ? "disabled" : "enabled",
    currentIterator: "",
    batchSize: modeOf(type) === "pushed" ? 1 : DEFAULT_POLL_LIMIT,
    maxWaitSecs: 0,
  });
}
