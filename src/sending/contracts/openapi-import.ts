import { getHeapStatistics } from "node:v8";
import { type Static, Type } from "typebox";
import { invalid, messageOf } from "../../domain/errors.js";
import { parseExact, stringifyExact, withNotedIntegers } from "../../domain/json/exact-integers.js";
import { MAX_JSON_DEPTH, nestsDeeperThan } from "../../domain/json/json-text.js";
import { type Fields, fieldsIn, isFields } from "../../domain/json/schema-parts.js";
import { formatSize, MIB } from "../../domain/quantities.js";
import { closed, maybe, Name, text } from "../../domain/schemas.js";
import { checker, parsing } from "../../domain/validation.js";
import { jsonOverhead } from "../../runtime/bodies/json-overhead.js";
import { EXTENSION, readDefinition } from "./openapi-definition.js";
import { followed, standalone } from "./openapi-schema.js";
import { VersionsInput } from "./version-input.js";

export const MAX_SPEC_LENGTH = 16 * MIB;
const MAX_IMPORTED_LENGTH = 32 * MIB;
const TOO_LARGE = `is larger than the ${formatSize(MAX_SPEC_LENGTH)} that a document may be`;
export const MAX_WEBHOOKS = 2000;
const HEAP_PER_BYTE = 4;
// The YAML parser may make an error, with its stack, for every token.
const BYTES_PER_YAML_TOKEN = 512;
const METHODS = ["post", "put", "patch", "get", "delete"];
const IS_NAME = new RegExp(Reflect.get(Name, "pattern"));

export const OpenApiImport = closed({
  spec: maybe(Type.Unsafe<object>({ type: "object", description: "An OpenAPI document." })),
  specRaw: maybe(Type.String({ description: "In place of spec: its JSON or YAML." })),
  dryRun: maybe(Type.Boolean()),
  enforce: maybe(Type.Boolean({ description: "Makes the schema the first version of each type that has none." })),
  replaceAll: maybe(Type.Boolean({ description: "Archives every type that is not in the document." })),
});
/** An OpenAPI document, as `spec` or as the text `specRaw`, and how to import it. */
export type OpenApiImport = Static<typeof OpenApiImport>;

/** What a document says about one event type. An import does not change the fields that are left out. */
export const ImportedType = closed({
  name: Name,
  description: text(65_536),
  deprecated: Type.Boolean(),
  schemas: Type.Optional(Type.Unsafe<Record<string, unknown>>({ type: "object" })),
  groupName: Type.Optional(Name),
  featureFlags: Type.Optional(Type.Array(Name, { maxItems: 100 })),
  versions: Type.Optional(VersionsInput),
});
export type ImportedType = Static<typeof ImportedType>;

/** A dry run always shows these two fields, which Svix's SDKs require, but a document need not give them. */
const DocumentedType = closed({
  ...ImportedType.properties,
  description: Type.Optional(ImportedType.properties.description),
  deprecated: Type.Optional(ImportedType.properties.deprecated),
});
type DocumentedType = Static<typeof DocumentedType>;
const checkImported = checker(DocumentedType);

/** What `eventTypes.importOpenapi` has done, or would do. */
export interface ImportedTypes {
  /** The names of the document's types. */
  modified: string[];
  /** The names of the types that `replaceAll` archives. */
  archived: string[];
  /** The types as a dry run would write them. It is null for a real import. */
  toModify: ImportedType[] | null;
}

/** A document gets a quarter of the heap, because it is held twice over and either copy can be many times its text. */
const fitsInHeap = (bytes: number): boolean => bytes <= getHeapStatistics().heap_size_limit / 4;
const isTooDense = (json: string): boolean => !fitsInHeap(jsonOverhead(Buffer.from(json)) * HEAP_PER_BYTE);
const TOO_DENSE = "has too many values for the server's memory";

/** Copies a document as plain JSON of a bounded size, since YAML's aliases and a caller's objects can repeat or contain themselves. */
function plain(document: unknown): unknown {
  let length = 0;
  const json = stringifyExact(document ?? null, (name, value) => {
    length += 1 + name.length + (typeof value === "string" ? value.length : 0);
    if (length > MAX_SPEC_LENGTH) throw new Error(TOO_LARGE);
    return value;
  });
  if (nestsDeeperThan(json, MAX_JSON_DEPTH)) throw new Error(`nests more than ${MAX_JSON_DEPTH} deep`);
  if (isTooDense(json)) throw new Error(TOO_DENSE);
  return parseExact(json);
}

async function parseRaw(raw: string): Promise<unknown> {
  if (raw.length > MAX_SPEC_LENGTH) throw invalid(["specRaw"], TOO_LARGE);
  if (isTooDense(raw)) throw invalid(["specRaw"], TOO_DENSE);
  try {
    return parseExact(raw);
  } catch {
    const { Lexer, parse } = await import("yaml");
    let tokens = 0;
    for (const _ of new Lexer().lex(raw))
      if (++tokens % 1024 === 0 && !fitsInHeap(tokens * BYTES_PER_YAML_TOKEN))
        throw invalid(["specRaw"], `${TOO_DENSE} as YAML. Convert it to JSON`);
    try {
      // Repeated keys are allowed, because looking for them takes quadratic time.
      return parse(raw, { merge: true, uniqueKeys: false, intAsBigInt: true, logLevel: "error" });
    } catch (error) {
      throw invalid(["specRaw"], `is neither JSON nor YAML: ${messageOf(error).split("\n")[0]?.replace(/:$/, "")}`);
    }
  }
}

function schemaOf(document: Fields, operation: Fields): Fields | undefined {
  const content = fieldsIn(followed(document, operation.requestBody).content);
  const jsonType = Object.keys(content).find((type) => /[/+]json\s*(;|$)/i.test(type));
  const media = fieldsIn(content["application/json"] ?? content[jsonType ?? "*/*"]);
  const named = Object.values(fieldsIn(media.examples)).map((example) => followed(document, example).value);
  const examples = [media.example, ...named].filter((example) => example !== undefined);
  if (media.schema === undefined && examples.length === 0) return undefined;
  return withNotedIntegers({ ...standalone(document, media.schema), ...(examples.length > 0 && { examples }) });
}

function typeOf(document: Fields, key: string, webhook: unknown, count: (schema: unknown) => void): DocumentedType {
  const item = followed(document, webhook);
  const operation = METHODS.map((method) => item[method]).find(isFields);
  if (!operation) throw new Error("has no operation, such as post");
  const isOurs = operation[EXTENSION] !== undefined;
  const schema = isOurs ? undefined : schemaOf(document, operation);
  const flag = operation["x-svix-feature-flag"];
  return checkImported({
    name: IS_NAME.test(key) ? key : (operation.operationId ?? key),
    description: (operation.description ?? operation.summary ?? item.description ?? item.summary) || undefined,
    // Our own export says that a type is not deprecated by leaving the field out.
    deprecated: isOurs || operation.deprecated !== undefined ? operation.deprecated === true : undefined,
    ...(isOurs ? readDefinition(document, operation, count) : { schemas: schema && { 1: schema } }),
    groupName: operation["x-svix-group-name"] ?? undefined,
    featureFlags: operation["x-svix-feature-flags"] ?? (flag ? [flag] : undefined),
  });
}

/** Reads the event types under a document's `webhooks` and `x-webhooks`. It fetches nothing. */
export async function readOpenApi({ spec, specRaw }: OpenApiImport): Promise<DocumentedType[]> {
  const isRaw = typeof specRaw === "string";
  if (isRaw === !!spec) throw invalid(["spec"], "give exactly one of spec and specRaw");
  const field = isRaw ? "specRaw" : "spec";
  const given = isRaw ? await parseRaw(specRaw) : spec;
  const document = fieldsIn(parsing([field], () => plain(given)));

  const types = new Map<string, DocumentedType>();
  let [length, definedLength] = [0, 0];
  // One type's definition may refer to the same large schema many times, so its schemas are counted as they are copied.
  const count = (schema: unknown): void => {
    definedLength += JSON.stringify(schema).length;
    if (definedLength > MAX_IMPORTED_LENGTH)
      throw new Error(`makes more than ${formatSize(MAX_IMPORTED_LENGTH)} of schemas`);
  };
  // The standard section is read last, so that it wins where both have a type.
  for (const section of ["x-webhooks", "webhooks"]) {
    const names = new Set<string>();
    for (const [key, webhook] of Object.entries(fieldsIn(document[section]))) {
      const loc = [field, section, key.slice(0, 300)];
      const type = parsing(loc, () => typeOf(document, key, webhook, count));
      if (names.has(type.name)) throw invalid(loc, `is a second webhook called ${type.name}`);
      names.add(type.name);
      types.set(type.name, type);
      length += JSON.stringify(type).length;
      if (types.size > MAX_WEBHOOKS || length > MAX_IMPORTED_LENGTH) {
        const limits = `${MAX_WEBHOOKS} types, with ${formatSize(MAX_IMPORTED_LENGTH)} of schemas`;
        throw invalid([field], `may make at most ${limits}`, "limit_reached");
      }
    }
  }
  // A document with no types is refused, or with replaceAll the wrong file would archive everything.
  if (types.size === 0) throw invalid([field], "has nothing under webhooks or x-webhooks");
  return [...types.values()];
}
