import type { Database } from "better-sqlite3";
import { type Backlog, type BacklogRow, type Queue, toBacklog } from "../../queue.js";
import { STANDING, WAITING } from "./waiting.js";

export function listBacklogsOn(db: Database): (...request: Parameters<Queue["listBacklogs"]>) => Backlog[] {
  // Hops from one endpoint to the next in the index, where DISTINCT would read every waiting row.
  const select = db.prepare<[number, number], BacklogRow>(`
    WITH RECURSIVE hop(key) AS (
      SELECT min(endpoint_id) FROM ${WAITING} AND endpoint_id > ?
      UNION ALL
      SELECT (SELECT min(endpoint_id) FROM ${WAITING} AND endpoint_id > hop.key) FROM hop WHERE key IS NOT NULL
    )
    SELECT e.id AS endpointKey, e.owner_id AS ownerKey, e.revision, ${STANDING},
      (SELECT min(due_at) FROM ${WAITING} AND endpoint_id = e.id) AS firstDueAt
    FROM hop CROSS JOIN hookwright_endpoints e ON e.id = hop.key LIMIT ? + 0`);

  return ({ afterKey, limit, retentionMs }) => select.all(afterKey, limit).map((row) => toBacklog(row, retentionMs));
}
