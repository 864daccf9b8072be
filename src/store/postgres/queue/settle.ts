import { FAILURES_BEFORE_DISABLING } from "../../../domain/attempts/retrying.js";
import { HookwrightError, storable } from "../../../domain/errors.js";
import { blamesEndpoint, type Outcome, type Settlement } from "../../queue.js";
import type { Ask } from "../connections.js";
import { V } from "../versioning.js";
import { ENTER, HOT } from "./endings.js";
import { array, createBlobs, record } from "./parameters.js";

const OWN_RUN = "message_id = r.message AND endpoint_id = r.endpoint AND run = r.run AND node_id = r.node";
const FENCED =
  "message_id = the_message AND endpoint_id = the_endpoint AND run = the_run AND node_id = the_node AND claims = the_claims";

// Successes outside any line, which are nearly all, are settled as a set, and the rest one by one.
export const SETTLE_FUNCTION = `
DROP TYPE IF EXISTS hookwright.success${V}, hookwright.try${V} CASCADE;
CREATE TYPE hookwright.success${V} AS (n integer, message bigint, endpoint bigint, run integer, node bigint, at bigint);
CREATE TYPE hookwright.try${V} AS (
  n integer, id text, message bigint, endpoint bigint, manual smallint, at bigint, ms integer, bytes integer,
  status integer, code text, error text, url text, start integer, length integer
);

CREATE OR REPLACE FUNCTION hookwright.settle${V}(
  endpoint_keys bigint[], successes hookwright.success${V}[], others json, tries hookwright.try${V}[], responses bytea,
  pass_over boolean DEFAULT false)
RETURNS json ${HOT} AS $$
DECLARE
  recorded integer[];
  resent bigint[];
  healthy bigint[];
  locked bigint[];
  passed_owners bigint[];
  passed bigint[] := '{}';
  disabled integer[] := '{}';
  troubled bigint[] := ARRAY(SELECT endpoint FROM json_to_recordset(others) AS o(endpoint bigint));
  r record; settled hookwright.pending;
  postponed integer[] := '{}';
  lined hookwright.pending[] := '{}';
BEGIN
  ${ENTER};
  IF troubled <> '{}' THEN
    passed_owners := hookwright.lock_owners${V}(ARRAY(
      SELECT (SELECT owner_id FROM hookwright.endpoints WHERE id = o.endpoint)
      FROM json_to_recordset(others) AS o(endpoint bigint, kind text) WHERE o.kind = 'failed'), pass_over);
    passed := ARRAY(SELECT id FROM hookwright.endpoints WHERE id = ANY (troubled) AND owner_id + 0 = ANY (passed_owners));
  END IF;
  locked := ARRAY(SELECT id FROM hookwright.endpoints WHERE id = ANY (endpoint_keys) AND (failing_since IS NOT NULL OR id = ANY (troubled)));
  IF locked <> '{}' THEN passed := passed || hookwright.lock_endpoints${V}(locked, pass_over); END IF;
  IF passed <> '{}' THEN postponed := ARRAY(SELECT n FROM unnest(successes) WHERE endpoint = ANY (passed)); END IF;

  -- No joins: with statistics that say the queue is empty, as they usually do, the planner would read all of it.
  WITH held AS MATERIALIZED (
    SELECT s.*, (
      SELECT ctid FROM hookwright.pending WHERE message_id = s.message AND endpoint_id = s.endpoint AND run = s.run AND node_id = s.node
    ) AS place
    FROM unnest(successes) s WHERE s.endpoint <> ALL (passed)
  ), removed AS (
    DELETE FROM hookwright.pending WHERE ctid = ANY (ARRAY(SELECT place FROM held WHERE place IS NOT NULL)) RETURNING ctid AS place
  ), won AS MATERIALIZED (
    SELECT * FROM held WHERE place = ANY (ARRAY(SELECT place FROM removed))
  ), delivered AS (
    INSERT INTO hookwright.deliveries (message_id, endpoint_id, status, finished_at)
    SELECT message, endpoint, 'delivered', max(at) FROM won GROUP BY message, endpoint
    ON CONFLICT (message_id, endpoint_id) DO UPDATE SET status = 'delivered', reason = NULL, finished_at = excluded.finished_at
  )
  SELECT coalesce(array_agg(n), '{}'), coalesce(array_agg(message) FILTER (WHERE run > 0), '{}'), array_agg(endpoint)
  INTO recorded, resent, healthy FROM won;
  IF healthy && locked THEN
    UPDATE hookwright.endpoints SET failing_since = NULL WHERE id = ANY (locked) AND id = ANY (healthy) AND failing_since IS NOT NULL;
  END IF;

  FOR r IN SELECT * FROM json_to_recordset(others) AS o(n integer, message bigint, endpoint bigint, run integer, node bigint,
    at bigint, revision bigint, failing_by bigint, kind text, due_at bigint, reason text, notice text, attempt text, blames boolean)
  LOOP
    IF r.endpoint = ANY (passed) THEN postponed := postponed || r.n; CONTINUE; END IF;
    -- A handler's transaction keeps its lock even when its completion was refused.
    PERFORM FROM hookwright.pending WHERE ${OWN_RUN} FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
      IF EXISTS (SELECT FROM hookwright.pending WHERE ${OWN_RUN}) THEN postponed := postponed || r.n; END IF;
      CONTINUE;
    END IF;
    UPDATE hookwright.pending SET node_id = NULL, due_at = coalesce(r.due_at, due_at), retries = retries + (r.kind = 'retry')::integer,
      crashes = CASE r.kind WHEN 'retry' THEN 0 ELSE crashes END, lone_crashes = CASE r.kind WHEN 'retry' THEN 0 ELSE lone_crashes END
    WHERE ${OWN_RUN} RETURNING * INTO settled;
    recorded := recorded || r.n;
    resent := resent || r.message;
    IF r.notice IS NOT NULL THEN PERFORM hookwright.notify${V}(r.notice, r.endpoint, r.message, r.at, NULL, r.attempt); END IF;
    IF settled.line_key IS NOT NULL AND r.kind <> 'failed' THEN lined := lined || settled; END IF;
    IF r.kind = 'delivered' THEN
      PERFORM hookwright.finish${V}(settled, r.at);
      IF r.run > 0 THEN
        DELETE FROM hookwright.pending WHERE message_id = r.message AND endpoint_id + 0 = r.endpoint AND run > 0 AND retries > 0 AND node_id + 0 IS NULL;
      END IF;
      UPDATE hookwright.endpoints SET failing_since = NULL WHERE id = r.endpoint AND failing_since IS NOT NULL;
      CONTINUE;
    END IF;
    IF r.kind = 'failed' THEN PERFORM hookwright.give_up${V}(r.message, r.endpoint, r.run, r.reason, r.at, r.attempt); END IF;
    CONTINUE WHEN NOT r.blames;
    UPDATE hookwright.endpoints SET failures = CASE WHEN failing_since IS NULL THEN 1 ELSE failures + 1 END, failing_since = coalesce(failing_since, r.at)
    WHERE id = r.endpoint AND revision = r.revision AND (failing_since IS NULL OR failures < ${FAILURES_BEFORE_DISABLING});
    CONTINUE WHEN r.kind = 'retry' OR (r.run > 0 AND r.reason <> 'gone');
    IF hookwright.disable${V}(r.endpoint, r.revision, CASE r.reason WHEN 'gone' THEN 'gone' ELSE 'failing' END,
      CASE WHEN r.reason <> 'gone' THEN r.failing_by END, r.at)
    THEN disabled := disabled || r.n; END IF;
  END LOOP;

  -- Once a resend has succeeded, the schedule has nothing left to do.
  IF resent <> '{}' THEN
    DELETE FROM hookwright.pending p WHERE p.message_id = ANY (resent) AND p.run > 0 AND p.retries > 0 AND p.node_id + 0 IS NULL
      AND (p.message_id, p.endpoint_id + 0) IN (SELECT message, endpoint FROM unnest(successes) s WHERE s.run > 0 AND s.n = ANY (recorded));
    DELETE FROM hookwright.pending p WHERE p.message_id = ANY (resent) AND p.run = 0 AND p.node_id + 0 IS NULL
      AND (SELECT status FROM hookwright.deliveries d WHERE d.message_id = p.message_id AND d.endpoint_id = p.endpoint_id) = 'delivered';
  END IF;
  FOREACH settled IN ARRAY lined LOOP PERFORM hookwright.advance${V}(settled.endpoint_id, settled.line_key); END LOOP;

  INSERT INTO hookwright.attempts (public_id, message_id, endpoint_id, manual, started_at, duration_ms, payload_bytes, status_code,
    error_code, error_message, url, response)
  SELECT id, message, endpoint, manual, at, ms, bytes, status, code, error, url, substring(responses FROM start FOR length)
  FROM unnest(tries) t WHERE t.n = ANY (recorded);
  RETURN json_build_array(recorded, disabled, postponed);
END $$;

-- Once this has answered done or undone, no transaction of the handler can change the row.
CREATE OR REPLACE FUNCTION hookwright.seal${V}(the_message bigint, the_endpoint bigint, the_run integer, the_node bigint, the_claims integer)
RETURNS text ${HOT} AS $$
DECLARE
  is_done smallint;
BEGIN
  SELECT done INTO is_done FROM hookwright.pending WHERE ${FENCED};
  IF NOT FOUND THEN RETURN 'undone'; END IF;
  IF is_done = 1 THEN RETURN 'done'; END IF;
  ${ENTER};
  SELECT done INTO is_done FROM hookwright.pending WHERE ${FENCED} FOR UPDATE SKIP LOCKED;
  IF NOT FOUND THEN RETURN 'locked'; END IF;
  IF is_done = 1 THEN RETURN 'done'; END IF;
  UPDATE hookwright.pending SET claims = claims + 1 WHERE ${FENCED};
  RETURN 'undone';
END $$;
`;

export async function settleAll(ask: Ask, outcomes: Outcome[], passOver: boolean): Promise<(Settlement | Error)[]> {
  const [successes, tries, others]: [string[], string[], object[]] = [[], [], []];
  const responses = createBlobs();
  const failing = new Set<number>();
  for (const [n, outcome] of outcomes.entries()) {
    const { messageKey: message, endpointKey: endpoint, run, node, now: at, revision, next } = outcome;
    const blames = blamesEndpoint(outcome);
    if (blames) failing.add(endpoint);
    // The set is settled first, so a success that must undo an earlier failure cannot be in it.
    if (
      next.kind === "delivered" &&
      !failing.delete(endpoint) &&
      !outcome.inLine &&
      !outcome.touched &&
      !outcome.notice
    )
      successes.push(record(n, message, endpoint, run, node, at));
    else {
      const details = {
        blames,
        notice: outcome.notice,
        attempt: outcome.attempts.at(-1)?.id,
        failing_by: at - outcome.disableAfterMs,
        due_at: next.kind === "retry" ? next.dueAt : null,
        ...next,
      };
      others.push({ n, message, endpoint, run, node, at, revision, ...details });
    }
    for (const { id, url, startedAt, durationMs, payloadBytes, statusCode, response, error } of outcome.attempts) {
      // It may quote a certificate, and PostgreSQL's text cannot hold a NUL.
      const words = error && storable(error.message);
      // biome-ignore format: the lines match those of the type
      tries.push(record(
        n, id, message, endpoint, run > 0 ? 1 : 0, startedAt, durationMs, payloadBytes,
        statusCode, error?.code, words, url, response && responses.add(response), response?.length,
      ));
    }
  }

  const endpointKeys = array(outcomes.map(({ endpointKey }) => endpointKey));
  const values = [endpointKeys, array(successes), JSON.stringify(others), array(tries), responses.join(), passOver];
  const [recorded, disabled, postponed] = await ask<[number[], number[], number[]]>(
    `SELECT hookwright.settle${V}($1, $2, $3, $4, $5, $6)`,
    values,
  );
  const settlements = outcomes.map((): Settlement | Error => "lost_lease");
  for (const n of recorded) settlements[n] = "recorded";
  for (const n of disabled) settlements[n] = "disabled";
  for (const n of postponed) settlements[n] = new HookwrightError("store_unavailable", "The delivery is locked.");
  return settlements;
}
