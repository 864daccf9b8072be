import { type Static, Type } from "typebox";
import type { Config as Values } from "../../destinations/config.js";
import { EXPECTED, type Expected } from "../../domain/concurrent-edits.js";
import { invalid } from "../../domain/errors.js";
import { closed, maybe, Name, Pointer, uid } from "../../domain/schemas.js";
import { Config } from "../../endpoints/inputs.js";
import type { InputState } from "../../store/shared/inputs/input-state.js";
import type { Mapping, Place } from "../../store/shared/inputs/inputs.js";

const PLACES = [
  closed({ header: Type.String({ minLength: 1, maxLength: 256 }) }),
  closed({ pointer: Pointer }),
] as const;
const PLACE = 'such as {"header": "x-name"} or {"pointer": "/name"}';
const FixedOrPlace = Type.Union([Name, ...PLACES], { "x-expected": `must be a name, or a place ${PLACE}` });

export const MAPPING_FIELDS = {
  app: maybe(FixedOrPlace),
  type: maybe(FixedOrPlace),
  eventId: maybe(Type.Union([...PLACES], { "x-expected": `must be a place ${PLACE}` })),
};

export const InputFields = closed({
  name: uid("inp"),
  kind: Type.Unsafe<"kafka" | "sqs" | "rabbitmq" | "nats">({ type: "string" }),
  config: Config,
  paused: Type.Optional(Type.Boolean()),
  ...MAPPING_FIELDS,
});
/** What `inputs.create` and `inputs.upsert` take. `Input` explains each field. */
export type InputFields = Static<typeof InputFields>;

export const InputChanges = closed({ ...Type.Partial(InputFields).properties, ...EXPECTED });
/** What `inputs.update` takes. The given members of `config` replace the stored ones, and null removes one. */
export type InputChanges = Partial<InputFields> & { expected?: Expected };

/** A queue, topic or stream that events are published from. */
export interface Input {
  id: string;
  name: string;
  kind: string;
  /** What it reads, such as `kafka://host:9092/orders`. */
  address: string;
  /** Its configuration, without the secrets. */
  config: Values;
  /** The names of the secrets that its configuration has. */
  configSecrets: string[];
  /** While it is paused, records wait at the broker. */
  paused: boolean;
  /** The application of each record: a fixed uid, or where to find it. It is null if a record is the JSON of a publish. */
  app: string | Place | null;
  /** The event type of each record, given in the same way as `app`, and only together with it. */
  type: string | Place | null;
  /** Where to find a record's `eventId`, if it has one. */
  eventId: Place | null;
  state: InputState;
  /** How many records waited at the broker at `readAt`, if the broker says. */
  lag: number | null;
  readAt: Date | null;
  /** Why it last could not be read. It stays after the input has recovered, until the input is changed. */
  lastError: { message: string; at: Date } | null;
  /** How many of its records have been refused, counted up to 1,000. */
  refused: number;
  createdAt: Date;
  updatedAt: Date;
}

export function revisedMapping(current: Mapping | null, changes: InputChanges): Mapping | null {
  const { app = current?.app, type = current?.type, eventId = app ? current?.eventId : null } = changes;
  if (app && type) return { app, type, eventId: eventId ?? null };
  if (app || type) throw invalid([app ? "type" : "app"], `is required with ${app ? "app" : "type"}`, "missing");
  if (eventId) throw invalid(["eventId"], "needs app and type. The JSON of a publish has an eventId of its own");
  return null;
}
