import { type Static, Type } from "typebox";
import { EXPECTED } from "../../domain/concurrent-edits.js";
import { invalid } from "../../domain/errors.js";
import { closed, Instant, maybe, Name, nullable } from "../../domain/schemas.js";
import { JsonSchema } from "../../sending/contracts/version-input.js";
import {
  DEFAULTS,
  EVENT_TYPE_FIELDS,
  type EventType,
  EventTypeChanges,
  type EventTypeInput,
} from "../../sending/event-types.js";
import { NullableText, NullableTexts, Text } from "./shapes.js";

const FIELDS = { ...EVENT_TYPE_FIELDS, featureFlag: maybe(Name) };

export const EventTypePatch = closed({ ...FIELDS, ...EXPECTED }, "EventTypePatch");
export const EventTypeIn = closed({ name: Name, ...FIELDS }, "EventTypeIn");
export const EventTypeUpdate = closed({ name: maybe(Name), ...FIELDS }, "EventTypeUpdate");

export const EventTypeOut = closed(
  {
    name: Text,
    description: Text,
    archived: Type.Boolean(),
    deprecated: Type.Boolean(),
    schemas: EventTypeChanges.properties.schemas,
    versions: Type.Array(
      closed({ version: Text, schema: nullable(JsonSchema), downgrade: NullableText, retired: Type.Boolean() }),
    ),
    groupName: NullableText,
    featureFlags: NullableTexts,
    featureFlag: NullableText,
    createdAt: Instant,
    updatedAt: Instant,
  },
  "EventTypeOut",
);

/** Svix's 1.x SDK may send one `featureFlag` in place of the list. */
export function changesIn({ featureFlag, ...changes }: Static<typeof EventTypePatch>): EventTypeChanges {
  if (featureFlag === undefined) return changes;
  return { ...changes, featureFlags: changes.featureFlags ?? (featureFlag === null ? null : [featureFlag]) };
}

const CLEARED = Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, null]));

/** A PUT clears what it omits, except the versions, which Svix's SDKs do not know. */
export function replacementIn(name: string, { name: given, ...body }: Static<typeof EventTypeUpdate>): EventTypeInput {
  if ((given ?? name) !== name) throw invalid(["name"], "must be the name in the path, since a type cannot be renamed");
  return { ...CLEARED, ...changesIn(body), name };
}

export function eventTypeOut(eventType: EventType): Static<typeof EventTypeOut> {
  return { ...eventType, featureFlag: eventType.featureFlags?.[0] ?? null };
}

export function withoutContent(eventType: EventType): Static<typeof EventTypeOut> {
  const versions = eventType.versions.map((version) => ({ ...version, schema: null, downgrade: null }));
  return { ...eventTypeOut(eventType), schemas: null, versions };
}
