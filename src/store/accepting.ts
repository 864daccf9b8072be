import type { AuditRecord } from "../domain/audit.js";
import { HookwrightError } from "../domain/errors.js";
import type { IdempotencyKey } from "../domain/idempotency.js";
import type { MessageContent } from "../domain/records.js";
import type { Placement } from "../domain/routing/placement.js";

/** A message that is about to be stored. Its `sequence` is 0 until the commit has decided it. */
export interface NewMessage extends MessageContent {
  /** The store refuses a second message of the same owner with this key. */
  dedupeKey: string | null;
  /** If the message is invalid, this says why, and the message goes to no endpoint. */
  invalid: string | null;
  channels: string[] | null;
  tags: string[] | null;
  deliverAt: number | null;
  payloadExpiresAt: number | null;
  /** A provider's event names a resource, and no version of it. This is for debouncing, and is not stored. */
  lacksVersion?: boolean | undefined;
  /** A declared schema has passed the message. This is not stored. */
  checked?: boolean | undefined;
  /** The key of its source's group. */
  groupKey?: number | undefined;
}

export interface RoutedMessage {
  message: NewMessage;
  /** The deliveries to these endpoints wait in the database to be claimed. */
  waiting: number[];
  /** The deliveries to these endpoints are leased to `node` by this same commit. */
  leased: number[];
  /** These deliveries wait under a topic, in a line or in a feed. */
  placed: Placement[] | null;
}

export interface Acceptance {
  ownerKey: number;
  /** The messages were routed by this version of the owner. If it has moved on, the result is `stale`. */
  ownerVersion: number;
  /** A source's group, whose version is checked in the same way. */
  group?: { key: number; version: number } | undefined;
  /** The messages were checked against the event types at this stamp. It is null if they needed no check. */
  catalogue: number | null;
  node: number | null;
  idempotency: IdempotencyKey | null;
  /** The commit removes these outbox rows, one for each message. */
  outboxKeys: number[] | null;
  messages: RoutedMessage[];
  /** A test event is audited, and its entry commits with it. Publishing is not. */
  entry?: AuditRecord | undefined;
}

/**
 * A receipt holds what an earlier commit decided about a message. With the request, it is enough to answer a repeat.
 */
export type Receipt = [id: string, sequence: number, createdAt: number];

export type AcceptResult =
  | { kind: "stale" }
  | { kind: "repeated"; receipts: Receipt[] }
  /** Another process has relayed one of the outbox rows, or holds it. */
  | { kind: "relayed" }
  /** The messages' sequences run on from the first. */
  | { kind: "stored"; keys: number[]; firstSequence: number };

export function alreadyPublished(eventId: string, messageId: string): HookwrightError {
  return new HookwrightError("conflict", `The eventId "${eventId}" was already published, as ${messageId}.`);
}

/** Says about how many rows an acceptance writes, counting each 4 KiB of payload as one. */
export function weightOf({ messages }: Acceptance): number {
  let weight = 0;
  for (const { message, waiting, leased, placed } of messages)
    weight += 1 + waiting.length + leased.length + (placed?.length ?? 0) + (message.body.length >> 12);
  return weight;
}

export interface Accepting {
  /**
   * Stores all the messages, their deliveries and their deduplication keys, or none. Resolves once that is on disk.
   * Rejects with `conflict` for a repeated `dedupeKey`.
   */
  accept(acceptance: Acceptance): Promise<AcceptResult>;
}
