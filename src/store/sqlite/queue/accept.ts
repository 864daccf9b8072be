import type { Database } from "better-sqlite3";
import {
  type Acceptance,
  type AcceptResult,
  alreadyPublished,
  type Receipt,
  type RoutedMessage,
} from "../../accepting.js";
import { IDEMPOTENCY_MS, type Remembered, storedResult } from "../../shared/idempotency.js";
import { joinLabels } from "../../shared/labels.js";

export function acceptOn(db: Database): (acceptance: Acceptance) => AcceptResult {
  const selectRemembered = db.prepare<[string, number], Remembered>(
    "SELECT fingerprint, result FROM hookwright_idempotency WHERE key = ? AND created_at > ?",
  );
  const remember = db.prepare(
    "INSERT OR REPLACE INTO hookwright_idempotency (key, fingerprint, created_at, result) VALUES (?, ?, ?, ?)",
  );
  const selectSequence = db
    .prepare<[number, number], number>("SELECT sequence FROM hookwright_owners WHERE id = ? AND version = ?")
    .pluck();
  const selectOutboxRow = db.prepare("SELECT 1 FROM hookwright_outbox WHERE id = ?");
  const deleteOutboxRow = db.prepare("DELETE FROM hookwright_outbox WHERE id = ?");
  const updateSequence = db.prepare("UPDATE hookwright_owners SET sequence = ? WHERE id = ?");
  const selectEventKey = db
    .prepare<[number, string], string>(
      "SELECT message_public_id FROM hookwright_event_keys WHERE owner_id = ? AND event_id = ?",
    )
    .pluck();
  const insertEventKey = db.prepare(
    "INSERT INTO hookwright_event_keys (owner_id, event_id, message_public_id, created_at) VALUES (?, ?, ?, ?)",
  );
  const insertMessage = db.prepare(`
    INSERT INTO hookwright_messages (public_id, owner_id, sequence, type, event_id, channels, tags, created_at,
      occurred_at, deliver_at, payload_expires_at, format, content_type, order_key, api_version, version, provenance, invalid, headers, extra, body)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`);
  const insertDelivery = db.prepare(
    "INSERT INTO hookwright_deliveries (message_id, endpoint_id, status) VALUES (?, ?, 'pending')",
  );
  const insertPending = db.prepare(
    "INSERT INTO hookwright_pending (message_id, endpoint_id, run, due_at, node_id) VALUES (?, ?, 0, ?, ?)",
  );
  const insertPlaced = db.prepare(`
    INSERT INTO hookwright_pending (message_id, endpoint_id, run, due_at, topic, line_key, line_rank, in_order)
    VALUES (?, ?, 0, ?, ?, ?, ?, ?)`);
  const insertFed = db.prepare(`
    INSERT INTO hookwright_deliveries (message_id, endpoint_id, status, feed_sequence, feed_repeat) VALUES (?, ?, 'pending', ?, 0)`);
  const selectCatalogue = db.prepare<[], string>("SELECT value FROM hookwright_meta WHERE name = 'catalogue'").pluck();

  function insert(
    { ownerKey, node }: Acceptance,
    { message, waiting, leased, placed }: RoutedMessage,
    sequence: number,
  ): number {
    const { id, eventId, dedupeKey, inbound, createdAt } = message;
    const key = insertMessage.run(
      id,
      ownerKey,
      sequence,
      message.type,
      eventId,
      joinLabels(message.channels),
      joinLabels(message.tags),
      createdAt,
      message.occurredAt,
      message.deliverAt,
      message.payloadExpiresAt,
      message.format,
      message.contentType,
      message.orderKey,
      message.apiVersion,
      inbound?.version ?? null,
      inbound?.provenance ?? null,
      message.invalid,
      inbound?.headers ?? message.params ?? null,
      message.extra,
      message.body,
    ).lastInsertRowid as number;
    if (dedupeKey !== null) insertEventKey.run(ownerKey, dedupeKey, id, createdAt);

    const dueAt = Math.max(createdAt, message.deliverAt ?? 0);
    const route = (endpointKey: number, holder: number | null): void => {
      insertDelivery.run(key, endpointKey);
      insertPending.run(key, endpointKey, dueAt, holder);
    };
    for (const endpointKey of waiting) route(endpointKey, null);
    for (const endpointKey of leased) route(endpointKey, node);
    for (const { endpointKey, topic, line, rank, fed } of placed ?? []) {
      if (fed) insertFed.run(key, endpointKey, sequence);
      else insertDelivery.run(key, endpointKey);
      insertPlaced.run(key, endpointKey, dueAt, topic, line, rank ?? sequence, rank === null ? 1 : 0);
    }
    return key;
  }

  // Every refusal comes before the first write, so this needs no savepoint.
  return (acceptance) => {
    const { ownerKey, ownerVersion, catalogue, idempotency, outboxKeys, messages } = acceptance;
    const earlier = idempotency && selectRemembered.get(idempotency.key, idempotency.now - IDEMPOTENCY_MS);
    if (earlier) return { kind: "repeated", receipts: storedResult<Receipt[]>(idempotency, earlier) };
    if (outboxKeys?.some((key) => !selectOutboxRow.get(key))) return { kind: "relayed" };
    const sequence = selectSequence.get(ownerKey, ownerVersion);
    if (sequence === undefined) return { kind: "stale" };
    if (catalogue !== null && catalogue !== Number(selectCatalogue.get() ?? 0)) return { kind: "stale" };
    for (const { message } of messages) {
      const holder = message.dedupeKey !== null && selectEventKey.get(ownerKey, message.dedupeKey);
      if (holder) throw alreadyPublished(message.dedupeKey as string, holder);
    }

    if (outboxKeys) for (const key of outboxKeys) deleteOutboxRow.run(key);
    const firstSequence = sequence + 1;
    const keys = messages.map((routed, index) => insert(acceptance, routed, firstSequence + index));
    updateSequence.run(sequence + messages.length, ownerKey);
    if (idempotency) {
      const receipts = messages.map(
        ({ message }, index): Receipt => [message.id, firstSequence + index, message.createdAt],
      );
      remember.run(idempotency.key, idempotency.fingerprint, idempotency.now, JSON.stringify(receipts));
    }
    return { kind: "stored", keys, firstSequence };
  };
}
