import { invalid, messageOf } from "../domain/errors.js";
import { MAX_JSON_DEPTH, nestsDeeperThan, RawJson } from "../domain/json/json-text.js";

/**
 * Whether `JSON.stringify` would silently turn the value into `null` or `{}`. A promise usually means a missing
 * `await`.
 */
function isLost(value: unknown): boolean {
  if (typeof value === "number") return !Number.isFinite(value);
  if (value instanceof Date) return Number.isNaN(value.getTime());
  return value instanceof Map || value instanceof Set || value instanceof Promise || value instanceof Error;
}

/**
 * Throws if JSON would lose a part of the value. Returns true if the JSON text may nest too deeply, either because the
 * value does or because a part of it has its own `toJSON`, whose result is not inspected here.
 */
function checkValue(value: unknown, key: string | number, depth: number): boolean {
  if (typeof value === "string" || value === null) return false;
  if (typeof value === "object" && !(value instanceof Date) && (depth === MAX_JSON_DEPTH || "toJSON" in value))
    return true;
  let mayBeDeep = false;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++)
      mayBeDeep = checkValue(value[index], index, depth + 1) || mayBeDeep;
    return mayBeDeep;
  }
  if (isLost(value)) throw new TypeError(`${JSON.stringify(key)} is ${String(value)}, which JSON would not keep`);
  if (value instanceof RawJson) throw new TypeError("rawJson() must be the whole value, not a part of it");
  if (typeof value === "object")
    for (const name in value) mayBeDeep = checkValue(Reflect.get(value, name), name, depth + 1) || mayBeDeep;
  return mayBeDeep;
}

/** Does what `JSON.stringify` does, but names the field that holds a bigint. */
function stringify(value: unknown): string | undefined {
  try {
    return JSON.stringify(value);
  } catch {
    return JSON.stringify(value, (key, member: unknown) => {
      if (typeof member === "bigint") throw new TypeError(`${JSON.stringify(key)} is a BigInt. Give it as a string`);
      return member;
    });
  }
}

function serialise(field: string, value: unknown): [text: string, mayBeDeep: boolean] {
  try {
    const text = stringify(value);
    if (text === undefined) throw new TypeError(`it is a ${typeof value}`);
    return [text, checkValue(value, field, 0)];
  } catch (error) {
    throw invalid([field], `cannot be written as JSON: ${messageOf(error)}`);
  }
}

/** Serialises what a publisher gave as `field`. It throws `invalid_input` if that would lose a part of the value. */
export function jsonOf(field: string, value: unknown): string {
  const [text, mayBeDeep] = value instanceof RawJson ? [value.text, true] : serialise(field, value);
  if (mayBeDeep && nestsDeeperThan(text, MAX_JSON_DEPTH))
    throw invalid([field], `nests more than ${MAX_JSON_DEPTH} deep`, "too_deep");
  return text;
}
