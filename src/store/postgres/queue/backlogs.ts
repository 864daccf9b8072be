import { type Backlog, type Queue, toBacklog } from "../../queue.js";
import type { Ask } from "../connections.js";
import { V } from "../versioning.js";
import { BY_INDEX } from "./endings.js";

// Finds the endpoints that have waiting runs, which is how a node learns of work that other processes have stored.
// The query hops from one endpoint to the next in the index, because DISTINCT would read every waiting row.

export const LIST_BACKLOGS_FUNCTION = `
CREATE OR REPLACE FUNCTION hookwright.list_backlogs${V}(after_key bigint, most integer) RETURNS json STABLE ${BY_INDEX} AS $$
BEGIN
  RETURN (
    WITH RECURSIVE hop AS (
      SELECT after_key AS endpoint_id, NULL::bigint AS due_at
      UNION ALL
      SELECT p.* FROM hop, LATERAL (
        SELECT endpoint_id, due_at FROM hookwright.pending WHERE node_id IS NULL AND endpoint_id > hop.endpoint_id
        ORDER BY endpoint_id, due_at LIMIT 1) p
    )
    SELECT array_to_json(ARRAY(
      SELECT json_build_array(e.id, e.owner_id, e.revision, e.kind, e.paused,
        (e.deleted_at IS NOT NULL OR e.disabled_reason IS NOT NULL)::integer, hop.due_at)
      FROM hop, LATERAL (SELECT * FROM hookwright.endpoints WHERE id = hop.endpoint_id OFFSET 0) e WHERE hop.due_at IS NOT NULL LIMIT most))
  );
END $$;
`;

type Row = [number, number, number, string, number, number, number];

export async function listBacklogs(
  ask: Ask,
  ...[{ afterKey, limit, retentionMs }]: Parameters<Queue["listBacklogs"]>
): Promise<Backlog[]> {
  const rows = await ask<Row[]>(`SELECT hookwright.list_backlogs${V}($1, $2)`, [afterKey, limit]);
  return rows.map(([endpointKey, ownerKey, revision, kind, paused, closed, firstDueAt]) =>
    toBacklog({ endpointKey, ownerKey, revision, kind, paused, closed, firstDueAt }, retentionMs),
  );
}
