import { isUtf8 } from "node:buffer";
import { type Decimal, parseDecimal } from "./decimal.js";
import { isJson, membersOf } from "./json-text.js";

export type Scalar = string | boolean | null | Decimal;

/** A value in a valid JSON text. It is parsed lazily, and only once however many filters ask about it. */
export class JsonNode {
  readonly text: string;
  #members: Map<string, JsonNode> | undefined;
  #scalar: Scalar | undefined;

  constructor(text: string) {
    this.text = text.trim();
  }

  get isObject(): boolean {
    return this.text.startsWith("{");
  }

  get isArray(): boolean {
    return this.text.startsWith("[");
  }

  /** The members of an object, or the items of an array under their indexes. A scalar has none. */
  get members(): ReadonlyMap<string, JsonNode> {
    if (this.#members) return this.#members;
    this.#members = new Map();
    if (this.isObject || this.isArray)
      for (const [key, text] of membersOf(this.text)) this.#members.set(key, new JsonNode(text));
    return this.#members;
  }

  /** The value of a scalar, or undefined for an object or an array. */
  get scalar(): Scalar | undefined {
    if (this.isObject || this.isArray) return undefined;
    this.#scalar ??= /^[-\d]/.test(this.text) ? parseDecimal(this.text) : (JSON.parse(this.text) as Scalar);
    return this.#scalar;
  }

  at(segments: readonly string[]): JsonNode | undefined {
    return segments.reduce<JsonNode | undefined>((node, segment) => node?.members.get(segment), this);
  }
}

/** Reads bytes that may be anything, and gives undefined unless they are JSON in UTF-8. */
export function jsonNodeOf(bytes: Buffer): JsonNode | undefined {
  const text = isUtf8(bytes) ? bytes.toString() : "";
  return isJson(text) ? new JsonNode(text) : undefined;
}
