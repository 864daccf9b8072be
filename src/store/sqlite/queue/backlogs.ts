import type { Database } from "better-sqlite3";
import { type Backlog, type BacklogRow, type Queue, toBacklog } from "../../queue.js";
import { ENDPOINT_STATE, WAITING } from "./waiting.js";

// Finds the endpoints that have waiting runs, which is how a node learns of work that other processes have stored.

export function listBacklogsOn(db: Database): (...request: Parameters<Queue["listBacklogs"]>) => Backlog[] {
  // The query hops from one endpoint to the next in the index, because DISTINCT would read every waiting row.
  const select = db.prepare<[number, number], BacklogRow>(`
    WITH RECURSIVE hop(key) AS (
      SELECT min(endpoint_id) FROM ${WAITING} AND endpoint_id > ?
      UNION ALL
      SELECT (SELECT min(endpoint_id) FROM ${WAITING} AND endpoint_id > hop.key) FROM hop WHERE key IS NOT NULL
    )
    SELECT e.id AS endpointKey, e.owner_id AS ownerKey, e.revision, ${ENDPOINT_STATE},
      (SELECT min(due_at) FROM ${WAITING} AND endpoint_id = e.id) AS firstDueAt
    FROM hop CROSS JOIN hookwright_endpoints e ON e.id = hop.key LIMIT ? + 0`);

  return ({ afterKey, limit, retentionMs }) => select.all(afterKey, limit).map((row) => toBacklog(row, retentionMs));
}
