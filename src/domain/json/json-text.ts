import { brand } from "../../signatures/brand.js";
import { invalid, messageOf } from "../errors.js";

export const MAX_JSON_DEPTH = 256;

/** JSON that is kept exactly as written: key order, spacing, and every digit of every number. */
export class RawJson {
  static {
    brand(RawJson, "RawJson");
  }

  // The field is private, so that a look-alike object does not pass the type checker.
  readonly #text: string;

  /** @internal The text must be valid JSON. */
  constructor(text: string) {
    this.#text = text;
  }

  /** The JSON text, as it was given. */
  get text(): string {
    return this.#text;
  }
}

/**
 * Marks JSON text to be sent byte for byte as a message's `payload`, `data` or `extra`. Use it where `JSON.stringify`
 * would change something, such as the digits of a large number. It throws `invalid_input` if the text is not JSON.
 *
 * @example
 * await hooks.publish("acme", { type: "order.paid", payload: rawJson('{"id": 9007199254740993, "total": 1.10}') });
 */
export function rawJson(text: string): RawJson {
  if (typeof text !== "string" || !text.isWellFormed()) throw invalid(["rawJson"], "must be well-formed text");
  try {
    JSON.parse(text);
  } catch (error) {
    throw invalid(["rawJson"], messageOf(error), "json_invalid");
  }
  return new RawJson(text);
}

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
// Setting this bit turns a square bracket into the matching curly one.
const CURLY = 0x20;
const OPEN = 0x7b;
const CLOSE = 0x7d;

export function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

function countUpTo(text: string, character: string, most: number): number {
  let count = 0;
  for (let at = text.indexOf(character); at !== -1 && count < most; at = text.indexOf(character, at + 1)) count++;
  return count;
}

/** Measures nesting without parsing. It is safe on any text, so that it can run before a parser does. */
export function nestsDeeperThan(text: string, maxDepth: number): boolean {
  // Most texts have too few brackets, and counting those is several times quicker than reading every character.
  if (countUpTo(text, "{", maxDepth + 1) + countUpTo(text, "[", maxDepth + 1) <= maxDepth) return false;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(text, at);
    else if ((code | CURLY) === OPEN && ++depth > maxDepth) return true;
    else if ((code | CURLY) === CLOSE) depth--;
  }
  return false;
}

/**
 * Gives the exact text of each member of a valid JSON object, or of each item of an array under its index. Where a key
 * repeats, the last one wins, as it does in `JSON.parse`.
 */
export function membersOf(text: string): Map<string, string> {
  const members = new Map<string, string>();
  let depth = 0;
  let start = 0;
  let key: string | undefined;

  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(text, at);
    else if ((code | CURLY) === OPEN) {
      if (++depth === 1) start = at + 1;
    } else if (depth === 1 && code === COLON) {
      key = JSON.parse(text.slice(start, at)) as string;
      start = at + 1;
    } else if ((depth === 1 && code === COMMA) || ((code | CURLY) === CLOSE && --depth === 0)) {
      const value = text.slice(start, at).trim();
      if (value !== "") members.set(key ?? String(members.size), value);
      start = at + 1;
    }
  }
  return members;
}

/** Gives the exact text of each item of the array that a valid JSON object has under `name`. */
export function itemsUnder(text: string, name: string): string[] {
  return [...membersOf(membersOf(text).get(name) ?? "").values()];
}

/** Builds the text of a JSON object from the exact texts of its members. */
export function objectOf(members: Iterable<[name: string, text: string]>): string {
  return `{${Array.from(members, ([name, text]) => `${JSON.stringify(name)}:${text}`)}}`;
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
