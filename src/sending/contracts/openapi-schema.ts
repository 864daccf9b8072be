import { type Fields, isFields, refPath, resolveRef } from "../../domain/json/schema-parts.js";

const MAX_HOPS = 32;

// Only these keywords hold schemas. A `$ref` anywhere else, such as in an example, is data and is left alone.
export const SCHEMA_MAPS = new Set(["properties", "patternProperties", "dependentSchemas", "dependencies"]);
export const SCHEMAS = new Set([
  ...["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "propertyNames", "additionalProperties"],
  ...["items", "prefixItems", "additionalItems", "contains", "unevaluatedItems", "unevaluatedProperties"],
  "contentSchema",
]);
// These keywords are dropped because every referenced schema is copied to the root, and an `$id` would change what the
// rewritten references mean.
const DROPPED = new Set(["definitions", "$defs", "$id"]);

function target(document: Fields, ref: string): unknown {
  const found = resolveRef(document, ref);
  if (found !== undefined) return found;
  const fault = ref.startsWith("#") ? "names nothing" : "is outside the document. Bundle the document first";
  throw new Error(`the $ref ${JSON.stringify(ref.slice(0, 200))} ${fault}`);
}

/** Follows a chain of references to its end. A field that stands beside a `$ref` overrides the target's field. */
export function followed(document: Fields, start: unknown): Fields {
  let node = isFields(start) ? start : {};
  for (let hops = 0; typeof node.$ref === "string"; hops++) {
    if (hops === MAX_HOPS) throw new Error(`the $ref ${JSON.stringify(node.$ref.slice(0, 200))} leads only to itself`);
    const { $ref, ...beside } = node;
    const next = target(document, $ref as string);
    node = { ...(isFields(next) ? next : {}), ...beside };
  }
  return node;
}

/**
 * Copies a schema out of its document, with everything that it refers to under its own `definitions`. Each target is
 * copied once, so a cycle of references stays a cycle. A definition's name loses `prefix`, if it begins with that.
 */
export function standalone(document: Fields, root: unknown, prefix = ""): Fields {
  const names = new Map<unknown, string>();
  const taken = new Set<string>();

  function nameOf(ref: string): string {
    const found = target(document, ref);
    const known = names.get(found);
    if (known) return known;
    const last = refPath(ref)?.at(-1) ?? "";
    const plain = ((last.startsWith(prefix) ? last.slice(prefix.length) : last) || "root")
      .replace(/[^\w.-]/g, "_")
      .slice(0, 100);
    let name = plain;
    for (let count = taken.size; taken.has(name); count++) name = `${plain}_${count}`;
    names.set(found, name);
    taken.add(name);
    return name;
  }

  function member(keyword: string, value: unknown): unknown {
    if (keyword === "$ref" && typeof value === "string") return `#/definitions/${nameOf(value)}`;
    if (SCHEMA_MAPS.has(keyword) && isFields(value))
      return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, copy(part)]));
    return SCHEMAS.has(keyword) ? copy(value) : value;
  }

  function copy(schema: unknown): unknown {
    if (Array.isArray(schema)) return schema.map(copy);
    if (!isFields(schema)) return schema;
    const kept = Object.entries(schema).filter(([keyword]) => !DROPPED.has(keyword));
    return Object.fromEntries(kept.map(([keyword, value]) => [keyword, member(keyword, value)]));
  }

  // Keywords beside a `$ref` add to its target, so the root is replaced by the target only if it has no others.
  const lone = isFields(root) && Object.keys(root).length === 1 && typeof root.$ref === "string";
  const copied = copy(lone ? target(document, root.$ref as string) : root);
  const schema = isFields(copied) ? copied : {};
  const definitions: [string, unknown][] = [];
  // Copying a definition may add more names to the map, and this loop visits those too.
  for (const [found, name] of names) definitions.push([name, copy(found)]);
  return definitions.length > 0 ? { ...schema, definitions: Object.fromEntries(definitions) } : schema;
}
