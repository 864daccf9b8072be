import { LONGEST_LEASE_MS, type Migration, STILL_DELIVERING } from "../../formats.js";

// These are the changes that SQLite's migration makes, and it gives the reasons for them.
const sql = `
LOCK TABLE hookwright.nodes;
DELETE FROM hookwright.nodes WHERE expires_at - extract(epoch FROM clock_timestamp()) * 1000 NOT BETWEEN 0 AND ${LONGEST_LEASE_MS};
DO $$ BEGIN
  IF EXISTS (SELECT FROM hookwright.nodes) THEN RAISE EXCEPTION '${STILL_DELIVERING}'; END IF;
END $$;
ALTER TABLE hookwright.nodes ADD COLUMN format integer NOT NULL;
ALTER TABLE hookwright.owners ADD COLUMN group_uid text COLLATE "C", ADD COLUMN paused smallint NOT NULL DEFAULT 0;
CREATE INDEX owners_by_group ON hookwright.owners (group_uid, public_id) WHERE group_uid IS NOT NULL;
ALTER TABLE hookwright.endpoints ADD COLUMN failures integer NOT NULL DEFAULT 0;
-- This comes before pending, which is the order in which a process of 0.1.0 that is accepting locks the two.
ALTER TABLE hookwright.messages ADD COLUMN trace text, ADD COLUMN account text, ADD COLUMN group_id bigint;
CREATE INDEX messages_by_group ON hookwright.messages (group_id, public_id) WHERE group_id IS NOT NULL;
ALTER TABLE hookwright.deliveries ADD COLUMN superseded_by text;
ALTER TABLE hookwright.pending ADD COLUMN crashes integer NOT NULL DEFAULT 0, ADD COLUMN lone_crashes smallint NOT NULL DEFAULT 0,
  ADD COLUMN delays integer NOT NULL DEFAULT 0, ADD COLUMN delayed_since bigint,
  ADD COLUMN tenant text COLLATE "C", ADD COLUMN burst text COLLATE "C", ADD COLUMN burst_ends_at bigint;
CREATE INDEX pending_by_tenant ON hookwright.pending (endpoint_id, tenant, topic, due_at, message_id) WHERE node_id IS NULL AND tenant IS NOT NULL;
CREATE INDEX pending_in_burst ON hookwright.pending (endpoint_id, burst, message_id) WHERE burst IS NOT NULL;
-- The name is cut short, since an insert must not fail for being too long for an index.
CREATE INDEX outbox_by_app ON hookwright.outbox (substr(app, 1, 300), id) WHERE refused_at IS NULL;
ALTER TABLE hookwright.reconcilers ADD COLUMN memo text;
ALTER TABLE hookwright.tokens ADD COLUMN rights text, ADD COLUMN expires_at bigint, ADD COLUMN grace_ends_at bigint,
  ADD COLUMN last_used_at bigint;
CREATE TABLE hookwright.starts (
  endpoint_id bigint NOT NULL,
  pattern text COLLATE "C" NOT NULL,
  tenant text COLLATE "C" NOT NULL,
  expires_at bigint NOT NULL,
  runs integer NOT NULL,
  PRIMARY KEY (endpoint_id, pattern, tenant, expires_at)
);
CREATE TABLE hookwright.handler_hosts (
  hash text PRIMARY KEY,
  handlers text NOT NULL,
  called_at bigint,
  expected_until bigint NOT NULL
);
CREATE TABLE hookwright.missing_handlers (
  endpoint_id bigint NOT NULL,
  pattern text NOT NULL,
  PRIMARY KEY (endpoint_id, pattern)
);
CREATE TABLE hookwright.deleted_sources (hash text PRIMARY KEY, deleted_at bigint NOT NULL);
CREATE INDEX deleted_sources_by_time ON hookwright.deleted_sources (deleted_at);
CREATE TABLE hookwright.sessions (
  public_id text COLLATE "C" PRIMARY KEY,
  hash text NOT NULL UNIQUE,
  subject text NOT NULL,
  name text NOT NULL,
  email text,
  role text NOT NULL,
  address text,
  created_at bigint NOT NULL,
  last_used_at bigint NOT NULL,
  expires_at bigint NOT NULL,
  details text NOT NULL
);
CREATE TABLE hookwright.audit (
  public_id text COLLATE "C" PRIMARY KEY,
  created_at bigint NOT NULL,
  action text COLLATE "C" NOT NULL,
  actor_kind text COLLATE "C" NOT NULL,
  actor_id text,
  actor_hash text COLLATE "C",
  actor_name text,
  address text,
  owner_public_id text COLLATE "C",
  endpoint_public_id text COLLATE "C",
  erase_with text COLLATE "C",
  target text NOT NULL,
  changes text NOT NULL
);
CREATE INDEX audit_by_owner ON hookwright.audit (owner_public_id, public_id);
CREATE INDEX audit_by_endpoint ON hookwright.audit (endpoint_public_id, public_id) WHERE endpoint_public_id IS NOT NULL;
CREATE INDEX audit_by_actor ON hookwright.audit (actor_hash, public_id) WHERE actor_hash IS NOT NULL;
CREATE INDEX audit_by_actor_kind ON hookwright.audit (actor_kind, public_id);
CREATE INDEX audit_by_action ON hookwright.audit (action, public_id);
CREATE INDEX audit_to_erase ON hookwright.audit (erase_with) WHERE erase_with IS NOT NULL;
`;

export const FORMAT_2: Migration = { sql, compatible: false };
