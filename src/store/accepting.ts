import { HookwrightError } from "../domain/errors.js";
import type { IdempotencyKey } from "../domain/idempotency.js";
import type { MessageContent } from "../domain/records.js";
import type { Placement } from "../domain/routing/routing.js";

/** Its `sequence` is 0 until the commit has decided it. */
export interface NewMessage extends MessageContent {
  /** Unique among the owner's messages. */
  dedupeKey: string | null;
  /** Why it goes to no endpoint. */
  invalid: string | null;
  channels: string[] | null;
  tags: string[] | null;
  deliverAt: number | null;
  payloadExpiresAt: number | null;
}

export interface RoutedMessage {
  message: NewMessage;
  /** Endpoints whose delivery waits in the database to be claimed. */
  waiting: number[];
  /** Endpoints whose delivery this same commit leases to `node`. */
  leased: number[];
  /** Deliveries that wait under a topic, or in a line. */
  placed: Placement[] | null;
}

export interface Acceptance {
  ownerKey: number;
  /** The version that the messages were routed by. */
  ownerVersion: number;
  /** The stamp of the event types that they were checked against, or null if they needed none. */
  catalogue: number | null;
  node: number | null;
  idempotency: IdempotencyKey | null;
  /** The outbox rows that this commit removes, one for each message. */
  outboxKeys: number[] | null;
  messages: RoutedMessage[];
}

/** What an earlier commit decided about a message. With the request, it is enough to answer a repeat. */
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

/** About how many rows it writes, with a page of payload counted as one. */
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
