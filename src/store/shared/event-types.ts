import { HookwrightError, notFound } from "../../domain/errors.js";
import { mapPage, type Page, type PageRequest, pageOf } from "../../domain/paging.js";
import { paged } from "./keyset.js";
import { type Once, transactOnce } from "./once.js";
import type { Db, Row } from "./tables.js";

export interface EventTypeFields {
  description: string;
  archived: boolean;
  deprecated: boolean;
  /** JSON Schemas by version. They are stored and shown, not enforced. */
  schemas: Record<string, unknown> | null;
  groupName: string | null;
  featureFlags: string[] | null;
}

export interface EventTypeRecord extends EventTypeFields {
  name: string;
  createdAt: number;
  updatedAt: number;
}

export interface EventTypeReads {
  get(name: string): Promise<EventTypeRecord>;
  list(includeArchived: boolean, page: PageRequest): Promise<Page<EventTypeRecord>>;
}

export interface EventTypeWrites {
  /** An archived type is always replaced, which revives it. */
  create(request: {
    name: string;
    fields: EventTypeFields;
    now: number;
    ifExists: "conflict" | "replace";
    once: Once | null;
  }): Promise<{ eventType: EventTypeRecord; created: boolean }>;
  update(name: string, changes: Partial<EventTypeFields>, now: number): Promise<EventTypeRecord>;
  remove(name: string): Promise<void>;
}

function toEventType(row: Row<"event_types">): EventTypeRecord {
  const details = JSON.parse(row.details) as Omit<EventTypeFields, "archived">;
  return {
    name: row.name,
    ...details,
    archived: row.archived === 1,
    createdAt: row.created_at,
    updatedAt: row.updated_at,
  };
}

async function find(db: Db, name: string, lock = false): Promise<EventTypeRecord | undefined> {
  const query = db.selectFrom("event_types").selectAll().where("name", "=", name);
  const row = await (lock ? query.forUpdate() : query).executeTakeFirst();
  return row && toEventType(row);
}

async function get(db: Db, name: string, lock = false): Promise<EventTypeRecord> {
  const eventType = await find(db, name, lock);
  if (!eventType) throw notFound("event type", name);
  return eventType;
}

async function save(trx: Db, eventType: EventTypeRecord, exists: boolean): Promise<EventTypeRecord> {
  const { name, archived, createdAt, updatedAt, ...details } = eventType;
  const columns = { archived: archived ? 1 : 0, updated_at: updatedAt, details: JSON.stringify(details) };
  if (exists) await trx.updateTable("event_types").set(columns).where("name", "=", name).execute();
  else
    await trx
      .insertInto("event_types")
      .values({ name, created_at: createdAt, ...columns })
      .execute();
  return eventType;
}

export function eventTypeReads(db: Db): EventTypeReads {
  return {
    get: (name) => get(db, name),

    async list(includeArchived, page) {
      const query = db.selectFrom("event_types").selectAll();
      const rows = await paged(includeArchived ? query : query.where("archived", "=", 0), "name", page).execute();
      return mapPage(
        pageOf(rows, page, (row) => row.name),
        toEventType,
      );
    },
  };
}

export function eventTypeWrites(db: Db): EventTypeWrites {
  return {
    create: ({ name, fields, now, ifExists, once }) =>
      transactOnce(db, once, async (trx) => {
        const existing = await find(trx, name, true);
        if (existing && !existing.archived && ifExists === "conflict") {
          throw new HookwrightError("event_type_exists", `The event type ${JSON.stringify(name)} already exists.`);
        }
        const eventType = await save(
          trx,
          { name, ...fields, createdAt: existing?.createdAt ?? now, updatedAt: now },
          !!existing,
        );
        return { eventType, created: !existing };
      }),

    update: (name, changes, now) =>
      db
        .transaction()
        .execute(async (trx) => save(trx, { ...(await get(trx, name, true)), ...changes, updatedAt: now }, true)),

    async remove(name) {
      const { numDeletedRows } = await db.deleteFrom("event_types").where("name", "=", name).executeTakeFirstOrThrow();
      if (!numDeletedRows) throw notFound("event type", name);
    },
  };
}
