/** One fault that a Standard Schema has found. */
export interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type SchemaResult<Output = unknown> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/** A schema of any library that follows Standard Schema, such as Zod, Valibot or ArkType. */
export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    /** Checks a value, and gives what it parses to or its faults. */
    validate(value: unknown): SchemaResult<Output> | Promise<SchemaResult<Output>>;
  };
}

/** The type that a schema takes, or the one that it parses to. */
export type TypeOf<Schema, Side extends "input" | "output"> = Schema extends {
  readonly "~standard": { readonly types?: infer Types };
}
  ? NonNullable<Types> extends Record<Side, infer Type>
    ? Type
    : unknown
  : unknown;

export function isStandardSchema(value: unknown): value is StandardSchema {
  return typeof (value as StandardSchema | undefined)?.["~standard"]?.validate === "function";
}

/** Gives the names that lead to the faulty field. */
export function pathOf({ path = [] }: SchemaIssue): string[] {
  return Array.from(path, (step) => String(typeof step === "object" ? step.key : step));
}
