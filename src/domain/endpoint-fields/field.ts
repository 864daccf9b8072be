import type { Static, TSchema, TUnsafe } from "typebox";
import type { ClientErrors } from "../attempts/retrying.js";
import type { EndpointMode, TrafficKind } from "../records.js";

/** What applies where an endpoint's field is null, and so what a customer is held to where the operator has set nothing. */
export interface ServerLimits {
  maxInFlight: number;
  retrySchedule: readonly number[];
  requestTimeout: number;
  clientErrors: ClientErrors;
}

/** Says what is allowed if a customer's value is looser than the operator's, and gives false if it is not. */
type Tightening<Value> = (wanted: Value, ceiling: Value, server: ServerLimits) => string | false;

/** A column needs a migration, and is for what SQL must read. `credentials` is encrypted, and never shown. */
export type Place = "settings" | "column" | "credentials";

/** @internal */
export interface FieldRules<Given, Stored, Shown, Default, Customer> {
  default: Default;
  /** Converts between the form that users give and see, and the one that is stored. `parse` throws for a bad value. */
  convert?: { parse(given: Given): Stored; show(stored: Stored): Shown };
  /** The modes, or the single kinds, of the endpoints that take it. By default all do. */
  kinds?: readonly (EndpointMode | (string & {}))[];
  /** Why the endpoints of an owner of each kind do not take it. */
  refusedFor?: Partial<Record<TrafficKind, string>>;
  /**
   * A customer may set a `free` field as they like. One that is `lockable` they may set only while the operator has
   * left the default. With a function they may tighten the operator's value, and never loosen it.
   */
  customer: Customer | Tightening<NoInfer<Stored> | Extract<NoInfer<Default>, null>>;
  /** Svix has it, so a PUT that leaves it out resets it. Svix's SDKs strip the other fields, so a PUT keeps those. */
  resetByPut?: true;
}

/** One field of an endpoint. Its types are those that users give, that is stored, and that users see. */
export interface Field<
  Given = unknown,
  Stored = unknown,
  Shown = unknown,
  In = Place,
  Key = string,
  Customer = unknown,
> {
  schema: TUnsafe<Given>;
  storedIn: In;
  /** Its key in the stored JSON, if that is not its name. */
  storedAs: Key | undefined;
  /** It has no value, and only carries the types. */
  types?: { stored: Stored; shown: Shown; customer: Customer };
  /** @internal */
  rules: FieldRules<unknown, unknown, unknown, unknown, "free" | "lockable">;
}

/** Declares a field, and infers its types from its schema and its default. */
export function field<
  Schema extends TSchema,
  const Default extends Stored | null,
  Stored = Static<Schema>,
  Shown = Stored,
  const In extends Place = "settings",
  const Key extends string = never,
  const Customer extends "free" | "lockable" = "lockable",
>(
  declared: { schema: Schema; storedIn?: In; storedAs?: Key } & FieldRules<
    Static<Schema>,
    Stored,
    Shown,
    Default,
    Customer
  >,
): Field<Static<Schema>, Stored | Extract<Default, null>, Shown | Extract<Default, null>, In, Key, Customer> {
  const { schema, storedIn = "settings" as In, storedAs, ...rules } = declared;
  return { schema: schema as never, storedIn, storedAs, rules: rules as Field["rules"] };
}
