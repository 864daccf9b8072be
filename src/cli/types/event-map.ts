import {
  type Fields,
  fieldsIn,
  isFields,
  itemsOf,
  listIn,
  newestSchema,
  refPath,
  resolveRef,
  typesOf,
} from "../../domain/json/schema-parts.js";
import { dayOf } from "../../domain/routing/versions.js";
import type { EventType } from "../../sending/event-types.js";

const MAX_DEPTH = 64;
const SCALARS = new Map([
  ["string", "string"],
  ["number", "number"],
  ["integer", "number"],
  ["boolean", "boolean"],
  ["null", "null"],
]);
// These characters could end a line, control a terminal, or make code look different from what it does.
const UNPRINTABLE = /[\p{C}\p{Zl}\p{Zp}]/gu;

export type Described = Pick<EventType, "name" | "description" | "schemas" | "versions">;

function quoted(text: string): string {
  return JSON.stringify(text).replace(UNPRINTABLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** Writes a doc comment. An `@` is escaped, because the compiler obeys some tags. */
function comment(text: unknown, indent: string): string {
  if (typeof text !== "string" || text.trim() === "") return "";
  const safe = text.replace(UNPRINTABLE, " ").replaceAll("*/", "*\\/").replaceAll("@", "\\@");
  return `${indent}/** ${safe.trim()} */\n`;
}

function literal(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  return typeof value === "object" && value !== null ? "unknown" : JSON.stringify(value);
}

function joined(parts: string[], operator: "|" | "&"): string {
  const distinct = [...new Set(parts)].filter((part) => operator === "|" || part !== "unknown");
  if (distinct.length === 0) return operator === "|" ? "never" : "unknown";
  if (distinct.includes("unknown")) return "unknown";
  return distinct.length === 1 ? (distinct[0] as string) : `(${distinct.join(` ${operator} `)})`;
}

const identifier = (text: string): string =>
  text.replace(/(?:^|[^A-Za-z0-9]+)([A-Za-z0-9]?)/g, (_, first: string) => first.toUpperCase()).slice(0, 60);

/**
 * Writes the type of one schema. The schemas that it refers to are added to `aliases`, under names that start with
 * `prefix`.
 */
function typeFor(root: Fields, prefix: string, aliases: Map<string, string>): string {
  const names = new Map<unknown, string>();
  const [open, written] = [new Set<unknown>(), new Set<unknown>()];

  function declare(target: unknown, depth: number): void {
    if (written.has(target)) return;
    written.add(target);
    open.add(target);
    aliases.set(names.get(target) as string, render(target, "", depth));
    open.delete(target);
  }

  /**
   * Names the target of a `$ref`. TypeScript lets an alias refer to itself only inside an object or an array, so any
   * other cycle becomes `unknown`.
   */
  function refer(ref: string, nested: boolean, depth: number): string {
    const target = resolveRef(root, ref);
    if (!isFields(target)) return target === false ? "never" : "unknown";
    if (!names.has(target)) {
      // The underscore keeps the name distinct from every keyword and global type.
      const plain = `${prefix}_${identifier(refPath(ref)?.at(-1) ?? "data")}`.replace(/^\d/, "_$&");
      let name = plain;
      for (let count = aliases.size; aliases.has(name); count++) name = `${plain}_${count}`;
      names.set(target, name);
      aliases.set(name, "unknown");
    }
    if (!nested && open.has(target)) return "unknown";
    if (!nested) declare(target, depth);
    return names.get(target) as string;
  }

  function object(schema: Fields, indent: string, depth: number): string {
    const inside = `${indent}  `;
    const required = new Set(listIn(schema.required).filter((name) => typeof name === "string"));
    const properties = new Map<string, unknown>(Object.entries(fieldsIn(schema.properties)));
    for (const name of required) if (!properties.has(name)) properties.set(name, true);
    const lines = [...properties].map(([name, part]) => {
      const key = `${/^[A-Za-z_]\w*$/.test(name) ? name : quoted(name)}${required.has(name) ? "" : "?"}`;
      return `${comment(fieldsIn(part).description, inside)}${inside}${key}: ${render(part, inside, depth, true)};\n`;
    });
    const { additionalProperties: others, patternProperties } = schema;
    if (others || patternProperties || lines.length === 0) {
      // An index signature must also admit the named members.
      const type = lines.length > 0 || patternProperties ? "unknown" : render(others, inside, depth, true);
      lines.push(`${inside}[key: string]: ${type};\n`);
    }
    return `{\n${lines.join("")}${indent}}`;
  }

  function array(schema: Fields, indent: string, depth: number): string {
    const [first, rest] = itemsOf(schema);
    const others = `${render(rest, indent, depth, true)}[]`;
    if (first.length === 0) return others;
    const items = first.map(
      (item, index) => render(item, indent, depth, true) + (index < Number(schema.minItems) ? "" : "?"),
    );
    return `[${[...items, ...(rest === false ? [] : [`...${others}`])].join(", ")}]`;
  }

  function render(schema: unknown, indent: string, depth: number, nested = false): string {
    if (!isFields(schema) || depth === MAX_DEPTH) return schema === false ? "never" : "unknown";
    const inner = (part: unknown): string => render(part, indent, depth + 1, nested);
    const parts = listIn(schema.allOf).map(inner);
    if (typeof schema.$ref === "string") parts.push(refer(schema.$ref, nested, depth + 1));
    for (const choices of [schema.anyOf, schema.oneOf])
      if (Array.isArray(choices)) parts.push(joined(choices.map(inner), "|"));
    const values = "const" in schema ? [schema.const] : schema.enum;
    // An object with no members of its own is left out, since it would only add an index signature to the other parts.
    const idle = parts.length > 0 && schema.type === "object" && !schema.properties && !schema.required;
    const types = [...new Set(idle ? [] : typesOf(schema))];
    const ofType = (type: string): string =>
      SCALARS.get(type) ??
      (type === "object"
        ? object(schema, indent, depth + 1)
        : type === "array"
          ? array(schema, indent, depth + 1)
          : "unknown");
    if (Array.isArray(values)) parts.push(joined(values.map(literal), "|"));
    else if (types.length > 0) parts.push(joined(types.map(ofType), "|"));
    return joined([joined(parts, "&"), ...(schema.nullable === true ? ["null"] : [])], "|");
  }

  const type = render(root, "  ", 0);
  // Declaring an alias may add more names to the map, and this loop visits those too.
  for (const target of names.keys()) declare(target, 0);
  return type;
}

/**
 * Writes the `Events` interface. `upTo` is a date or `latest`. Without it, each type has its oldest version, which can
 * be published with no `apiVersion`.
 */
export function eventMap(types: readonly Described[], upTo?: string): string {
  const aliases = new Map<string, string>();
  const members = types.map(({ name, description, schemas, versions }) => {
    const usable = versions.filter(({ retired }) => !retired);
    const within = ({ version }: { version: string }): boolean =>
      upTo !== undefined && (upTo === "latest" || dayOf(version) <= dayOf(upTo));
    const chosen = usable.findLast(within) ?? usable[0];
    const schema = chosen?.schema ?? newestSchema(schemas);
    const note = chosen ? ` (apiVersion ${chosen.version})` : "";
    return `${comment(description + note, "  ")}  ${quoted(name)}: ${schema ? typeFor(schema, identifier(name), aliases) : "unknown"};\n`;
  });
  const declarations = [...aliases].map(([name, type]) => `\nexport type ${name} = ${type};\n`);
  return `// Written by "hookwright types". Run it again in place of editing.\n\nexport interface Events {\n${members.join("")}}\n${declarations.join("")}`;
}
