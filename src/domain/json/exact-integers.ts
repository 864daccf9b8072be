import { closingQuote } from "./json-text.js";
import { type Fields, fieldsIn, isFields } from "./schema-parts.js";

// A schema is stored and checked as plain JavaScript values, which round a 64-bit id in an example. So a stored schema
// lists the true digits of such integers under one keyword, by JSON Pointer, and they are put back when it is shown.

const KEYWORD = "x-exact-integers";
const MAX_NOTES = 1000;
const MAX_POINTER_LENGTH = 1000;
const LONG_INTEGER = /^-?[1-9]\d{15,99}$/;
// The mark is random, so that no text of a user's can pass for an integer.
const MARK = `integer-${crypto.getRandomValues(new Uint32Array(4)).join("-")}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");

const wouldBeRounded = (digits: string): boolean => LONG_INTEGER.test(digits) && String(Number(digits)) !== digits;

/** Says whether a parsed value holds a number so large that `JSON.parse` may have rounded it. */
export const mayBeRounded = (value: unknown): boolean =>
  typeof value === "object" && value !== null
    ? Object.values(value).some(mayBeRounded)
    : typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;

/** Works as `JSON.parse` does, except that an integer which it would round becomes a bigint. */
export function parseExact(text: string): unknown {
  const rounded: unknown = JSON.parse(text);
  if (!/\d{16}/.test(text)) return rounded;
  const tokens = /"|-?\d[\d.eE+-]*/g;
  let [marked, copied] = ["", 0];
  for (let found = tokens.exec(text); found; found = tokens.exec(text)) {
    if (found[0] === '"') tokens.lastIndex = closingQuote(text, found.index) + 1;
    else if (wouldBeRounded(found[0])) {
      marked += `${text.slice(copied, found.index)}"${MARK}${found[0]}"`;
      copied = tokens.lastIndex;
    }
  }
  if (copied === 0) return rounded;
  return JSON.parse(marked + text.slice(copied), (_, value: unknown) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/** Works as `JSON.stringify` does, except that it writes a bigint as its digits. */
export function stringifyExact(
  whole: unknown,
  replace?: (name: string, value: unknown) => unknown,
  indent = 0,
): string {
  const replacer = (name: string, given: unknown): unknown => {
    const value = replace ? replace(name, given) : given;
    return typeof value === "bigint" ? MARK + value : value;
  };
  return JSON.stringify(whole, replacer, indent).replace(MARKED, "$1");
}

function mapLeaves(value: unknown, change: (leaf: unknown, pointer: string) => unknown, pointer = ""): unknown {
  if (Array.isArray(value)) return value.map((item, index) => mapLeaves(item, change, `${pointer}/${index}`));
  if (!isFields(value)) return pointer.length > MAX_POINTER_LENGTH ? change(value, "") : change(value, pointer);
  const below = (name: string): string => `${pointer}/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, mapLeaves(part, change, below(name))]));
}

/** Gives a stored schema with bigints for its noted integers. A note is ignored if its number has since been edited. */
export function withExactIntegers(stored: Fields): Fields {
  if (!Object.hasOwn(stored, KEYWORD)) return stored;
  const { [KEYWORD]: notes, ...schema } = stored;
  return mapLeaves(schema, (leaf, pointer) => {
    const digits = fieldsIn(notes)[pointer];
    return typeof digits === "string" && wouldBeRounded(digits) && Number(digits) === leaf ? BigInt(digits) : leaf;
  }) as Fields;
}

/** Gives a schema that may hold bigints in the form in which it is stored. */
export function withNotedIntegers(given: Fields): Fields {
  const notes: [pointer: string, digits: string][] = [];
  const schema = mapLeaves(withExactIntegers(given), (leaf, pointer) => {
    if (typeof leaf !== "bigint") return leaf;
    if (pointer && notes.length < MAX_NOTES) notes.push([pointer, String(leaf)]);
    return Number(leaf);
  }) as Fields;
  return notes.length > 0 ? { ...schema, [KEYWORD]: Object.fromEntries(notes) } : schema;
}
