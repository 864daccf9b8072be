import { notFound } from "../../domain/errors.js";
import { mapPage, type Page, type PageRequest, pageOf } from "../../domain/paging.js";
import { paged } from "./keyset.js";
import type { Db, Row } from "./tables.js";

export type TaskType = Row<"tasks">["type"];
export type TaskStatus = Row<"tasks">["status"];

export interface TaskRecord {
  id: string;
  type: TaskType;
  status: TaskStatus;
  ownerKey: number;
  endpointKey: number;
  /** Deliveries queued so far. */
  queued: number;
  error: string | null;
  createdAt: number;
  updatedAt: number;
}

export interface TaskReads {
  get(id: string): Promise<TaskRecord>;
  list(
    filter: { status?: TaskStatus | undefined; type?: string | undefined },
    page: PageRequest,
  ): Promise<Page<TaskRecord>>;
}

export function toTask(row: Row<"tasks">): TaskRecord {
  return {
    id: row.public_id,
    type: row.type,
    status: row.status,
    ownerKey: row.owner_id,
    endpointKey: row.endpoint_id,
    queued: row.queued,
    error: row.error,
    createdAt: row.created_at,
    updatedAt: row.updated_at,
  };
}

export function taskReads(db: Db): TaskReads {
  return {
    async get(id) {
      const row = await db.selectFrom("tasks").selectAll().where("public_id", "=", id).executeTakeFirst();
      if (!row) throw notFound("background task", id);
      return toTask(row);
    },

    async list({ status, type }, page) {
      let query = db.selectFrom("tasks").selectAll();
      if (status) query = query.where("status", "=", status);
      if (type) query = query.where("type", "=", type as TaskType);
      const rows = await paged(query, "public_id", page).execute();
      return mapPage(
        pageOf(rows, page, (row) => row.public_id),
        toTask,
      );
    },
  };
}
