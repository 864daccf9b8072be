import { isDeepStrictEqual } from "node:util";
import type { Attribution } from "../../../domain/audit.js";
import { invalid } from "../../../domain/errors.js";
import { createIds } from "../../../domain/ids.js";
import { type Fields, newestSchema } from "../../../domain/json/schema-parts.js";
import { type Declaration, handwrittenOf, isLatest, withLatest } from "../../../domain/routing/declarations.js";
import type { VersionChange } from "../../../domain/routing/versions.js";
import { lookup, write } from "../operation.js";
import type { Db } from "../tables.js";
import { type EventTypeFields, type EventTypeRecord, record, save, saveVersions, toEventType } from "./event-types.js";
import { lockCatalogue, writeStamp } from "./versions.js";

export interface DeclaredType {
  name: string;
  declaration: Declaration;
}

export interface Declaring {
  types: DeclaredType[];
  defaults: EventTypeFields;
  by: Attribution;
}

const isEmpty = (schema: Fields): boolean => Object.keys(schema).length === 0;

async function findAll(db: Db, names: string[], lock = false): Promise<Map<string, EventTypeRecord>> {
  const query = db.selectFrom("event_types").selectAll().where("name", "in", names);
  const rows = await (lock ? query.forUpdate() : query).execute();
  return new Map(rows.map((row) => [row.name, toEventType(row)]));
}

/** A label is written when the program changes it, unless an operator has given it a value of their own. */
function labelsAfter(stored: EventTypeRecord, { labels }: Declaration, defaults: EventTypeFields): object {
  const before = stored.declarations?.[0]?.labels ?? defaults;
  return Object.fromEntries(
    Object.entries(labels).filter(([key, value]) => {
      const name = key as keyof typeof labels;
      const isUnedited = [before[name], defaults[name]].some((each) => isDeepStrictEqual(each, stored[name]));
      return isUnedited && !isDeepStrictEqual(value, before[name]);
    }),
  );
}

/** The program's schema replaces its own last one. It goes after those that someone else wrote, under the next number. */
function schemasAfter(stored: EventTypeRecord, { schema }: Declaration): Fields | null {
  const before = stored.declarations?.[0]?.schema ?? {};
  if (isDeepStrictEqual(schema, before)) return stored.schemas;
  const isOwn = (each: unknown): boolean => !isEmpty(before) && isDeepStrictEqual(each, before);
  const kept = Object.fromEntries(Object.entries(stored.schemas ?? {}).filter(([, each]) => !isOwn(each)));
  // A type that has versions is described by them, even while a release that knows none of them runs.
  if (!isEmpty(schema) && stored.versions.length === 0 && !isDeepStrictEqual(schema, newestSchema(kept)))
    kept[Math.max(0, ...Object.keys(kept).map(Number).filter(Number.isSafeInteger)) + 1] = schema;
  return isEmpty(kept) ? null : kept;
}

/** A version's schema or downgrade is written when the program changes it. Versions that it does not know are kept. */
function versionsAfter({ name, versions, declarations = [] }: EventTypeRecord, mine: Declaration): VersionChange[] {
  const changes = mine.versions.map((declared, index): VersionChange => {
    const stored = versions[index];
    if (!stored) return declared;
    if (stored.version !== declared.version) {
      const names = versions.map(({ version }) => version).join(", ");
      throw invalid(["events", name, "versions"], `must begin with those that the type has: ${names}`);
    }
    const before = declarations.find((each) => each.versions[index])?.versions[index];
    const keepsSchema = isEmpty(declared.schema) || isDeepStrictEqual(declared.schema, before?.schema);
    return {
      version: declared.version,
      schema: keepsSchema ? stored.schema : declared.schema,
      downgrade: declared.downgrade === before?.downgrade ? stored.downgrade : declared.downgrade,
    };
  });
  return [...changes, ...versions.slice(changes.length)];
}

/** Versions that were written by hand count as the release before, whose events may still be on their way. */
function earlierThan({ versions, declarations = [] }: EventTypeRecord, mine: Declaration): Declaration[] {
  const adopted = versions.slice(0, mine.versions.length);
  if (adopted.every((_, index) => declarations.some((each) => each.versions[index]))) return declarations;
  const written = adopted.map(({ version, schema, downgrade }) => ({ version, schema, downgrade }));
  return [{ ...mine, versions: written }, ...declarations];
}

export const declarations = {
  /** Gives the names of the types whose latest declaration is not this one. */
  changed: lookup(async (db, types: DeclaredType[]): Promise<string[]> => {
    const found = await findAll(
      db,
      types.map(({ name }) => name),
    );
    return types.flatMap(({ name, declaration }) => (isLatest(declaration, found.get(name)?.declarations) ? [] : name));
  }),

  /** Creates or changes these types, all or none. It never removes, archives, revives or retires anything. */
  save: write(async (trx, { types, defaults, by }: Declaring): Promise<void> => {
    // Processes that open at once take turns here, and all but the first then find nothing to do.
    const stamp = await lockCatalogue(trx);
    const names = types.map(({ name }) => name);
    const [found, newId] = [await findAll(trx, names, true), createIds()];
    for (const { name, declaration } of types) {
      const existing = found.get(name);
      if (isLatest(declaration, existing?.declarations)) continue;
      const stored = existing ?? { name, ...defaults, versions: [], createdAt: by.at, updatedAt: by.at };
      const whole: EventTypeRecord = {
        ...stored,
        ...labelsAfter(stored, declaration, defaults),
        schemas: schemasAfter(stored, declaration),
        declarations: withLatest(declaration, earlierThan(stored, declaration), by.at),
        handwritten: handwrittenOf(stored),
        updatedAt: by.at,
      };
      const changes = versionsAfter(stored, declaration);
      const saved = await (changes.length === 0
        ? save(trx, whole, !!existing)
        : saveVersions(trx, whole, !!existing, { changes, clearance: null }, stamp));
      if (changes.length > 0 && JSON.stringify(saved.versions) === JSON.stringify(stored.versions)) {
        // Other processes cache the declarations with the versions, so they must read again even if only those differ.
        await trx.updateTable("event_types").set({ stamp }).where("name", "=", name).execute();
        await writeStamp(trx, stamp);
      }
      const action = existing ? "event_type.update" : "event_type.create";
      await record(trx, { ...by, id: newId("aud", by.at) }, action, existing, saved);
    }
  }),
};
