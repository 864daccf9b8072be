import { withExactIntegers } from "../../domain/json/exact-integers.js";
import { type Fields, fieldsIn, isFields, refPath, resolveRef } from "../../domain/json/schema-parts.js";
import { SCHEMA_MAPS, SCHEMAS } from "./openapi-schema.js";

const ROOT_URI = "schema://root/";
const MAX_NAME_LENGTH = 100;
/** These keywords hold values. Any other object that is no subschema is left out, since its references would dangle. */
const DATA = new Set(["const", "enum", "default", "example", "examples", "required", "type", "dependentRequired"]);

export interface Reference {
  $ref: string;
}

const resolved = (uri: unknown, base: string): URL | undefined =>
  typeof uri === "string" && URL.canParse(uri, base) ? new URL(uri, base) : undefined;
const withoutFragment = ({ href }: URL): string => href.split("#", 1)[0] as string;

/** Makes the function that finds what a part of this schema refers to, by pointer, `$id` or anchor. */
function finderIn(root: Fields): (part: Fields, ref: unknown) => unknown {
  const places = new Map<string, Fields>([[ROOT_URI, root]]);
  const bases = new Map<unknown, string>();
  (function index(part: unknown, outer: string): void {
    if (typeof part !== "object" || part === null) return;
    const { $id, $anchor, $dynamicAnchor } = part as Fields;
    const id = resolved($id, outer);
    const base = id ? withoutFragment(id) : outer;
    const anchors = [$anchor, $dynamicAnchor].flatMap((name) => (typeof name === "string" ? `${base}#${name}` : []));
    for (const uri of [...(id ? [id.hash ? id.href : base] : []), ...anchors])
      if (!places.has(uri)) places.set(uri, part as Fields);
    bases.set(part, base);
    for (const member of Object.values(part)) index(member, base);
  })(root, ROOT_URI);

  return (part, ref) => {
    const url = resolved(ref, bases.get(part) ?? ROOT_URI);
    return url && (places.get(url.href) ?? resolveRef(places.get(withoutFragment(url)), url.hash || "#"));
  };
}

/** Respells what draft 7 and OpenAPI 3.0 say otherwise than JSON Schema 2020-12, which is OpenAPI 3.1's dialect. */
function modernised({ additionalItems, dependencies, nullable, ...schema }: Fields): Fields {
  if (Array.isArray(schema.items)) Object.assign(schema, { prefixItems: schema.items, items: additionalItems });
  for (const [name, needs] of Object.entries(fieldsIn(dependencies))) {
    const keyword = Array.isArray(needs) ? "dependentRequired" : "dependentSchemas";
    schema[keyword] = { ...fieldsIn(schema[keyword]), [name]: needs };
  }
  if (nullable === true && schema.type) schema.type = [...new Set([schema.type, "null"].flat())];
  for (const [flag, bound] of Object.entries({ exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" }))
    if (typeof schema[flag] === "boolean") schema[flag] = schema[flag] ? schema[bound] : undefined;
  return schema;
}

/** The schemas of a document. Whatever one refers to gets a name of its own here, which is what generators expect. */
export class Components {
  readonly schemas: Fields = Object.create(null);
  #renamed = 0;

  #reserve(wanted: string): string {
    let name = wanted;
    while (name in this.schemas) name = `${wanted}_${++this.#renamed}`;
    this.schemas[name] = {};
    return name;
  }

  /** Adds a stored schema. A reference that leads nowhere, or to another file, is left out, and so allows any value. */
  add(name: string, stored: unknown): Reference {
    const root = withExactIntegers(fieldsIn(stored));
    const find = finderIn(root);
    const names = new Map<unknown, string>([[root, this.#reserve(name)]]);
    const referenceTo = (target: unknown): Reference => ({ $ref: `#/components/schemas/${names.get(target)}` });

    const referenceIn = (part: Fields): Reference | undefined => {
      const ref = part.$ref ?? part.$dynamicRef ?? part.$recursiveRef;
      const target = find(part, ref);
      if (!isFields(target) && typeof target !== "boolean") return undefined;
      const last = (refPath(ref as string)?.at(-1) ?? (ref as string)).replace(/[^\w.-]/g, "_");
      if (!names.has(target)) names.set(target, this.#reserve(`${name}.${last.slice(-MAX_NAME_LENGTH)}`));
      return referenceTo(target);
    };

    function member([keyword, value]: [string, unknown]): [string, unknown][] {
      if (value === undefined || (keyword.startsWith("$") && keyword !== "$comment")) return [];
      if (SCHEMAS.has(keyword)) return [[keyword, copy(value)]];
      if (!SCHEMA_MAPS.has(keyword)) return DATA.has(keyword) || typeof value !== "object" ? [[keyword, value]] : [];
      return [[keyword, Object.fromEntries(Object.entries(fieldsIn(value)).map(([key, part]) => [key, copy(part)]))]];
    }

    function copy(part: unknown): unknown {
      if (Array.isArray(part)) return part.map(copy);
      if (!isFields(part)) return part;
      return { ...referenceIn(part), ...Object.fromEntries(Object.entries(modernised(part)).flatMap(member)) };
    }

    // Copying a schema may add more names to the map, and this loop visits those too.
    for (const [target, component] of names) this.schemas[component] = copy(target);
    return referenceTo(root);
  }
}
