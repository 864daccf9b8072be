import { FAILURES_BEFORE_DISABLING } from "../../../domain/attempts/retrying.js";
import { HookwrightError, storable } from "../../../domain/errors.js";
import { blamesEndpoint, type Outcome, type Settlement } from "../../queue.js";
import { V } from "../versioning.js";
import { BY_INDEX, ENTER } from "./endings.js";
import { array, type Call, createBlobs, record } from "./parameters.js";

// Records a batch of outcomes in one statement, with the same effect as SQLite's settle.ts has on them one after another.
//
// Nearly all outcomes are plain successes, which are settled first, as a set. The others are then settled one by one, in
// order. A plain success that came after one of those, for the same endpoint, is among its `followers`. It marks the
// endpoint healthy only after that outcome, so the order of successes and failures still decides the endpoint's health.

const OWN_RUN = "message_id = r.message AND endpoint_id = r.endpoint AND run = r.run AND node_id = r.node";
const MARK_HEALTHY = "UPDATE hookwright.endpoints SET failing_since = NULL WHERE failing_since IS NOT NULL AND";
const FENCED =
  "message_id = the_message AND endpoint_id = the_endpoint AND run = the_run AND node_id = the_node AND claims = the_claims";

export const SETTLE_FUNCTION = `
DROP TYPE IF EXISTS hookwright.success${V}, hookwright.outcome${V}, hookwright.attempt${V} CASCADE;
CREATE TYPE hookwright.success${V} AS (n integer, message bigint, endpoint bigint, run integer, node bigint, at bigint);
CREATE TYPE hookwright.outcome${V} AS (
  n integer, message bigint, endpoint bigint, run integer, node bigint, at bigint, revision bigint, failing_by bigint,
  kind text, due_at bigint, reason text, notice text, attempt text, blames boolean, followers integer[]
);
CREATE TYPE hookwright.attempt${V} AS (
  n integer, id text, message bigint, endpoint bigint, manual smallint, at bigint, ms integer, bytes integer,
  status integer, code text, error text, url text, start integer, length integer, transformed smallint, downgraded_to text
);

-- Records one outcome but for its attempts, and gives its settlement, or 'postponed' if its run is locked.
CREATE OR REPLACE FUNCTION hookwright.settle_one${V}(r hookwright.outcome${V}) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  settled hookwright.pending;
BEGIN
  -- A handler's transaction keeps its lock on the run even when its completion was refused.
  SELECT * INTO settled FROM hookwright.pending WHERE ${OWN_RUN} FOR UPDATE SKIP LOCKED;
  IF NOT FOUND THEN
    RETURN CASE WHEN EXISTS (SELECT FROM hookwright.pending WHERE ${OWN_RUN}) THEN 'postponed' ELSE 'lost_lease' END;
  END IF;
  IF r.kind <> 'delivered' THEN
    UPDATE hookwright.pending SET node_id = NULL, due_at = coalesce(r.due_at, due_at), retries = retries + (r.kind = 'retry')::integer,
      delays = delays + (r.kind = 'delayed')::integer, delayed_since = coalesce(delayed_since, CASE r.kind WHEN 'delayed' THEN r.at END),
      crashes = CASE WHEN r.due_at IS NULL THEN crashes ELSE 0 END, lone_crashes = CASE WHEN r.due_at IS NULL THEN lone_crashes ELSE 0 END
    WHERE ${OWN_RUN};
  END IF;
  IF r.notice IS NOT NULL THEN PERFORM hookwright.notify${V}(r.notice, r.endpoint, r.message, r.at, NULL, r.attempt); END IF;

  IF r.kind = 'failed' THEN
    PERFORM hookwright.give_up${V}(r.message, r.endpoint, r.run, r.reason, r.at, r.attempt);
  ELSE
    IF r.kind = 'delivered' THEN
      PERFORM hookwright.finish${V}(settled, r.at);
      ${MARK_HEALTHY} id = r.endpoint;
    END IF;
    -- The scheduled run is dropped once a resend has succeeded, whichever of the two is settled first. A resend's success
    -- also drops replays that await a retry.
    IF r.run > 0 OR r.kind <> 'delivered' THEN
      DELETE FROM hookwright.pending WHERE message_id = r.message AND endpoint_id + 0 = r.endpoint AND node_id + 0 IS NULL
        AND (run = 0 OR r.kind = 'delivered' AND retries > 0)
        AND (SELECT status FROM hookwright.deliveries WHERE message_id = r.message AND endpoint_id = r.endpoint) = 'delivered';
    END IF;
    IF settled.line_key IS NOT NULL THEN PERFORM hookwright.advance${V}(r.endpoint, settled.line_key); END IF;
  END IF;
  IF NOT r.blames THEN RETURN 'recorded'; END IF;

  -- Failures are counted only as far as disabling needs, which spares the row a new version for each later one.
  UPDATE hookwright.endpoints SET failures = CASE WHEN failing_since IS NULL THEN 1 ELSE failures + 1 END, failing_since = coalesce(failing_since, r.at)
  WHERE id = r.endpoint AND revision = r.revision AND (failing_since IS NULL OR failures < ${FAILURES_BEFORE_DISABLING});
  -- A failed resend or replay counts against the endpoint, but disables it only by saying that it is gone.
  IF r.kind = 'retry' OR (r.run > 0 AND r.reason <> 'gone') THEN RETURN 'recorded'; END IF;
  RETURN CASE WHEN hookwright.disable${V}(r.endpoint, r.revision, CASE r.reason WHEN 'gone' THEN 'gone' ELSE 'failing' END,
    CASE WHEN r.reason <> 'gone' THEN r.failing_by END, r.at) THEN 'disabled' ELSE 'recorded' END;
END $$;

-- Gives three lists of outcomes' numbers: those recorded, those that disabled their endpoints, and those to be tried again.
CREATE OR REPLACE FUNCTION hookwright.settle${V}(
  endpoint_keys bigint[], successes hookwright.success${V}[], others json, attempts hookwright.attempt${V}[], responses bytea,
  pass_over boolean DEFAULT false)
RETURNS json ${BY_INDEX} AS $$
DECLARE
  recorded integer[];
  resent bigint[];
  healthy bigint[];
  held_count integer;
  locked bigint[];
  passed_owners bigint[];
  passed bigint[] := '{}';
  disabled integer[] := '{}';
  outcomes hookwright.outcome${V}[] := ARRAY(SELECT o FROM json_populate_recordset(NULL::hookwright.outcome${V}, others) o);
  troubled bigint[] := '{}';
  all_followers integer[] := '{}';
  r hookwright.outcome${V}; settlement text;
  postponed integer[] := '{}';
BEGIN
  ${ENTER};
  IF cardinality(outcomes) > 0 THEN
    troubled := ARRAY(SELECT endpoint FROM unnest(outcomes));
    all_followers := ARRAY(SELECT unnest(followers) FROM unnest(outcomes));
    -- A failure may disable its endpoint, which writes to the owner.
    passed_owners := hookwright.lock_owners${V}(ARRAY(
      SELECT (SELECT owner_id FROM hookwright.endpoints WHERE id = o.endpoint)
      FROM unnest(outcomes) o WHERE o.kind = 'failed'), pass_over);
    passed := ARRAY(SELECT id FROM hookwright.endpoints WHERE id = ANY (troubled) AND owner_id + 0 = ANY (passed_owners));
  END IF;
  -- An endpoint that is healthy and has only plain successes is not written to, so it needs no lock.
  locked := ARRAY(SELECT id FROM hookwright.endpoints WHERE id = ANY (endpoint_keys) AND (failing_since IS NOT NULL OR id = ANY (troubled)));
  IF locked <> '{}' THEN passed := passed || hookwright.lock_endpoints${V}(locked, pass_over); END IF;
  IF passed <> '{}' THEN postponed := ARRAY(SELECT n FROM unnest(successes) WHERE endpoint = ANY (passed)); END IF;

  -- Rows are found one by one and deleted by address. For a join, a planner that thinks the queue empty would read all of it.
  WITH held AS MATERIALIZED (
    SELECT s.*, (
      SELECT ctid FROM hookwright.pending WHERE message_id = s.message AND endpoint_id = s.endpoint AND run = s.run AND node_id = s.node
    ) AS address
    FROM unnest(successes) s WHERE s.endpoint <> ALL (passed)
  ), removed AS (
    DELETE FROM hookwright.pending WHERE ctid = ANY (ARRAY(SELECT address FROM held WHERE address IS NOT NULL)) RETURNING ctid AS address
  ), won AS MATERIALIZED (
    SELECT * FROM held WHERE address = ANY (ARRAY(SELECT address FROM removed))
  ), delivered AS (
    INSERT INTO hookwright.deliveries (message_id, endpoint_id, status, finished_at)
    SELECT message, endpoint, 'delivered', max(at) FROM won GROUP BY message, endpoint
    ON CONFLICT (message_id, endpoint_id) DO UPDATE SET status = 'delivered', reason = NULL, finished_at = excluded.finished_at
  )
  SELECT coalesce(array_agg(n), '{}'), array_agg(message) FILTER (WHERE run > 0), array_agg(endpoint) FILTER (WHERE n <> ALL (all_followers)),
    (SELECT count(address) FROM held)
  INTO recorded, resent, healthy, held_count FROM won;
  -- A row that another transaction has just rewritten has a new address, and may still be this node's. So it is tried again.
  IF cardinality(recorded) < held_count THEN
    postponed := postponed || ARRAY(SELECT n FROM unnest(successes) WHERE n <> ALL (recorded || postponed));
  END IF;
  IF healthy && locked THEN ${MARK_HEALTHY} id = ANY (locked) AND id = ANY (healthy); END IF;
  -- A resend's success drops the scheduled run, and replays that await a retry.
  IF resent IS NOT NULL THEN
    DELETE FROM hookwright.pending p WHERE p.message_id = ANY (resent) AND (p.run = 0 OR p.retries > 0) AND p.node_id + 0 IS NULL
      AND (p.message_id, p.endpoint_id + 0) IN (SELECT message, endpoint FROM unnest(successes) s WHERE s.run > 0 AND s.n = ANY (recorded));
  END IF;

  FOREACH r IN ARRAY outcomes LOOP
    settlement := CASE WHEN r.endpoint = ANY (passed) THEN 'postponed' ELSE hookwright.settle_one${V}(r) END;
    IF settlement = 'postponed' THEN postponed := postponed || r.n; END IF;
    IF settlement = 'disabled' THEN disabled := disabled || r.n; END IF;
    IF settlement IN ('recorded', 'disabled') THEN recorded := recorded || r.n; END IF;
    IF r.followers && recorded THEN ${MARK_HEALTHY} id = r.endpoint; END IF;
  END LOOP;

  INSERT INTO hookwright.attempts (public_id, message_id, endpoint_id, manual, started_at, duration_ms, payload_bytes, status_code,
    error_code, error_message, url, response, transformed, downgraded_to)
  SELECT id, message, endpoint, manual, at, ms, bytes, status, code, error, url, substring(responses FROM start FOR length),
    transformed, downgraded_to
  FROM unnest(attempts) t WHERE t.n = ANY (recorded);
  RETURN json_build_array(recorded, disabled, postponed);
END $$;

-- This is closeHandlerRun. Once it has answered done or undone, no transaction of the handler can change the row.
CREATE OR REPLACE FUNCTION hookwright.close_handler_run${V}(the_message bigint, the_endpoint bigint, the_run integer, the_node bigint, the_claims integer)
RETURNS text ${BY_INDEX} AS $$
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

export function settleCall(outcomes: Outcome[], passOver: boolean): Call {
  const [successes, attempts, others]: [string[], string[], object[]] = [[], [], []];
  const responses = createBlobs();
  /** By endpoint, the followers of its latest outcome that is settled by itself. */
  const followersOf = new Map<number, number[]>();
  for (const [n, outcome] of outcomes.entries()) {
    const { messageKey: message, endpointKey: endpoint, run, node, now: at, revision, next } = outcome;
    const followers = followersOf.get(endpoint);
    const plain = next.kind === "delivered" && !outcome.inLine && !outcome.touched && !outcome.notice;
    // A resend's success drops other runs of its delivery, so it must not overtake their outcomes.
    if (plain && (run === 0 || !followers)) {
      successes.push(record(n, message, endpoint, run, node, at));
      followers?.push(n);
    } else {
      const details = {
        blames: blamesEndpoint(outcome),
        followers: [],
        notice: outcome.notice,
        attempt: outcome.attempts.at(-1)?.id,
        failing_by: at - outcome.disableAfterMs,
        due_at: "dueAt" in next ? next.dueAt : null,
        ...next,
      };
      followersOf.set(endpoint, details.followers);
      others.push({ n, message, endpoint, run, node, at, revision, ...details });
    }
    for (const attempt of outcome.attempts) {
      const { id, url, startedAt, durationMs, payloadBytes, statusCode, response, error, transformed } = attempt;
      // An error may quote a certificate, and PostgreSQL's text cannot hold a NUL.
      const errorMessage = error && storable(error.message);
      // biome-ignore format: the lines match those of the type
      attempts.push(record(
        n, id, message, endpoint, run > 0 ? 1 : 0, startedAt, durationMs, payloadBytes,
        statusCode, error?.code, errorMessage, url, response && responses.add(response), response?.length,
        transformed === undefined ? null : Number(transformed), attempt.downgradedTo,
      ));
    }
  }

  const endpointKeys = array(outcomes.map(({ endpointKey }) => endpointKey));
  const values = [endpointKeys, array(successes), JSON.stringify(others), array(attempts), responses.join(), passOver];
  return { name: `settle${V}`, values };
}

export type SettleAnswer = [recorded: number[], disabled: number[], postponed: number[]];

export function readSettlements(
  outcomes: Outcome[],
  [recorded, disabled, postponed]: SettleAnswer,
): (Settlement | Error)[] {
  const settlements = outcomes.map((): Settlement | Error => "lost_lease");
  for (const n of recorded) settlements[n] = "recorded";
  for (const n of disabled) settlements[n] = "disabled";
  for (const n of postponed) settlements[n] = new HookwrightError("store_unavailable", "The delivery is locked.");
  return settlements;
}
