import { modeOf } from "../../../domain/records.js";
import type { Db, Row } from "../tables.js";

/** At most this many replays are due at one endpoint, and so stand before a message that is published now. */
const WINDOW = 100;
const THROTTLED_WINDOW_SECONDS = 2;
const UNPACED_BATCH = 500;
/** Counting stops here, which is above the window plus a small share for each task that may run. */
const MAX_COUNTED = 5 * WINDOW;

/**
 * Says how many messages a task may take up now. Of the endpoint's due backlog only replays count, so a task keeps its
 * place in a queue that live traffic fills. Replays that are parked in a line hold up no other key, and do not count.
 */
export async function roomFor(db: Db, task: Row<"tasks">, now: number): Promise<number> {
  if (task.endpoint_id === null) return UNPACED_BATCH;
  const endpoint = await db
    .selectFrom("endpoints")
    .innerJoin("owners", "owners.id", "endpoints.owner_id")
    .select([
      "endpoints.kind",
      "endpoints.paused",
      "endpoints.throttle_rate as rate",
      "owners.throttle_rate as ownerRate",
    ])
    .where("endpoints.id", "=", task.endpoint_id)
    .where("endpoints.deleted_at", "is", null)
    .where("disabled_reason", "is", null)
    .executeTakeFirst();
  // If the endpoint is gone, the next step must run, because it is the one that fails the task.
  if (!endpoint || modeOf(endpoint) === "pulled") return UNPACED_BATCH;
  // Only a queued replay holds its line, so the rest would be overtaken as soon as the endpoint is unpaused.
  if (endpoint.paused && task.keyed) return UNPACED_BATCH;

  const rate = Math.min(endpoint.rate ?? Infinity, endpoint.ownerRate ?? Infinity);
  const window = Math.min(WINDOW, rate * THROTTLED_WINDOW_SECONDS);
  const due = await db
    .selectFrom("pending")
    .select("task_id")
    .where("endpoint_id", "=", task.endpoint_id)
    .where("task_id", "is not", null)
    .where("node_id", "is", null)
    .where("due_at", "<=", now)
    .orderBy("due_at")
    .orderBy("task_id")
    .limit(MAX_COUNTED)
    .execute();
  const free = window - due.length;
  // A task waits until half the window is free, so that each commit is worth its cost.
  if (2 * free >= window) return free;
  // One task that waits for an absent handler must not stop the endpoint's others.
  const hasItsShare = due.length === MAX_COUNTED || due.some((row) => row.task_id === task.public_id);
  return hasItsShare ? 0 : Math.ceil(window / 10);
}
