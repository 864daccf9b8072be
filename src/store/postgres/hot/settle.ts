import type { Outcome, Settlement } from "../../queue.js";
import type { Ask } from "../connections.js";
import { createBlobs } from "./blobs.js";
import { DURABLE, HOT } from "./endings.js";

// Successes, which are nearly all, are settled as a set, and the rest one by one.
export const SETTLE_FUNCTION = `
CREATE OR REPLACE FUNCTION hookwright.settle(endpoint_keys bigint[], successes json, others json, tries json, responses bytea)
RETURNS json ${HOT} AS $$
DECLARE
  recorded integer[];
  resent bigint[];
  disabled integer[] := '{}';
  troubled bigint[] := ARRAY(SELECT endpoint FROM json_to_recordset(others) AS o(endpoint bigint));
  r record;
BEGIN
  PERFORM ${DURABLE};
  PERFORM FROM hookwright.owners WHERE id = ANY (ARRAY(
    SELECT (SELECT owner_id FROM hookwright.endpoints WHERE id = o.endpoint)
    FROM json_to_recordset(others) AS o(endpoint bigint, kind text) WHERE o.kind = 'failed')) ORDER BY id FOR NO KEY UPDATE;
  PERFORM FROM hookwright.endpoints WHERE id = ANY (endpoint_keys) AND (failing_since IS NOT NULL OR id = ANY (troubled))
  ORDER BY id FOR NO KEY UPDATE;

  WITH won AS (
    DELETE FROM hookwright.pending p
    USING json_to_recordset(successes) AS s(n integer, message bigint, endpoint bigint, run integer, node bigint, at bigint)
    -- The sum keeps the planner off the index of leases, which is full of dead rows.
    WHERE p.message_id = s.message AND p.endpoint_id = s.endpoint AND p.run = s.run AND p.node_id + 0 = s.node
    RETURNING s.*
  ), delivered AS (
    UPDATE hookwright.deliveries d SET status = 'delivered', reason = NULL, finished_at = won.at
    FROM won WHERE d.message_id = won.message AND d.endpoint_id = won.endpoint
  ), healthy AS (
    UPDATE hookwright.endpoints SET failing_since = NULL WHERE id = ANY (ARRAY(SELECT endpoint FROM won)) AND failing_since IS NOT NULL
  )
  SELECT coalesce(array_agg(n), '{}'), coalesce(array_agg(message) FILTER (WHERE run > 0), '{}') INTO recorded, resent FROM won;

  FOR r IN SELECT * FROM json_to_recordset(others) AS o(n integer, message bigint, endpoint bigint, run integer, node bigint,
    at bigint, revision bigint, failing_by bigint, kind text, due_at bigint, reason text)
  LOOP
    UPDATE hookwright.pending SET node_id = NULL, due_at = coalesce(r.due_at, due_at), retries = retries + (r.kind = 'retry')::integer
    WHERE message_id = r.message AND endpoint_id = r.endpoint AND run = r.run AND node_id + 0 = r.node;
    CONTINUE WHEN NOT FOUND;
    recorded := recorded || r.n;
    resent := resent || r.message;
    IF r.kind = 'failed' THEN PERFORM hookwright.give_up(r.message, r.endpoint, r.run, r.reason, r.at); END IF;
    -- Our own shutdown is not the endpoint's fault.
    CONTINUE WHEN r.kind = 'released' OR r.reason = 'interrupted';
    UPDATE hookwright.endpoints SET failing_since = r.at WHERE id = r.endpoint AND revision = r.revision AND failing_since IS NULL;
    CONTINUE WHEN r.kind = 'retry' OR (r.run > 0 AND r.reason <> 'gone');
    IF hookwright.disable(r.endpoint, r.revision, CASE r.reason WHEN 'gone' THEN 'gone' ELSE 'failing' END,
      CASE WHEN r.reason <> 'gone' THEN r.failing_by END, r.at)
    THEN disabled := disabled || r.n; END IF;
  END LOOP;

  -- Once a resend has succeeded, the schedule has nothing left to do.
  IF resent <> '{}' THEN
    DELETE FROM hookwright.pending p WHERE p.message_id = ANY (resent) AND p.run = 0 AND p.node_id + 0 IS NULL
      AND (SELECT status FROM hookwright.deliveries d WHERE d.message_id = p.message_id AND d.endpoint_id = p.endpoint_id) = 'delivered';
  END IF;

  INSERT INTO hookwright.attempts (public_id, message_id, endpoint_id, manual, started_at, duration_ms, payload_bytes, status_code,
    error_code, error_message, url, response)
  SELECT id, message, endpoint, manual, at, ms, bytes, status, code, error, url, substring(responses FROM start FOR length)
  FROM json_to_recordset(tries) AS t(n integer, id text, message bigint, endpoint bigint, manual smallint, at bigint, ms integer,
    bytes integer, status integer, code text, error text, url text, start integer, length integer)
  WHERE t.n = ANY (recorded);
  RETURN json_build_array(recorded, disabled);
END $$;
`;

export async function settleAll(ask: Ask, outcomes: Outcome[]): Promise<Settlement[]> {
  const [successes, others, tries]: [object[], object[], object[]] = [[], [], []];
  const responses = createBlobs();
  outcomes.forEach(
    (
      { messageKey: message, endpointKey: endpoint, run, node, now: at, revision, disableAfterMs, attempts, next },
      n,
    ) => {
      if (next.kind === "delivered") successes.push({ n, message, endpoint, run, node, at });
      else {
        const due_at = next.kind === "retry" ? next.dueAt : null;
        const reason = next.kind === "failed" ? next.reason : null;
        others.push({
          n,
          message,
          endpoint,
          run,
          node,
          at,
          revision,
          failing_by: at - disableAfterMs,
          kind: next.kind,
          due_at,
          reason,
        });
      }
      for (const { id, url, startedAt, durationMs, payloadBytes, statusCode, response, error } of attempts) {
        tries.push({
          n,
          id,
          message,
          endpoint,
          manual: run > 0 ? 1 : 0,
          at: startedAt,
          ms: durationMs,
          bytes: payloadBytes,
          status: statusCode,
          code: error?.code,
          // It may quote a certificate, and PostgreSQL's text holds neither of these.
          error: error?.message.toWellFormed().replaceAll("\0", "\ufffd"),
          url,
          start: response ? responses.add(response) : undefined,
          length: response?.length,
        });
      }
    },
  );

  const endpointKeys = `{${outcomes.map(({ endpointKey }) => endpointKey).join()}}`;
  const values = [
    endpointKeys,
    JSON.stringify(successes),
    JSON.stringify(others),
    JSON.stringify(tries),
    responses.join(),
  ];
  const [recorded, disabled] = await ask<[number[], number[]]>("SELECT hookwright.settle($1, $2, $3, $4, $5)", values);
  const settlements = outcomes.map((): Settlement => "lost_lease");
  for (const n of recorded) settlements[n] = "recorded";
  for (const n of disabled) settlements[n] = "disabled";
  return settlements;
}
