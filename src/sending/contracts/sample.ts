import { invalid } from "../../domain/errors.js";
import {
  type Fields,
  fieldsIn,
  isFields,
  itemsOf,
  listIn,
  resolveRef,
  typesOf,
} from "../../domain/json/schema-parts.js";

const MAX_STEPS = 10_000;
const MAX_DEPTH = 64;
const MAX_REPEATS = 1000;

const FORMATS = new Map([
  ["date-time", "2026-01-31T12:00:00Z"],
  ["date", "2026-01-31"],
  ["time", "12:00:00Z"],
  ["duration", "P1D"],
  ["email", "name@example.com"],
  ["hostname", "example.com"],
  ["ipv4", "192.0.2.1"],
  ["ipv6", "2001:db8::1"],
  ["uri", "https://example.com/"],
  ["url", "https://example.com/"],
  ["uuid", "00000000-0000-4000-8000-000000000000"],
  ["byte", "AA=="],
]);

/** Matches one character of a pattern, or one class of characters, with its quantifier. */
const ATOM = /(\[(?:\\.|[^\]\\]){0,200}\]|\\?.)(?:\{(\d+)(?:,\d*)?\}|[*+?])?\??/g;
const CHARACTERS = [..."aA1", ...Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index))];

const numberIn = (value: unknown): number | undefined =>
  typeof value === "number" || typeof value === "bigint" ? Number(value) : undefined;

/** Returns the examples that a schema gives for its whole value, following a `$ref` at its root. */
export function examplesIn(schema: Fields): unknown[] {
  const own = ({ examples, example }: Fields): unknown[] =>
    Array.isArray(examples) ? examples : example === undefined ? [] : [example];
  const found = own(schema);
  return found.length > 0 || typeof schema.$ref !== "string" ? found : own(fieldsIn(resolveRef(schema, schema.$ref)));
}

/**
 * Makes text that matches a pattern, if the pattern is a plain run of characters and classes, as those of ids and codes
 * are.
 */
function matching(pattern: string): string | undefined {
  if (pattern.length > MAX_REPEATS || /[(|]/.test(pattern)) return undefined;
  try {
    return pattern.replace(/^\^|\$$/g, "").replace(ATOM, (_whole, atom: string, count = "1") => {
      const rule = new RegExp(atom);
      return (CHARACTERS.find((character) => rule.test(character)) ?? "").repeat(Math.min(Number(count), 100));
    });
  } catch {
    return undefined;
  }
}

function sampleText({ format, pattern, minLength, maxLength }: Fields): string {
  const known = FORMATS.get(format as string) ?? (typeof pattern === "string" ? matching(pattern) : undefined);
  const text = known ?? "string";
  const padded = text.padEnd(Math.min(numberIn(minLength) ?? 0, MAX_REPEATS), text.at(-1) ?? "a");
  return padded.slice(0, numberIn(maxLength));
}

function sampleNumber(schema: Fields, whole: boolean): number {
  const [above, below] = [numberIn(schema.exclusiveMinimum), numberIn(schema.exclusiveMaximum)];
  const low = Math.max(numberIn(schema.minimum) ?? -Infinity, above ?? -Infinity);
  const high = Math.min(numberIn(schema.maximum) ?? Infinity, below ?? Infinity);
  const step = numberIn(schema.multipleOf) || 1;
  const near = Math.round(Math.min(Math.max(1, low), high) / step);
  const fits = (value: number): boolean => value >= low && value <= high && value !== above && value !== below;
  const found = [near, near + 1, near - 1].map((count) => Number((count * step).toPrecision(15))).find(fits);
  return found ?? (whole ? near : (low + high) / 2);
}

/** Makes up a value from a schema's types, bounds and formats. The same schema always gives the same value. */
export function sampleOf(root: Fields): unknown {
  let steps = 0;

  /**
   * `path` lists the schemas that enclose this one. A schema that encloses itself gives undefined, which ends the
   * cycle.
   */
  function sample(schema: unknown, path: unknown[]): unknown {
    if (++steps > MAX_STEPS) throw invalid([], "the schema is too large to make an example from. Give it examples");
    if (schema === false || path.includes(schema) || path.length === MAX_DEPTH) return undefined;
    if (!isFields(schema)) return {};
    const given = [schema.const, listIn(schema.examples)[0], schema.example, schema.default, listIn(schema.enum)[0]];
    const chosen = given.find((value) => value !== undefined);
    if (chosen !== undefined) return chosen;

    const inner = (part: unknown): unknown => sample(part, [...path, schema]);
    const parts = listIn(schema.allOf).map(inner);
    if (typeof schema.$ref === "string") parts.push(inner(resolveRef(root, schema.$ref)));
    const choices = listIn(schema.oneOf ?? schema.anyOf);
    if (choices.length > 0) parts.push(choices.reduce((found, choice) => found ?? inner(choice), undefined));
    const types = typesOf(schema);
    const type = types.find((name) => name !== "null") ?? types[0];
    if (type !== undefined) parts.unshift(ofType(type, schema, inner));
    if (parts.includes(undefined)) return types.includes("null") ? null : undefined;
    const merged = parts.filter(isFields).flatMap((part) => Object.entries(part));
    return parts.every(isFields) ? Object.fromEntries(merged) : parts.findLast((part) => !isFields(part));
  }

  return sample(root, []) ?? {};
}

/** Makes up a value with the fields of a real one, and none of its values. */
export function sampleLike(real: unknown): unknown {
  if (Array.isArray(real)) return real.slice(0, 1).map(sampleLike);
  if (isFields(real)) return Object.fromEntries(Object.entries(real).map(([name, part]) => [name, sampleLike(part)]));
  return real === null ? null : ofType(typeof real, {}, sampleLike);
}

function ofType(type: string, schema: Fields, inner: (part: unknown) => unknown): unknown {
  if (type === "string") return sampleText(schema);
  if (type === "integer" || type === "number") return sampleNumber(schema, type === "integer");
  if (type === "boolean") return true;
  if (type === "object") {
    const members = Object.entries(fieldsIn(schema.properties)).map(([name, part]) => [name, inner(part)]);
    return Object.fromEntries(members.filter(([, value]) => value !== undefined));
  }
  if (type !== "array") return null;
  const [first, rest = true] = itemsOf(schema);
  const length = Math.min(
    Math.max(numberIn(schema.minItems) ?? 0, first.length, 1),
    numberIn(schema.maxItems) ?? Infinity,
    MAX_REPEATS,
  );
  return Array.from({ length }, (_, index) => inner(first[index] ?? rest)).filter((item) => item !== undefined);
}
