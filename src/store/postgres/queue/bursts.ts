import { MAX_BURST } from "../../../domain/routing/debounce.js";
import { V } from "../versioning.js";
import { takes } from "./take.js";

// Debounces. SQLite's bursts.ts explains the rules. Whoever calls this holds the endpoint's lock.

// The burst is given as a range and is sorted by, because with an equality the planner may walk the primary key.
const MEMBERS = "hookwright.pending WHERE endpoint_id = r.endpoint_id AND burst >= r.burst AND burst <= r.burst";

export const BURST_FUNCTION = `
CREATE OR REPLACE FUNCTION hookwright.merge_burst${V}(r hookwright.pending, w hookwright.want${V}, now_ms bigint) RETURNS integer
LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
  earliest hookwright.pending; latest hookwright.pending; member hookwright.pending; newest hookwright.pending;
  members hookwright.pending[]; quiet_at bigint; newest_id text; its_version float8; highest float8; others integer;
BEGIN
  SELECT * INTO earliest FROM ${MEMBERS} ORDER BY burst, message_id LIMIT 1;
  SELECT * INTO latest FROM ${MEMBERS} ORDER BY burst DESC, message_id DESC LIMIT 1;
  IF earliest.message_id = latest.message_id THEN RETURN 0; END IF;
  quiet_at := coalesce(latest.parked_since, latest.due_at);
  IF quiet_at > now_ms AND earliest.burst_ends_at > now_ms THEN
    UPDATE hookwright.pending SET due_at = least(earliest.burst_ends_at, CASE r.in_order WHEN 1 THEN quiet_at END), parked_since = NULL
    WHERE message_id = r.message_id AND endpoint_id = r.endpoint_id AND run = 0;
    IF r.line_key IS NOT NULL THEN PERFORM hookwright.advance${V}(r.endpoint_id, r.line_key); END IF;
    RETURN 1;
  END IF;
  members := ARRAY(SELECT pending FROM ${MEMBERS} ORDER BY burst, message_id LIMIT ${MAX_BURST} FOR UPDATE);
  UPDATE hookwright.pending SET burst = NULL WHERE endpoint_id = r.endpoint_id AND run = 0
    AND message_id = ANY (ARRAY(SELECT x.message_id FROM unnest(members) x WHERE NOT ${takes("x.topic")}));
  GET DIAGNOSTICS others = ROW_COUNT;
  IF others > 0 THEN RETURN others; END IF;
  FOREACH member IN ARRAY members LOOP
    SELECT version INTO its_version FROM hookwright.messages WHERE id = member.message_id;
    CONTINUE WHEN its_version < highest;
    newest := member; highest := coalesce(its_version, highest);
  END LOOP;
  UPDATE hookwright.pending SET due_at = coalesce(r.parked_since, r.due_at), parked_since = NULL, burst = NULL
  WHERE message_id = newest.message_id AND endpoint_id = r.endpoint_id AND run = 0;
  SELECT public_id INTO newest_id FROM hookwright.messages WHERE id = newest.message_id;
  FOREACH member IN ARRAY members LOOP
    CONTINUE WHEN member.message_id = newest.message_id;
    PERFORM hookwright.give_up${V}(member.message_id, r.endpoint_id, 0, 'superseded', now_ms);
    UPDATE hookwright.deliveries SET superseded_by = newest_id WHERE message_id = member.message_id AND endpoint_id = r.endpoint_id;
  END LOOP;
  RETURN cardinality(members);
END $$;
`;
