import type { AttemptError } from "../domain/attempt.js";
import type { EndpointRecord, MessageContent } from "../domain/records.js";
import type { EndReason } from "../domain/retrying.js";
import type { Throttle } from "../domain/throttle.js";

/** Names a pending row. Run 0 follows the retry schedule; each resend is a later run, with one attempt. */
export interface RunKey {
  messageKey: number;
  endpointKey: number;
  run: number;
}

export interface LeasedRun extends RunKey {
  node: number;
  retriesMade: number;
  dueAt: number;
  message: MessageContent;
}

/** What the scheduler has room for at one endpoint. */
export interface Want {
  endpointKey: number;
  /** Of the endpoint record that the scheduler holds, or 0. */
  revision: number;
  /** Deliveries that can start at once. */
  start: number;
  /** More that may wait in memory. Granted only where no limit is shared between processes. */
  prefetch: number;
  /** The last delivery taken may pass this. */
  maxBytes: number;
  /** Stop at a delivery that is larger than this. */
  maxDeliveryBytes: number;
  /** Take a recent delivery with few failures, in place of the oldest. */
  newestFirst: boolean;
  /** While probing: fail what has been held back since this time. */
  heldBackBefore: number | null;
}

export interface Claim {
  node: number;
  now: number;
  retentionMs: number;
  disableAfterMs: number;
  maxBytes: number;
  wants: Want[];
}

export interface Grant {
  endpointKey: number;
  /** Present if it has changed since the wanted revision. */
  endpoint: EndpointRecord | null;
  runs: LeasedRun[];
  /** Whether a throttle, `maxInFlight` or `at-most-once` forbids waiting in memory. */
  limited: boolean;
  /** When there will next be something to do; null if nothing is waiting. */
  nextAt: number | null;
  /** Until then a limit lets nothing start, however much arrives. */
  notBefore: number;
  /** The owner's throttle, if it has one, after this grant. */
  ownerThrottle: Throttle | null;
}

export interface NewAttempt {
  id: string;
  url: string;
  startedAt: number;
  durationMs: number;
  payloadBytes: number;
  statusCode: number;
  response: Uint8Array | null;
  error: AttemptError | null;
}

export type NextState =
  | { kind: "delivered" }
  | { kind: "retry"; dueAt: number }
  | { kind: "failed"; reason: EndReason }
  /** Back to waiting, as it was, at no cost in retry steps. */
  | { kind: "released" };

export interface Outcome extends RunKey {
  node: number;
  now: number;
  /** Of the endpoint that was tried. A failure says nothing about one that has changed since. */
  revision: number;
  disableAfterMs: number;
  attempts: NewAttempt[];
  next: NextState;
}

/**
 * `lost_lease`: the delivery had passed to another process, so nothing was written.
 * `disabled`: it was recorded, and its failure disabled the endpoint.
 */
export type Settlement = "recorded" | "lost_lease" | "disabled";

/** An endpoint that has deliveries waiting. */
export interface Backlog {
  endpointKey: number;
  ownerKey: number;
  revision: number;
  /** When a claim will have something to do. */
  nextAt: number;
}

/** Pending deliveries. Each call is one atomic step. */
export interface Queue {
  /** Leases what is due and allowed, and ends what has waited too long or has nowhere to go. */
  claim(claim: Claim): Promise<Grant[]>;
  /** Writes the attempts, the delivery's next state and the endpoint's health together. */
  settle(outcome: Outcome): Promise<Settlement>;
  /** Costs one index seek an endpoint, however deep its backlog is. In key order. */
  survey(request: { afterKey: number; limit: number; retentionMs: number }): Promise<Backlog[]>;
}

/** A node is one delivering process. Its one lease covers every delivery that it holds. */
export interface Nodes {
  /** Rejects if the key has been changed, since a node that cannot sign would only use up attempts. */
  join(expiresAt: number, keyFingerprint: string): Promise<number>;
  /** False if the node has been given up for dead, and must join again. */
  renew(node: number, expiresAt: number): Promise<boolean>;
  leave(node: number): Promise<void>;
  /** Puts back up to `limit` deliveries that dead nodes held, and says how many. */
  reclaim(request: { self: number; now: number; limit: number }): Promise<number>;
}
