import { type Static, Type } from "typebox";
import { hasCode, ifFound } from "../domain/errors.js";
import { type CallOptions, idempotencyFor } from "../domain/idempotency.js";
import { mapPage, type Page, pageRequest } from "../domain/paging.js";
import { newlyRetired, outdated, type Version } from "../domain/routing/versions.js";
import { closed, maybe, Name, ORDERED_PAGE_FIELDS, stringMap, text } from "../domain/schemas.js";
import { checker, checkRef, defined } from "../domain/validation.js";
import type { ContractCache } from "../engine/accepting/contract-cache.js";
import type { Context } from "../engine/context.js";
import type { EventTypeFields, EventTypeRecord, VersionsWrite } from "../store/shared/event-types/event-types.js";
import { type ImportedTypes, OpenApiImport, readOpenApi } from "./contracts/openapi-import.js";
import { checkSchemas, checkVersions, VersionsInput } from "./contracts/version-input.js";
import { clear, createVersionUsage, findVersion, type VersionUsage } from "./contracts/version-usage.js";

/** An entry in the catalogue of what you send. A type needs none in order to be published. */
export interface EventType extends EventTypeFields {
  name: string;
  /** Oldest first. Their schemas are enforced. */
  versions: Version[];
  createdAt: Date;
  updatedAt: Date;
}

export const EventTypeChanges = closed({
  description: maybe(text(65_536)),
  archived: maybe(Type.Boolean()),
  deprecated: maybe(Type.Boolean()),
  schemas: maybe(stringMap(Type.Unknown(), 100)),
  groupName: maybe(Name),
  featureFlags: maybe(Type.Array(Name, { maxItems: 100 })),
  versions: maybe(VersionsInput),
});
/** What `eventTypes.update` takes. Absent keeps a field; null clears it. */
export type EventTypeChanges = Static<typeof EventTypeChanges>;

export const EventTypeInput = closed({ name: Name, ...EventTypeChanges.properties });
/** What `eventTypes.create` and `eventTypes.upsert` take. */
export type EventTypeInput = Static<typeof EventTypeInput>;

const EventTypeListOptions = closed({ ...ORDERED_PAGE_FIELDS, includeArchived: Type.Optional(Type.Boolean()) });
export type EventTypeListOptions = Static<typeof EventTypeListOptions>;

const checkInput = checker(EventTypeInput);
const checkChanges = checker(EventTypeChanges);
const checkDeleteOptions = checker(closed({ expunge: Type.Optional(Type.Boolean()) }));
const checkImport = checker(OpenApiImport);
const checkListOptions = checker(EventTypeListOptions);

export interface EventTypes extends VersionUsage {
  /** Revives a type that is archived. */
  create(input: EventTypeInput, options?: CallOptions): Promise<EventType>;
  /** Creates the type, or changes the fields that are given. Null clears one. */
  upsert(input: EventTypeInput): Promise<EventType & { created: boolean }>;
  get(name: string): Promise<EventType>;
  list(options?: EventTypeListOptions): Promise<Page<EventType>>;
  /** Absent keeps a field; null clears it. */
  update(name: string, changes: EventTypeChanges): Promise<EventType>;
  /** Archives it, unless `expunge` is set. */
  delete(name: string, options?: { expunge?: boolean | undefined }): Promise<void>;
  /** For good. Rejects with `conflict` while an endpoint that subscribes to the type is on that version. */
  retireVersion(name: string, version: string, options?: CallOptions): Promise<void>;
  /** Makes or changes a type for each of the document's webhooks. It fills `schemas`, and leaves `versions` alone. */
  importOpenapi(input: OpenApiImport, options?: CallOptions): Promise<ImportedTypes>;
}

interface EventTypeDeps extends Pick<Context, "store" | "clock"> {
  catalogue: Pick<ContractCache, "refresh">;
  scripts: Context["scripts"];
}

export const DEFAULTS: EventTypeFields = {
  description: "",
  archived: false,
  deprecated: false,
  schemas: null,
  groupName: null,
  featureFlags: null,
};

function fieldsOf({ versions: _versions, ...changes }: EventTypeChanges): Partial<EventTypeFields> {
  const given = Object.entries(defined(changes));
  return Object.fromEntries(given.map(([name, value]) => [name, value ?? DEFAULTS[name as keyof EventTypeFields]]));
}

function present(record: EventTypeRecord): EventType {
  const versions = record.versions.map(({ stamp: _stamp, ...version }) => version);
  return { ...record, versions, createdAt: new Date(record.createdAt), updatedAt: new Date(record.updatedAt) };
}

export function createEventTypes({ store, clock, catalogue, scripts }: EventTypeDeps): EventTypes {
  async function versionsOf(name: string, { versions }: EventTypeChanges): Promise<VersionsWrite | null> {
    if (versions === undefined) return null;
    const current = (await ifFound(store.eventTypes.get(name)))?.versions ?? [];
    const changes = await checkVersions(versions ?? [], current, (code) => scripts.check(code, "downgrade"));
    return { changes, clearance: await clear(store, name, newlyRetired(current, changes)) };
  }

  async function checkedFields(name: string, changes: EventTypeChanges): Promise<Partial<EventTypeFields>> {
    if (changes.schemas)
      await checkSchemas(changes.schemas, (await ifFound(store.eventTypes.get(name)))?.schemas ?? {});
    return fieldsOf(changes);
  }

  const eventTypes: EventTypes = {
    ...createVersionUsage(store),

    async create(input, options = {}) {
      const { name, ...changes } = checkInput(input);
      const fields = { ...DEFAULTS, ...(await checkedFields(name, changes)) };
      const versions = await versionsOf(name, changes);
      const now = clock.now();
      const idempotency = idempotencyFor(options, "eventTypes.create", now, () => [JSON.stringify(input)]);
      const eventType = await store.eventTypes.create({ name, fields, versions, now, idempotency });
      if (versions) await catalogue.refresh();
      return present(eventType);
    },

    async upsert(input) {
      const { name, ...changes } = checkInput(input);
      if (!(await ifFound(store.eventTypes.get(name)))) {
        try {
          return { ...(await eventTypes.create(input)), created: true };
        } catch (error) {
          // Another process that starts at the same time has just created it.
          if (!hasCode(error, "event_type_exists")) throw error;
        }
      }
      return { ...(await eventTypes.update(name, changes)), created: false };
    },

    get: async (name) => present(await store.eventTypes.get(checkRef("name", name))),

    async list(options = {}) {
      const { includeArchived = false } = checkListOptions(options);
      return mapPage(await store.eventTypes.list(includeArchived, pageRequest(options, "ascending", null)), present);
    },

    async update(name, input) {
      const changes = checkChanges(input);
      const versions = await versionsOf(checkRef("name", name), changes);
      const eventType = await store.eventTypes.update(name, await checkedFields(name, changes), clock.now(), versions);
      if (versions) await catalogue.refresh();
      return present(eventType);
    },

    async delete(name, options = {}) {
      const { expunge } = checkDeleteOptions(options);
      checkRef("name", name);
      if (!expunge) return void (await store.eventTypes.update(name, { archived: true }, clock.now()));
      const { versions } = await store.eventTypes.get(name);
      await store.eventTypes.remove(name, await clear(store, name, outdated(versions)));
      await catalogue.refresh();
    },

    async retireVersion(name, ref, options = {}) {
      const { versions } = await store.eventTypes.get(checkRef("name", name));
      const { version, retired } = findVersion(name, versions, ref);
      const now = clock.now();
      const idempotency = idempotencyFor(options, `eventTypes.retireVersion ${name} ${version}`, now, () => []);
      const clearance = await clear(store, name, retired ? [] : [version]);
      await store.eventTypes.retire({ name, version, clearance, now, idempotency });
      await catalogue.refresh();
    },

    async importOpenapi(input, options = {}) {
      const checked = checkImport(input);
      const found = await readOpenApi(checked);
      const [dryRun, archiveOthers, now] = [checked.dryRun ?? false, checked.replaceAll ?? false, clock.now()];
      const idempotency = idempotencyFor(options, "eventTypes.importOpenapi", now, () => [
        JSON.stringify([found, dryRun, archiveOthers]),
      ]);
      const types = found.map(({ name, ...fields }) => ({ name, changes: { ...defined(fields), archived: false } }));
      const archived = await store.eventTypes.merge({
        types,
        defaults: DEFAULTS,
        archiveOthers,
        dryRun,
        now,
        idempotency,
      });
      return { modified: found.map(({ name }) => name), archived, toModify: dryRun ? found : null };
    },
  };
  return eventTypes;
}
