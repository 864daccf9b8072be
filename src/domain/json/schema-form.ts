import { createRequire } from "node:module";
import type { Ajv } from "ajv";
import { MAX_JSON_DEPTH } from "./json-text.js";

// A validator ignores the keywords that it does not know, so almost any object passes for a schema that checks nothing.

const NOT_JSON_SCHEMA =
  "must be a JSON Schema, and is a validation library's own object. Convert it first, as with Zod's z.toJSONSchema(schema)";

/** These keys mark a validation library's own object, even after it has been through `JSON.stringify`. */
const LIBRARY_KEYS = ["~standard", "_def", "_zod", "def"];

const KEYWORD =
  /^(\$|x-|type$|enum$|const$|(all|any|one)Of$|not$|if$|format$|pattern|properties$|propertyNames$|required$|items$|prefixItems$|contains$|additional|unevaluated|dependen|definitions$|min|max|exclusive|multipleOf$|uniqueItems$|title$|description$|examples?$|default$|deprecated$)/;

/**
 * The prototype is not compared with `Object.prototype`, because another realm, such as a test runner's, has its own.
 */
function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return (
    prototype === null || Object.getPrototypeOf(prototype) === null || Array.isArray(value) || value instanceof Date
  );
}

function requirePlain(value: unknown, depth: number): void {
  if (typeof value === "function") throw new Error(NOT_JSON_SCHEMA);
  if (typeof value !== "object" || value === null) return;
  if (!isPlain(value)) throw new Error(NOT_JSON_SCHEMA);
  if (depth > MAX_JSON_DEPTH) throw new Error(`nests more than ${MAX_JSON_DEPTH} deep, or is circular`);
  for (const member of Object.values(value)) requirePlain(member, depth + 1);
}

/** Throws for something that was given as a JSON Schema, and is plainly another thing. */
export function requireJsonSchema(given: unknown): void {
  requirePlain(given, 0);
  if (typeof given !== "object" || given === null || Array.isArray(given)) throw new Error("must be a JSON Schema");
  const keys = Object.keys(given);
  if (keys.some((key) => LIBRARY_KEYS.includes(key))) throw new Error(NOT_JSON_SCHEMA);
  if (keys.length > 0 && !keys.some((key) => KEYWORD.test(key)))
    throw new Error('must be a JSON Schema, and has none of its keywords. Fields go under "properties"');
}

/** One Ajv serves each draft, because a new one takes milliseconds to compile that draft's meta-schema. */
const ajvByModule: Record<string, Ajv> = {};

/**
 * Throws unless a schema is valid in 2020-12 or, as Svix's are, in draft-07. It is for schemas that are only shown, and
 * so never compiled.
 */
export function requireValidForm({ $schema: _, ...schema }: Record<string, unknown>): void {
  const require = createRequire(import.meta.url);
  let faults = "";
  for (const path of ["ajv/dist/2020.js", "ajv"]) {
    ajvByModule[path] ??= new (require(path))({ strict: false, logger: false }) as Ajv;
    const ajv = ajvByModule[path];
    if (ajv.validateSchema(schema)) return;
    faults ||= ajv.errorsText(ajv.errors?.slice(0, 1), { dataVar: "schema" });
  }
  throw new Error(`is not a valid JSON Schema: ${faults}`);
}
