import { pointerSegments } from "./json-pointer.js";

// These functions read schemas that nothing has checked, in which any part may be of any type.

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function fieldsIn(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export function listIn(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Gives the path that a local `$ref` such as `#/a/b` names, or undefined for any other kind. */
export function refPath(ref: string): string[] | undefined {
  if (ref !== "#" && !ref.startsWith("#/")) return undefined;
  try {
    return pointerSegments(decodeURIComponent(ref.slice(1)));
  } catch {
    return undefined;
  }
}

/** Finds what a `$ref` points to, or gives undefined if that is missing or outside the document. */
export function resolveRef(document: unknown, ref: string): unknown {
  return refPath(ref)?.reduce<unknown>(
    (node, name) =>
      typeof node === "object" && node !== null && Object.hasOwn(node, name) ? Reflect.get(node, name) : undefined,
    document,
  );
}

/** Lists the JSON types that a schema names or, if it names none, that its keywords suggest. */
export function typesOf(schema: Fields): string[] {
  const named = [schema.type].flat().filter((type) => typeof type === "string");
  if (named.length > 0) return named;
  if (schema.properties || schema.required || schema.additionalProperties) return ["object"];
  return schema.items || schema.prefixItems ? ["array"] : [];
}

/** Gives the schemas of an array's first items and of the rest, in either draft's spelling. */
export function itemsOf({ items, prefixItems, additionalItems }: Fields): [first: unknown[], rest: unknown] {
  return Array.isArray(items) ? [items, additionalItems] : [listIn(prefixItems), items];
}

/** Picks the schema with the highest number from an event type's `schemas`, which is Svix's form of versions. */
export function newestSchema(schemas: Fields | null): Fields | undefined {
  const names = Object.keys(schemas ?? {}).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return names.map((name) => schemas?.[name]).findLast(isFields);
}
