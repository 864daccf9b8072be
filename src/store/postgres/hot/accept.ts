import { type Acceptance, type AcceptResult, alreadyPublished, type Receipt } from "../../accepting.js";
import { joinLabels } from "../../shared/labels.js";
import { IDEMPOTENCY_MS, type Remembered, recall } from "../../shared/once.js";
import type { Ask } from "../connections.js";
import { type Blobs, createBlobs } from "./blobs.js";
import { DURABLE, HOT } from "./endings.js";

// A row for each message, with the fields of its call repeated, so that nothing has to be joined.
export const ACCEPT_FUNCTION = `
DROP TYPE IF EXISTS hookwright.incoming;
CREATE TYPE hookwright.incoming AS (
  n integer, call integer, owner bigint, version bigint, node bigint, outbox bigint, key text, fingerprint text, key_at bigint,
  id text, type text, event_id text, channels text, tags text, at bigint, occurred_at bigint, deliver_at bigint,
  expires_at bigint, format text, content_type text, extra text, start integer, length integer, waiting text, leased text
);

CREATE OR REPLACE FUNCTION hookwright.accept(owner_keys bigint[], given json, bodies bytea) RETURNS json ${HOT} AS $$
DECLARE
  batch hookwright.incoming[] := ARRAY(SELECT r FROM json_populate_recordset(NULL::hookwright.incoming, given) r);
  refused integer[];
  refusals json;
  stored json;
BEGIN
  PERFORM ${DURABLE};
  -- From here on, nobody else can change these owners' routes, sequences or keys.
  PERFORM FROM hookwright.owners WHERE id = ANY (owner_keys) ORDER BY id FOR NO KEY UPDATE;

  SELECT coalesce(array_agg(c.call), '{}'), coalesce(json_agg(c), '[]') INTO refused, refusals FROM (
    SELECT r.call, r.event_id,
      CASE WHEN r.key IS NOT NULL THEN (
        SELECT json_build_object('fingerprint', i.fingerprint, 'result', i.result) FROM hookwright.idempotency i
        WHERE i.key = r.key AND i.created_at > r.key_at - ${IDEMPOTENCY_MS}) END AS remembered,
      r.outbox IS NOT NULL AND (SELECT x.id FROM hookwright.outbox x WHERE x.id = r.outbox FOR UPDATE) IS NULL AS relayed,
      (SELECT o.version FROM hookwright.owners o WHERE o.id = r.owner) IS DISTINCT FROM r.version AS stale,
      CASE WHEN r.event_id IS NOT NULL THEN (
        SELECT k.message_public_id FROM hookwright.event_keys k WHERE k.owner_id = r.owner AND k.event_id = r.event_id) END AS holder
    FROM unnest(batch) r OFFSET 0
  ) c WHERE c.remembered IS NOT NULL OR c.relayed OR c.stale OR c.holder IS NOT NULL;

  WITH raised AS (
    UPDATE hookwright.owners o SET sequence = o.sequence + t.count
    FROM (SELECT r.owner, count(*) FROM unnest(batch) r WHERE r.call <> ALL (refused) GROUP BY r.owner) t WHERE o.id = t.owner
    RETURNING o.id, o.sequence - t.count AS base
  ), bases AS (
    SELECT array_agg(id) AS owners, array_agg(base) AS sequences FROM raised
  ), m AS MATERIALIZED (
    SELECT r.*, nextval('hookwright.messages_id_seq') AS message_key,
      b.sequences[array_position(b.owners, r.owner)] + row_number() OVER (PARTITION BY r.owner ORDER BY r.n) AS sequence
    FROM bases b, unnest(batch) r WHERE r.call <> ALL (refused)
  ), routes AS MATERIALIZED (
    SELECT message_key, unnest(waiting::bigint[]) AS endpoint, NULL::bigint AS node, greatest(at, deliver_at) AS due_at FROM m
    UNION ALL SELECT message_key, unnest(leased::bigint[]), node, at FROM m
  ), messages AS (
    INSERT INTO hookwright.messages (id, public_id, owner_id, sequence, type, event_id, channels, tags, created_at, occurred_at,
      deliver_at, payload_expires_at, format, content_type, extra, body)
    SELECT message_key, id, owner, sequence, type, event_id, channels, tags, at, occurred_at, deliver_at, expires_at, format,
      content_type, extra, substring(bodies FROM start FOR length) FROM m
  ), event_keys AS (
    INSERT INTO hookwright.event_keys (owner_id, event_id, message_public_id, created_at)
    SELECT owner, event_id, id, at FROM m WHERE event_id IS NOT NULL
  ), deliveries AS (
    INSERT INTO hookwright.deliveries (message_id, endpoint_id, status) SELECT message_key, endpoint, 'pending' FROM routes
  ), pending AS (
    INSERT INTO hookwright.pending (message_id, endpoint_id, run, due_at, node_id) SELECT message_key, endpoint, 0, due_at, node FROM routes
  ), remembered AS (
    INSERT INTO hookwright.idempotency (key, fingerprint, created_at, result)
    SELECT key, fingerprint, key_at, json_agg(json_build_array(id, sequence, at) ORDER BY n)::text
    FROM m WHERE key IS NOT NULL GROUP BY key, fingerprint, key_at
    ON CONFLICT (key) DO UPDATE SET fingerprint = excluded.fingerprint, created_at = excluded.created_at, result = excluded.result
  ), relayed AS (
    DELETE FROM hookwright.outbox WHERE id = ANY (ARRAY(SELECT outbox FROM m WHERE outbox IS NOT NULL))
  )
  SELECT array_to_json(ARRAY(SELECT ARRAY[call, message_key, sequence] FROM m ORDER BY n)) INTO stored;
  RETURN json_build_array(refusals, stored);
END $$;
`;

interface Refusal {
  call: number;
  event_id: string | null;
  remembered: Remembered | null;
  relayed: boolean;
  stale: boolean;
  holder: string | null;
}

type Stored = [call: number, key: number, sequence: number];

const arrayOf = (keys: number[]): string | undefined => (keys.length === 0 ? undefined : `{${keys.join()}}`);

/** Null becomes undefined, which JSON leaves out, because parsing it is a good part of the database's work. */
function addRows(
  rows: object[],
  blobs: Blobs,
  call: number,
  { ownerKey, ownerVersion, node, outboxKey, once, messages }: Acceptance,
): void {
  for (const { message, waiting, leased } of messages) {
    rows.push({
      n: rows.length,
      call,
      owner: ownerKey,
      version: ownerVersion,
      node: node ?? undefined,
      outbox: outboxKey ?? undefined,
      key: once?.key,
      fingerprint: once?.fingerprint,
      key_at: once?.now,
      id: message.id,
      type: message.type,
      event_id: message.eventId ?? undefined,
      channels: joinLabels(message.channels) ?? undefined,
      tags: joinLabels(message.tags) ?? undefined,
      at: message.createdAt,
      occurred_at: message.occurredAt ?? undefined,
      deliver_at: message.deliverAt ?? undefined,
      expires_at: message.payloadExpiresAt ?? undefined,
      format: message.format,
      content_type: message.contentType ?? undefined,
      extra: message.extra ?? undefined,
      start: blobs.add(message.body),
      length: message.body.length,
      waiting: arrayOf(waiting),
      leased: arrayOf(leased),
    });
  }
}

function refuse({ once }: Acceptance, refusal: Refusal): AcceptResult | Error {
  try {
    if (once && refusal.remembered) return { kind: "repeated", receipts: recall<Receipt[]>(once, refusal.remembered) };
  } catch (error) {
    return error as Error;
  }
  if (refusal.relayed) return { kind: "relayed" };
  return refusal.stale ? { kind: "stale" } : alreadyPublished(refusal.event_id ?? "", refusal.holder ?? "");
}

/** What must not be in one batch twice: a statement cannot see its own inserts. */
export function uniqueKeysOf({ ownerKey, once, outboxKey, messages }: Acceptance): string[] {
  const keys = once ? [once.key] : [];
  if (outboxKey !== null) keys.push(`outbox ${outboxKey}`);
  for (const { message } of messages) if (message.eventId !== null) keys.push(`${ownerKey} ${message.eventId}`);
  return keys;
}

export async function acceptAll(ask: Ask, acceptances: Acceptance[]): Promise<(AcceptResult | Error)[]> {
  const rows: object[] = [];
  const blobs = createBlobs();
  for (const [call, acceptance] of acceptances.entries()) addRows(rows, blobs, call, acceptance);
  const values = [arrayOf(acceptances.map(({ ownerKey }) => ownerKey)), JSON.stringify(rows), blobs.join()];
  const [refusals, stored] = await ask<[Refusal[], Stored[]]>("SELECT hookwright.accept($1, $2, $3)", values);

  const results = new Array<AcceptResult | Error>(acceptances.length);
  for (const refusal of refusals) results[refusal.call] ??= refuse(acceptances[refusal.call] as Acceptance, refusal);
  for (const [call, key, sequence] of stored) {
    results[call] ??= { kind: "stored", keys: [], firstSequence: sequence };
    (results[call] as { keys: number[] }).keys.push(key);
  }
  return results;
}
