import { Type } from "typebox";
import { invalid } from "../../domain/errors.js";
import { requireJsonSchema, requireValidForm } from "../../domain/json/schema-form.js";
import { type Fields, isFields } from "../../domain/json/schema-parts.js";
import { formatSize } from "../../domain/quantities.js";
import type { Declaration } from "../../domain/routing/declarations.js";
import { reviseVersions } from "../../domain/routing/versions.js";
import { ApiVersion, closed, maybe, Name } from "../../domain/schemas.js";
import { isStandardSchema, type StandardSchema } from "../../domain/standard-schema.js";
import { checker, faultsUnder, parsing } from "../../domain/validation.js";
import { MAX_BYTES_PER_TYPE, MAX_SCHEMA_BYTES, MAX_VERSIONS } from "../contracts/version-input.js";
import { EventTypeChanges } from "../event-types.js";
import { jsonOf } from "../json-value.js";
import { descriptionOf, droppingUndeclared, jsonSchemaOf } from "./libraries.js";
import { refusal } from "./parsing.js";

const MAX_TYPES = 10_000;
const NOT_A_SCHEMA = "must be a Standard Schema, such as one of Zod, Valibot or ArkType";

/** An event type as this process declares it. */
export interface OwnType {
  name: string;
  declaration: Declaration;
  /** There is one for each version, or just one if the type has none. */
  schemas: StandardSchema[];
}

interface Shape {
  schema: StandardSchema;
  json: Fields;
  description: string | undefined;
}

const { description, deprecated, groupName, featureFlags } = EventTypeChanges.properties;
const checkLabels = checker(closed({ name: Name, description, deprecated, groupName, featureFlags }));
const checkVersion = checker(closed({ version: ApiVersion, downgrade: maybe(Type.String({ minLength: 1 })) }));

function givenJsonSchema(given: unknown): Fields {
  return parsing(["jsonSchema"], () => {
    requireJsonSchema(given);
    const json = JSON.parse(JSON.stringify(given)) as Fields;
    requireValidForm(json);
    return json;
  });
}

/** Gives the examples as they would be sent. */
async function examplesOf(schema: StandardSchema, given: unknown): Promise<unknown[]> {
  if (!Array.isArray(given)) throw invalid(["examples"], "must be an array");
  const examples: unknown[] = [];
  for (const [index, example] of given.entries()) {
    const result = await schema["~standard"].validate(example);
    if (result.issues) throw refusal(["examples", String(index)], result.issues, "an example");
    examples.push(JSON.parse(jsonOf("examples", result.value)));
  }
  return examples;
}

async function readShape({ schema: given, jsonSchema, examples }: Fields): Promise<Shape> {
  if (!isStandardSchema(given)) throw invalid(["schema"], NOT_A_SCHEMA);
  const schema = parsing(["schema"], () => droppingUndeclared(given));
  const json = jsonSchema === undefined ? jsonSchemaOf(given) : givenJsonSchema(jsonSchema);
  if (examples !== undefined) json.examples = await examplesOf(schema, examples);
  if (Buffer.byteLength(JSON.stringify(json)) > MAX_SCHEMA_BYTES)
    throw invalid(
      ["jsonSchema"],
      `must be at most ${formatSize(MAX_SCHEMA_BYTES)}, with the examples. Give a shorter one`,
    );
  return { schema, json, description: descriptionOf(given, json) };
}

/** Gives a script that defines `downgrade`. A method's source is no expression, so it is put back in an object. */
function sourceOf(downgrade: unknown): unknown {
  if (typeof downgrade !== "function") return downgrade;
  const source = String(downgrade);
  return /^(async\s+)?downgrade\s*\(/.test(source)
    ? `const { downgrade } = { ${source} };`
    : `const downgrade = ${source};`;
}

async function readVersion(given: unknown): Promise<Shape & { version: string; downgrade: string | null }> {
  if (!isFields(given)) throw invalid([], "must be an object with a version and a schema");
  const { schema: _schema, jsonSchema: _json, examples: _examples, ...rest } = given;
  const { version, downgrade } = checkVersion({ ...rest, downgrade: sourceOf(rest.downgrade) });
  return { ...(await readShape(given)), version, downgrade: downgrade ?? null };
}

async function readVersions(given: unknown): Promise<[Shape[], Declaration["versions"]]> {
  if (!Array.isArray(given) || given.length === 0 || given.length > MAX_VERSIONS)
    throw invalid(["versions"], `must be a list of 1 to ${MAX_VERSIONS} versions`);
  const shapes = await Promise.all(
    given.map((each, index) => faultsUnder(["versions", String(index)], () => readVersion(each))),
  );
  const versions = shapes.map(({ version, json, downgrade }) => ({ version, schema: json, downgrade }));
  if (Buffer.byteLength(JSON.stringify(versions)) > MAX_BYTES_PER_TYPE)
    throw invalid(["versions"], `must be at most ${formatSize(MAX_BYTES_PER_TYPE)} in all`);
  // This refuses versions that are out of order or lack a downgrade.
  reviseVersions([], versions, 0);
  return [shapes, versions];
}

async function readType(name: string, given: unknown): Promise<OwnType> {
  const fields = isStandardSchema(given) ? { schema: given } : given;
  if (!isFields(fields) || (fields.schema ?? fields.versions) === undefined)
    throw invalid([], `${NOT_A_SCHEMA}, or an object with a schema or versions`);
  const { schema, jsonSchema, examples, versions: listed, ...rest } = fields;
  if (listed !== undefined && (schema ?? jsonSchema ?? examples) !== undefined)
    throw invalid(["versions"], "cannot be given with schema, jsonSchema or examples, which go in each version");
  const labels = checkLabels({ ...rest, name });
  const [shapes, versions] = listed === undefined ? [[await readShape(fields)], []] : await readVersions(listed);
  const declaration: Declaration = {
    labels: {
      description: labels.description ?? shapes.findLast((shape) => shape.description)?.description ?? "",
      deprecated: labels.deprecated ?? false,
      groupName: labels.groupName ?? null,
      featureFlags: labels.featureFlags ?? null,
    },
    schema: (listed === undefined && shapes[0]?.json) || {},
    versions,
    replacedAt: null,
  };
  return { name, declaration, schemas: shapes.map((shape) => shape.schema) };
}

/** Checks the option `events`, and works out what the catalogue is to show. It needs no database. */
export async function readEvents(events: unknown): Promise<OwnType[]> {
  if (!isFields(events) || isStandardSchema(events) || events instanceof Map)
    throw invalid(["events"], "must be an object that maps each event type to its schema");
  const entries = Object.entries(events);
  if (entries.length > MAX_TYPES) throw invalid(["events"], `must have at most ${MAX_TYPES} types`);
  return Promise.all(entries.map(([name, given]) => faultsUnder(["events", name], () => readType(name, given))));
}
