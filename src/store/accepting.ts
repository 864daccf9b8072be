import type { MessageContent } from "../domain/records.js";
import type { Once } from "./shared/once.js";

/** Its `sequence` is 0 until the commit has decided it. */
export interface NewMessage extends MessageContent {
  eventId: string | null;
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
}

export interface Acceptance {
  ownerKey: number;
  /** The version that the messages were routed by. */
  ownerVersion: number;
  node: number | null;
  once: Once | null;
  messages: RoutedMessage[];
}

/** What an earlier commit decided about a message. With the request, it is enough to answer a repeat. */
export type Receipt = [id: string, sequence: number, createdAt: number];

export type AcceptResult =
  | { kind: "stale" }
  | { kind: "repeated"; receipts: Receipt[] }
  /** The messages' keys and sequences run on from these. */
  | { kind: "stored"; firstKey: number; firstSequence: number };

export interface Accepting {
  /**
   * Stores all the messages, their deliveries and their deduplication keys, or none. Resolves once that is on disk.
   * Rejects with `conflict` for a repeated `eventId`.
   */
  accept(acceptance: Acceptance): Promise<AcceptResult>;
}
