import { createHash } from "node:crypto";
import { type Static, Type } from "typebox";
import { stringifyExact, withExactIntegers, withNotedIntegers } from "../../domain/json/exact-integers.js";
import { MAX_JSON_DEPTH, nestsDeeperThan } from "../../domain/json/json-text.js";
import { type Fields, isFields, refPath } from "../../domain/json/schema-parts.js";
import { closed, maybe, stringMap } from "../../domain/schemas.js";
import { checker } from "../../domain/validation.js";
import type { Reference } from "./openapi-components.js";
import { standalone } from "./openapi-schema.js";

// A request body cannot say all that a type holds, and its schemas have been respelt for OpenAPI. So an exported
// operation also has the type's definition, under this extension, and an import reads that in place of the body.
export const EXTENSION = "x-hookwright";

const SCHEMA_FIELDS = {
  schema: Type.Unsafe<object>({ type: "object" }),
  /** The stored schema, if it differs. It is text, so that no tool takes its references for the document's. */
  original: Type.Optional(Type.String()),
  /** The digest of `schema` at the export, which shows whether somebody has edited it since. */
  digest: Type.Optional(Type.String()),
};
const DefinedSchema = closed(SCHEMA_FIELDS);
type DefinedSchema = Static<typeof DefinedSchema>;

const Definition = closed({
  schemas: Type.Optional(stringMap(DefinedSchema, 100)),
  versions: Type.Optional(
    Type.Array(
      closed({
        version: Type.String(),
        retired: Type.Optional(Type.Boolean()),
        downgrade: maybe(Type.String()),
        ...SCHEMA_FIELDS,
      }),
      { maxItems: 100 },
    ),
  ),
});
export type Definition = Static<typeof Definition>;
const checkDefinition = checker(closed({ [EXTENSION]: Definition }));

/** An export names a schema's definitions after the schema. They get their own names back, so that most need no original. */
function schemaAt(document: Fields, schema: object): Fields {
  const name = refPath(String(Reflect.get(schema, "$ref")))?.at(-1);
  return withNotedIntegers(standalone(document, schema, `${name}.`));
}

/** The keys are sorted, because a tool that only reformats the document may reorder them. */
function digestOf(schema: Fields): string {
  const sorted = (_: string, value: unknown): unknown =>
    isFields(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return createHash("sha256")
    .update(stringifyExact(withExactIntegers(schema), sorted))
    .digest("hex")
    .slice(0, 32);
}

/** Says how an import gets `stored` back from its copy among a document's `components`. */
export function defineSchema(components: Fields, schema: Reference, stored: unknown): DefinedSchema {
  const read = schemaAt({ components: { schemas: components } }, schema);
  const original = JSON.stringify(stored);
  return JSON.stringify(read) === original ? { schema } : { schema, original, digest: digestOf(read) };
}

function storedSchema(document: Fields, { schema, original, digest }: DefinedSchema): unknown {
  const read = schemaAt(document, schema);
  if (original === undefined || digest !== digestOf(read)) return read;
  if (nestsDeeperThan(original, MAX_JSON_DEPTH)) throw new Error(`nests more than ${MAX_JSON_DEPTH} deep`);
  return JSON.parse(original);
}

/** Gives the `schemas` and `versions` of an exported operation. `count` is told of each schema, and may throw. */
export function readDefinition(document: Fields, operation: Fields, count: (schema: unknown) => void): Fields {
  const { schemas, versions } = checkDefinition({ [EXTENSION]: operation[EXTENSION] })[EXTENSION];
  function read(defined: DefinedSchema): unknown {
    const schema = storedSchema(document, defined);
    count(schema);
    return schema;
  }
  return {
    schemas: schemas && Object.fromEntries(Object.entries(schemas).map(([name, each]) => [name, read(each)])),
    versions: versions?.map((each) => {
      const { version, downgrade = null, retired } = each;
      return { version, schema: read(each), downgrade, ...(retired && { retired }) };
    }),
  };
}
