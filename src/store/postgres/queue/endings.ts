import { CANCELLING, FAILURES_BEFORE_DISABLING } from "../../../domain/attempts/retrying.js";
import { CHECK_FORMAT, V } from "../versioning.js";

// The hot operations are functions in the database. Each is then one statement: it costs one round trip, keeps its
// plans behind any pooler, and cannot be left holding locks by a node that freezes between two statements.
// They all lock in one order: owners, endpoints, pending rows, deliveries.

/**
 * A plan is kept for as long as its connection, and may be made while the tables are still empty, so every plan but a
 * lookup by index is ruled out.
 */
export const HOT = `LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET jit = off SET lock_timeout = '5s'
  SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET enable_material = off`;

/** Leaves a stricter setting, such as remote_apply, as it is. */
export const DURABLE = `set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') IN ('off', 'local')`;

/** Begins each function that writes. */
export const ENTER = `PERFORM ${CHECK_FORMAT}; PERFORM ${DURABLE}`;

export const listOf = (words: readonly string[]): string => `(${words.map((word) => `'${word}'`).join()})`;

export const ENDING_FUNCTIONS = `
CREATE OR REPLACE FUNCTION hookwright.notify${V}(the_kind text, the_endpoint bigint, the_message bigint, now_ms bigint, the_detail text,
  the_attempt text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM hookwright.wanted_notices WHERE kind = the_kind) THEN RETURN; END IF;
  INSERT INTO hookwright.notices (kind, endpoint_id, message_id, created_at, detail, attempt_id)
  SELECT the_kind, id, the_message, now_ms, the_detail, the_attempt FROM hookwright.endpoints WHERE id = the_endpoint AND owner_kind <> 'ops';
END $$;

-- Removes a run. Its delivery ends with it, unless that has succeeded or has another run to come.
CREATE OR REPLACE FUNCTION hookwright.give_up${V}(the_message bigint, the_endpoint bigint, the_run integer, why text, now_ms bigint,
  the_attempt text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  p hookwright.pending; failed boolean; first boolean;
  cancelled boolean := why IN ${listOf(CANCELLING)};
BEGIN
  -- What was taken back from a dead node is sent again before it can expire.
  IF why = 'expired' THEN
    UPDATE hookwright.pending SET due_at = now_ms, parked_since = NULL
    WHERE message_id = the_message AND endpoint_id = the_endpoint AND run = the_run AND crashes > 0;
    IF FOUND THEN RETURN; END IF;
  END IF;
  DELETE FROM hookwright.pending WHERE message_id = the_message AND endpoint_id = the_endpoint AND run = the_run RETURNING * INTO p;
  -- Two runs that end at once must not each leave the delivery to the other.
  PERFORM FROM hookwright.deliveries WHERE message_id = the_message AND endpoint_id = the_endpoint FOR NO KEY UPDATE;
  UPDATE hookwright.deliveries
  SET status = CASE WHEN cancelled THEN 'cancelled' ELSE 'failed' END, reason = why, finished_at = now_ms
  WHERE message_id = the_message AND endpoint_id = the_endpoint AND status = 'pending'
    AND NOT EXISTS (SELECT FROM hookwright.pending WHERE message_id = the_message AND endpoint_id = the_endpoint);
  failed := FOUND AND NOT cancelled;
  IF failed THEN PERFORM hookwright.notify${V}(CASE WHEN the_run > 0 AND p.task_id IS NULL THEN 'resend_failed' ELSE 'failed' END, the_endpoint, the_message, now_ms, why, the_attempt); END IF;
  IF failed THEN
    INSERT INTO hookwright.uncounted (owner_kind, owner_id, endpoint_id, reason, created_at)
    SELECT owner_kind, owner_id, id, why, now_ms FROM hookwright.endpoints WHERE id = the_endpoint;
  END IF;
  IF p.line_key IS NULL THEN RETURN; END IF;
  IF failed AND p.in_order = 1 THEN
    first := NOT EXISTS (SELECT FROM hookwright.blocks WHERE endpoint_id = the_endpoint AND line_key = p.line_key);
    INSERT INTO hookwright.blocks (endpoint_id, line_key, line_rank, message_id, created_at)
    SELECT id, p.line_key, p.line_rank, the_message, now_ms FROM hookwright.endpoints
    WHERE id = the_endpoint AND carries_on = 0 AND deleted_at IS NULL
    ON CONFLICT DO NOTHING;
    IF FOUND AND first THEN PERFORM hookwright.notify${V}('blocked', the_endpoint, the_message, now_ms, p.line_key); END IF;
  END IF;
  IF cancelled THEN DELETE FROM hookwright.blocks WHERE message_id = the_message AND endpoint_id = the_endpoint; END IF;
  PERFORM hookwright.advance${V}(the_endpoint, p.line_key);
END $$;

-- Removes a run that has succeeded. Its line is left for the caller to advance.
CREATE OR REPLACE FUNCTION hookwright.finish${V}(p hookwright.pending, now_ms bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM hookwright.pending WHERE message_id = p.message_id AND endpoint_id = p.endpoint_id AND run = p.run;
  UPDATE hookwright.deliveries SET status = 'delivered', reason = NULL, finished_at = now_ms WHERE message_id = p.message_id AND endpoint_id = p.endpoint_id;
  IF p.line_key IS NOT NULL THEN PERFORM hookwright.note_delivered${V}(p.endpoint_id, p.message_id, now_ms); END IF;
END $$;

-- Leaves alone a source's endpoint, and one that has changed or, given failing_by, has not been failing since then.
CREATE OR REPLACE FUNCTION hookwright.disable${V}(the_endpoint bigint, the_revision bigint, why text, failing_by bigint, now_ms bigint)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  the_owner bigint;
BEGIN
  UPDATE hookwright.endpoints SET disabled_reason = why, updated_at = now_ms, revision = revision + 1
  WHERE id = the_endpoint AND revision = the_revision AND disabled_reason IS NULL AND owner_kind = 'app'
    AND (failing_by IS NULL OR failing_since <= failing_by AND failures >= ${FAILURES_BEFORE_DISABLING})
  RETURNING owner_id INTO the_owner;
  IF NOT FOUND THEN RETURN false; END IF;
  UPDATE hookwright.owners SET version = version + 1 WHERE id = the_owner;
  PERFORM hookwright.notify${V}('disabled', the_endpoint, NULL, now_ms, why);
  RETURN true;
END $$;
`;
