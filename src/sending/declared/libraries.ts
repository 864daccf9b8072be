import { type Fields, fieldsIn, isFields, listIn, resolveRef } from "../../domain/json/schema-parts.js";
import type { StandardSchema } from "../../domain/standard-schema.js";

// Any Standard Schema works without this file's knowledge of its library. That knowledge only gives a fuller catalogue,
// and makes the three best-known libraries agree on fields that a schema does not declare.

const DATE = { type: "string", format: "date-time" };

/**
 * With these options a converter describes a date as it is sent, and leaves open only the parts that it cannot say. A
 * default is left out, because one that a function makes would give each process a schema of its own.
 */
const CONVERTER_OPTIONS = new Map<unknown, object>(
  Object.entries({
    zod: {
      unrepresentable: "any",
      override({ zodSchema, jsonSchema }: { zodSchema: { _zod: { def: Fields } }; jsonSchema: Fields }): void {
        delete jsonSchema.default;
        if (zodSchema._zod.def.type === "date") Object.assign(jsonSchema, DATE);
      },
    },
    valibot: {
      errorMode: "ignore",
      overrideSchema({ valibotSchema: { type }, jsonSchema }: Record<"valibotSchema" | "jsonSchema", Fields>) {
        delete jsonSchema.default;
        if (type === "date") return { ...DATE };
        // The parts of an intersection must stay open, or each would refuse the others' fields.
        if (type === "intersect")
          for (const part of listIn(jsonSchema.allOf)) delete fieldsIn(part).additionalProperties;
        return type === "object" ? { ...jsonSchema, additionalProperties: false } : undefined;
      },
    },
    arktype: {
      fallback: {
        date: ({ base }: { base: Fields }) => ({ ...base, ...DATE }),
        default: ({ base }: { base: Fields }) => base,
      },
    },
  }),
);

interface Converting {
  vendor?: string;
  jsonSchema?: { output(options: { target: string; libraryOptions: object | undefined }): unknown };
}

const standardOf = (schema: StandardSchema): Converting => schema["~standard"] as Converting;

/** Makes ArkType drop the fields that a schema does not declare, as Zod and Valibot do, so that they are not sent. */
export function droppingUndeclared(schema: StandardSchema): StandardSchema {
  const { onDeepUndeclaredKey } = schema as { onDeepUndeclaredKey?: (behaviour: "delete") => StandardSchema };
  return standardOf(schema).vendor === "arktype" ? (onDeepUndeclaredKey?.call(schema, "delete") ?? schema) : schema;
}

/** Says in an object's JSON Schema what `droppingUndeclared` does. Converting its result would lose the descriptions. */
function closing(_key: string, node: unknown): unknown {
  const hasFields = isFields(node) && node.type === "object" && Object.keys(fieldsIn(node.properties)).length > 0;
  return hasFields ? { ...node, additionalProperties: node.additionalProperties ?? false } : node;
}

/** Gives the JSON Schema of what a schema parses to, by Standard JSON Schema, or `{}` if its library cannot. */
export function jsonSchemaOf(schema: StandardSchema): Fields {
  const { vendor, jsonSchema } = standardOf(schema);
  try {
    const converted = jsonSchema?.output({ target: "draft-2020-12", libraryOptions: CONVERTER_OPTIONS.get(vendor) });
    return fieldsIn(JSON.parse(JSON.stringify(converted ?? {}), vendor === "arktype" ? closing : undefined));
  } catch {
    return {};
  }
}

/** Finds a schema's own description, which Zod and Valibot keep even where they give no JSON Schema. */
export function descriptionOf(schema: StandardSchema, json: Fields): string | undefined {
  const { vendor } = standardOf(schema);
  const places = [
    json,
    typeof json.$ref === "string" && resolveRef(json, json.$ref),
    vendor === "zod" && schema,
    ...(vendor === "valibot" ? listIn(fieldsIn(schema).pipe).toReversed() : []),
  ];
  return places
    .filter(isFields)
    .map(({ description }) => description)
    .find((text) => typeof text === "string");
}
