import { LONGEST_LEASE_MS, type Migration, STILL_DELIVERING } from "../../formats.js";

// No table is rewritten and only the outbox is read, so the time taken does not depend on how many messages are stored.
const sql = `
  -- Release 0.1.0 names no format when it joins. So this fails while one of its nodes lives, and none can join later.
  DELETE FROM hookwright_nodes WHERE expires_at - unixepoch() * 1000 NOT BETWEEN 1000 AND ${LONGEST_LEASE_MS};
  ALTER TABLE hookwright_nodes ADD COLUMN format INTEGER CONSTRAINT "${STILL_DELIVERING}" CHECK (format IS NOT NULL);

  -- Failed attempts since failing_since, counted only as far as disabling needs.
  ALTER TABLE hookwright_endpoints ADD COLUMN failures INTEGER NOT NULL DEFAULT 0;

  -- The JSON array of a traceparent and a tracestate. Rows of format 1 have theirs in headers, and are not rewritten.
  ALTER TABLE hookwright_messages ADD COLUMN trace TEXT;

  -- Processes that died holding the run since an attempt of it last ended, and how many of the latest held nothing else.
  ALTER TABLE hookwright_pending ADD COLUMN crashes INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE hookwright_pending ADD COLUMN lone_crashes INTEGER NOT NULL DEFAULT 0;

  -- A publish with an ordering key asks whether its application has rows to relay first.
  CREATE INDEX hookwright_outbox_by_app ON hookwright_outbox (substr(cast(app AS text), 1, 300), id) WHERE refused_at IS NULL;

  -- What a built-in job keeps from one finished run to the next, as JSON.
  ALTER TABLE hookwright_reconcilers ADD COLUMN memo TEXT;
`;

export const FORMAT_2: Migration = { sql, compatible: false };
