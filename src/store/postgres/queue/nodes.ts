import { DELIVERED_STATUS, LEASE_LOST } from "../../../domain/attempts/attempt.js";
import { FAIL_AFTER_LONE_CRASHES } from "../../../domain/attempts/suspects.js";
import { LEASE_MS } from "../../../domain/attempts/waiting.js";
import { createIds } from "../../../domain/ids.js";
import { wrongKey } from "../../../domain/vault.js";
import { FORMAT } from "../../formats.js";
import type { Nodes } from "../../queue.js";
import type { Ask } from "../connections.js";
import { CHECK_FORMAT, V } from "../versioning.js";
import { BY_INDEX, DURABLE, ENTER } from "./endings.js";

// Keeps the nodes' leases, and decides what becomes of the runs that a dead node held. Each gets an attempt in the log.
// One that its handler had completed is delivered. One fails as `interrupted` if its endpoint is `at-most-once`, or if it
// seems to be what crashes processes (domain/attempts/suspects.ts). Any other waits to be claimed again. A run that a
// handler's open transaction has locked is skipped until that ends.

/** Reclaiming is given one attempt id without its last digits, and numbers its attempts in those. */
const SUFFIX_DIGITS = 4;

export const NODE_FUNCTIONS = `
-- The commit is durable, because an id that a crash of the server took back would be given to a second node.
CREATE OR REPLACE FUNCTION hookwright.join_node${V}(expiry bigint, fingerprint text) RETURNS bigint LANGUAGE sql AS $$
  SELECT ${CHECK_FORMAT};
  SELECT ${DURABLE};
  INSERT INTO hookwright.nodes (expires_at, format)
  SELECT expiry, ${FORMAT} FROM (SELECT FROM hookwright.meta WHERE name = 'key_check' AND value = fingerprint FOR SHARE) k RETURNING id;
$$;

-- Dead nodes' runs are sought in the gaps between living nodes' ids, so that the many runs of the living are never read.
CREATE OR REPLACE FUNCTION hookwright.reclaim${V}(self bigint, now_ms bigint, most integer, id_prefix text, code text, message text)
RETURNS integer ${BY_INDEX} AS $$
DECLARE
  gap record; r hookwright.pending; e hookwright.endpoints;
  count integer := 0; nodes_with_one_run bigint[]; times_alone integer; fails boolean; attempt_id text;
BEGIN
  ${ENTER};
  -- No node could renew while the server was down, so none is removed until the server has been up for a whole lease.
  IF now_ms - extract(epoch FROM pg_postmaster_start_time()) * 1000 NOT BETWEEN 0 AND ${LEASE_MS} THEN
    DELETE FROM hookwright.nodes
    WHERE id = ANY (ARRAY(SELECT id FROM hookwright.nodes WHERE expires_at < now_ms AND id <> self FOR UPDATE SKIP LOCKED));
  END IF;
  FOR gap IN
    SELECT id AS low, lead(id, 1, ${Number.MAX_SAFE_INTEGER}::bigint) OVER (ORDER BY id) AS high FROM (SELECT id FROM hookwright.nodes UNION ALL SELECT 0) n
  LOOP
    nodes_with_one_run := ARRAY(SELECT node_id FROM hookwright.pending WHERE node_id > 0 AND node_id > gap.low AND node_id < gap.high
      GROUP BY node_id HAVING count(*) = 1);
    FOR r IN SELECT * FROM hookwright.pending WHERE node_id > 0 AND node_id > gap.low AND node_id < gap.high
      -- A node may have joined since the gaps were read.
      AND (SELECT n.id FROM hookwright.nodes n WHERE n.id = node_id) IS NULL
      ORDER BY node_id, endpoint_id, message_id, run LIMIT most - count FOR UPDATE SKIP LOCKED
    LOOP
      count := count + 1;
      attempt_id := id_prefix || lpad(count::text, ${SUFFIX_DIGITS}, '0');
      SELECT * INTO e FROM hookwright.endpoints WHERE id = r.endpoint_id;
      INSERT INTO hookwright.attempts (public_id, message_id, endpoint_id, manual, started_at, duration_ms, payload_bytes, status_code,
        error_code, error_message, url)
      VALUES (attempt_id, r.message_id, r.endpoint_id, (r.run > 0)::integer, now_ms, 0, 0,
        r.done * ${DELIVERED_STATUS}, CASE r.done WHEN 0 THEN code END, CASE r.done WHEN 0 THEN message END, e.url);
      times_alone := CASE WHEN r.node_id = ANY (nodes_with_one_run) THEN r.lone_crashes + 1 ELSE 0 END;
      fails := e.guarantee = 'at-most-once' OR times_alone >= ${FAIL_AFTER_LONE_CRASHES};
      -- This rare lock is taken after a pending row's, against the usual order. If it deadlocks, the statement is run again.
      IF r.line_key IS NOT NULL AND (r.done = 1 OR fails) THEN
        PERFORM FROM hookwright.endpoints WHERE id = e.id FOR NO KEY UPDATE;
      END IF;
      IF r.done = 1 THEN
        -- The run's handler committed its transaction before the process died.
        PERFORM hookwright.finish${V}(r, now_ms);
        PERFORM hookwright.advance${V}(r.endpoint_id, r.line_key);
      ELSIF fails THEN
        PERFORM hookwright.give_up${V}(r.message_id, r.endpoint_id, r.run, 'interrupted', now_ms, attempt_id);
      ELSE
        UPDATE hookwright.pending SET node_id = NULL, interruptions = interruptions + 1, crashes = crashes + 1, lone_crashes = times_alone
        WHERE message_id = r.message_id AND endpoint_id = r.endpoint_id AND run = r.run;
      END IF;
    END LOOP;
  END LOOP;
  RETURN count;
END $$;
`;

export function nodesOn(ask: Ask, wakeOthers: () => void): Nodes {
  const newId = createIds();
  return {
    async join(expiresAt, keyFingerprint) {
      const node = await ask<number | null>(`SELECT hookwright.join_node${V}($1, $2)`, [expiresAt, keyFingerprint]);
      if (node === null) throw wrongKey();
      return node;
    },

    renew: async (node, expiresAt) =>
      !!(await ask(`UPDATE hookwright.nodes SET expires_at = $1 WHERE id = $2 AND ${CHECK_FORMAT} RETURNING id`, [
        expiresAt,
        node,
      ])),

    async leave(node) {
      await ask("DELETE FROM hookwright.nodes WHERE id = $1", [node]);
      wakeOthers();
    },

    async reclaim({ self, now, limit }) {
      const values = [
        self,
        now,
        limit,
        newId("atmpt", now).slice(0, -SUFFIX_DIGITS),
        LEASE_LOST.code,
        LEASE_LOST.message,
      ];
      const count = await ask<number>(`SELECT hookwright.reclaim${V}($1, $2, $3, $4, $5, $6)`, values);
      if (count > 0) wakeOthers();
      return count;
    },
  };
}
