import { setImmediate as nextTick } from "node:timers/promises";
import { ENVELOPE_FIELDS } from "../../domain/envelope.js";
import { invalid } from "../../domain/errors.js";
import { stringifyExact, withExactIntegers } from "../../domain/json/exact-integers.js";
import { type Fields, newestSchema } from "../../domain/json/schema-parts.js";
import { pageRequest } from "../../domain/paging.js";
import { formatSize } from "../../domain/quantities.js";
import type { NamedScheme } from "../../signatures/schemes/by-name.js";
import type { EventTypeRecord } from "../../store/shared/event-types/event-types.js";
import type { CatalogueBody } from "../../store/shared/preferences.js";
import type { Store } from "../../store/store.js";
import { Components, type Reference } from "./openapi-components.js";
import { type Definition, defineSchema, EXTENSION } from "./openapi-definition.js";
import { MAX_SPEC_LENGTH, MAX_WEBHOOKS } from "./openapi-import.js";
import { examplesIn } from "./sample.js";
import { SIGNATURE_HEADERS } from "./signature-headers.js";

// A type may hold megabytes, so few are read at a time.
const TYPES_PER_READ = 25;
const RESPONSES = { "2XX": { description: "Answer with any 2xx status to say that you have the event." } };

export interface DocumentOptions {
  scheme: NamedScheme;
  body: CatalogueBody;
  /** A public document has nothing that is only the operator's to see. */
  public: boolean;
}

/** One form of a type's data that a customer may get. */
export interface Shape {
  version: string | null;
  schema: Fields | null;
}

/** An export has the limits of an import, so that every export can be imported. */
const tooLarge = (): Error =>
  invalid(
    [],
    `an export may have at most ${MAX_WEBHOOKS} event types, and ${formatSize(MAX_SPEC_LENGTH)}`,
    "limit_reached",
  );

/** Reads the types that are not archived. For the public, it also leaves out those behind a feature flag. */
export async function readCatalogue(store: Pick<Store, "eventTypes">, isPublic: boolean): Promise<EventTypeRecord[]> {
  const types: EventTypeRecord[] = [];
  let length = 0;
  for (let iterator: string | null = null; ; ) {
    const page = await store.eventTypes.list(
      false,
      pageRequest({ limit: TYPES_PER_READ, iterator }, "ascending", null),
    );
    const kept = page.data.filter(({ featureFlags }) => !isPublic || !featureFlags?.length);
    length += JSON.stringify(kept).length;
    if (types.push(...kept) > MAX_WEBHOOKS || length > MAX_SPEC_LENGTH) throw tooLarge();
    if (page.done) return types;
    iterator = page.iterator;
  }
}

/** Lists the versions that are not retired, newest first. A type with no versions has one shape. */
export function shapesOf({ versions, schemas }: EventTypeRecord): Shape[] {
  if (versions.length === 0) return [{ version: null, schema: newestSchema(schemas) ?? null }];
  return versions.flatMap(({ version, schema, retired }) => (retired ? [] : { version, schema })).reverse();
}

function envelopeSchema(type: string, version: string | null, data: object): Fields {
  return {
    type: "object",
    required: ENVELOPE_FIELDS,
    properties: {
      id: { type: "string", description: "The message's id." },
      type: { type: "string", const: type },
      api_version: version === null ? { type: "null" } : { type: "string", const: version },
      created_at: { type: "string", format: "date-time", description: "When the event happened." },
      sequence: { type: "integer", description: "The message's number among all those that are sent to you." },
      data,
    },
  };
}

function envelopeExample(type: string, version: string | null, data: unknown): Fields {
  const [id, createdAt] = ["msg_0VfLsvs60000pUi3nWLljBs1t9j", "2026-01-31T12:00:00.000Z"];
  return { id, type, api_version: version, created_at: createdAt, sequence: 1, data };
}

function mediaOf(type: EventTypeRecord, body: CatalogueBody, refer: (shape: Shape) => object): Fields {
  const [schemas, examples]: [object[], unknown[]] = [[], []];
  for (const shape of shapesOf(type)) {
    const { version, schema } = shape;
    const [data, values] = [refer(shape), examplesIn(withExactIntegers(schema ?? {}))];
    if (body !== "payload") {
      schemas.push(envelopeSchema(type.name, version, data));
      for (const value of values) examples.push(envelopeExample(type.name, version, value));
    }
    if (body !== "data") {
      schemas.push(data);
      for (const value of values) examples.push(value);
    }
  }
  const named = examples.map((value, index) => [`example-${index + 1}`, { value }]);
  return {
    schema: schemas.length > 1 ? { anyOf: schemas } : schemas[0],
    ...(named.length > 0 && { examples: Object.fromEntries(named) }),
  };
}

function operationOf(type: EventTypeRecord, components: Components, options: DocumentOptions): Fields {
  const { name, description, deprecated, groupName, featureFlags, schemas, versions } = type;
  const added = new Map<unknown, Reference>();
  function add(suffix: string | null, schema: unknown): Reference {
    const reference = added.get(schema) ?? components.add(suffix ? `${name}.${suffix}` : name, schema);
    added.set(schema, reference);
    return reference;
  }
  const media = mediaOf(type, options.body, ({ version, schema }) => (schema ? add(version, schema) : {}));

  const define = (suffix: string, schema: unknown): ReturnType<typeof defineSchema> =>
    defineSchema(components.schemas, add(suffix.replace(/[^\w.-]/g, "_"), schema), schema);
  const definition = (): Definition => ({
    ...(schemas && {
      schemas: Object.fromEntries(Object.entries(schemas).map(([key, schema]) => [key, define(`v${key}`, schema)])),
    }),
    ...(versions.length > 0 && {
      versions: versions.map(({ version, schema, downgrade, retired }) => ({
        version,
        ...(retired && { retired }),
        ...(downgrade !== null && { downgrade }),
        ...define(version, schema),
      })),
    }),
  });

  return {
    operationId: name,
    summary: name,
    description,
    ...(deprecated && { deprecated }),
    ...(groupName && { tags: [groupName], "x-svix-group-name": groupName }),
    parameters: Object.keys(SIGNATURE_HEADERS[options.scheme]).map((header) => ({
      $ref: `#/components/parameters/${header}`,
    })),
    requestBody: { required: true, content: { "application/json": media } },
    responses: RESPONSES,
    ...(!options.public && { "x-svix-feature-flags": featureFlags ?? undefined, [EXTENSION]: definition() }),
  };
}

/** Writes the types as an OpenAPI 3.1 document. It is JSON text, because an object could not hold every integer. */
export async function writeOpenApi(types: readonly EventTypeRecord[], options: DocumentOptions): Promise<string> {
  const components = new Components();
  const webhooks: [string, Fields][] = [];
  for (const type of types) {
    // Deliveries, which share this thread, get to run between types.
    await nextTick();
    webhooks.push([type.name, { post: operationOf(type, components, options) }]);
  }
  const parameters = Object.entries(SIGNATURE_HEADERS[options.scheme]).map(([name, description]) => [
    name,
    { name, in: "header", required: true, description, schema: { type: "string" } },
  ]);
  const versions = types.flatMap((type) => shapesOf(type).flatMap(({ version }) => version ?? [])).sort();
  const groups = [...new Set(types.flatMap(({ groupName }) => groupName ?? []))].sort();
  const document = {
    openapi: "3.1.0",
    info: { title: "Webhooks", version: versions.at(-1) ?? "1" },
    tags: groups.map((name) => ({ name })),
    webhooks: Object.fromEntries(webhooks),
    components: { parameters: Object.fromEntries(parameters), schemas: components.schemas },
  };
  const compact = stringifyExact(document);
  if (compact.length > MAX_SPEC_LENGTH) throw tooLarge();
  // Indenting can multiply the length, so only a small document gets it.
  const indented = compact.length < MAX_SPEC_LENGTH / 16 ? stringifyExact(document, undefined, 2) : compact;
  return indented.length < MAX_SPEC_LENGTH ? indented : compact;
}
