import type { StandardSchema, TypeOf } from "../../domain/standard-schema.js";
import type { Body, Event, EventFields } from "../event.js";

/** The type that a value has once it has been written as JSON and read back. */
type AsJson<Value> =
  Value extends Record<"toJSON", () => infer Json>
    ? Json
    : Value extends object
      ? { [Key in keyof Value]: AsJson<Value[Key]> }
      : Value;

interface Shape<Schema> {
  /** Checks each publish. What it parses the data to is what is sent. */
  schema: Schema;
  /** What customers are shown, in place of the JSON Schema that the schema's library gives. */
  jsonSchema?: object | undefined;
  /** Data as you would publish it, for the catalogue and for test messages. */
  examples?: readonly TypeOf<Schema, "input">[] | undefined;
}

/** One version of a declared event type. */
export interface VersionDeclaration<Name extends string = string, Schema = StandardSchema, Data = never>
  extends Shape<Schema> {
  /** The version's name, which is a date: `YYYY-MM` or `YYYY-MM-DD`. */
  version: Name;
  /**
   * Returns the previous version's data. Its source is stored and runs in a sandbox, so it can use nothing from outside
   * itself. It may also be given as the source of `function downgrade(data)`.
   */
  downgrade?: ((data: Data) => unknown) | string | undefined;
}

interface Labels {
  /** What customers read about the type. The default is the schema's own description. */
  description?: string | undefined;
  deprecated?: boolean | undefined;
  groupName?: string | undefined;
  featureFlags?: readonly string[] | undefined;
}

/** The option `events`. Each type has a Standard Schema, or an object with a `schema` or with `versions`, oldest first. */
export type EventDeclarations = Record<
  string,
  StandardSchema | (Labels & (Shape<StandardSchema> | { versions: readonly VersionDeclaration[] }))
>;

/**
 * Declares a version, and gives its `downgrade` and `examples` their types from its schema.
 *
 * @example
 * import { defineVersion } from "hookwright";
 * import { z } from "zod";
 *
 * const newest = defineVersion({
 *   version: "2026-01",
 *   schema: z.object({ total: z.number() }),
 *   downgrade: ({ total }) => ({ amount: total }),
 * });
 */
export function defineVersion<const Name extends string, Schema extends StandardSchema>(
  version: VersionDeclaration<Name, Schema, AsJson<TypeOf<Schema, "output">>>,
): VersionDeclaration<Name, Schema, AsJson<TypeOf<Schema, "output">>> {
  return version;
}

/** The data of an event that names no version, which is of the first. */
type DataOf<Declared> = Declared extends StandardSchema
  ? TypeOf<Declared, "input">
  : Declared extends { schema: infer Schema } | { versions: readonly [{ schema: infer Schema }, ...unknown[]] }
    ? TypeOf<Schema, "input">
    : never;

type InVersion<Version> = Version extends { version: infer Name; schema: infer Schema }
  ? { apiVersion: Name } & Body<TypeOf<Schema, "input">>
  : never;

type BodiesOf<Declared> =
  | ({ apiVersion?: null } & Body<DataOf<Declared>>)
  | (Declared extends { versions: readonly (infer Version)[] } ? InVersion<Version> : never);

type Prefixes<Name> = Name extends `${infer Head}.${infer Rest}` ? `${Head}.*` | `${Head}.${Prefixes<Rest>}` : never;

type DataOfVersions<Declared> = Declared extends { versions: readonly { schema: infer Schema }[] }
  ? TypeOf<Schema, "input">
  : never;

/** Maps each declared type to its data, in any version. */
export type DeclaredData<Declared> = {
  [Name in keyof Declared]: DataOf<Declared[Name]> | DataOfVersions<Declared[Name]>;
};

/** What an instance's calls take: an event to publish, and an item of an endpoint's `eventTypes`. */
export interface Typing<Published = unknown, Pattern extends string = string> {
  event: Published;
  pattern: Pattern;
}

export type MapTyping<Events> = Typing<Event<Events>>;

export type DeclaredTyping<Declared> = Typing<
  { [Name in keyof Declared & string]: { type: Name } & BodiesOf<Declared[Name]> }[keyof Declared & string] &
    Omit<EventFields, "apiVersion">,
  (keyof Declared & string) | Prefixes<keyof Declared> | "*"
>;
