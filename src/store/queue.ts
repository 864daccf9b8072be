import type { AttemptError } from "../domain/attempts/attempt.js";
import { ABOUT_THE_MESSAGE, BLAMELESS, type EndReason } from "../domain/attempts/retrying.js";
import type { Throttle } from "../domain/attempts/throttle.js";
import { type EndpointFlags, nextActionAt } from "../domain/attempts/waiting.js";
import type { EndpointRecord, MessageContent } from "../domain/records.js";

/** Names a pending row. Run 0 is the first, and each resend or replay is a later one. */
export interface RunKey {
  messageKey: number;
  endpointKey: number;
  run: number;
}

/** One lease of a run. A handler's transaction can mark the run done only while all of this still holds. */
export interface Fence extends RunKey {
  node: number;
  claims: number;
}

export interface LeasedRun extends Fence {
  retriesMade: number;
  interruptions: number;
  /** Processes that have died holding it since an attempt of it last ended. */
  crashes: number;
  /** A single resend gets one attempt, where any other run gets the schedule. */
  resend: boolean;
  inLine: boolean;
  /** Against the newest version of its resource that the endpoint has handled. */
  freshness: "stale" | "tied" | null;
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
  /** Whether the endpoint may have a `maxInFlight`, against which unrecorded results would count. */
  counted: boolean;
  /** The last delivery taken may pass this. */
  maxBytes: number;
  /** Stop at a delivery that is larger than this. */
  maxDeliveryBytes: number;
  /** Take a recent delivery with few failures, in place of the oldest. */
  newestFirst: boolean;
  /** While probing: fail what has been held back since this time. */
  heldBackBefore: number | null;
  /** For a handler: its pattern, and all that the endpoint has at `revision`. It gets the types that it matches best. */
  handler: { pattern: string; patterns: readonly string[] } | null;
}

/** How long a delivery may wait, and an endpoint fail. */
export interface ExpiryLimits {
  retentionMs: number;
  disableAfterMs: number;
}

export interface Claim extends ExpiryLimits {
  node: number;
  now: number;
  maxBytes: number;
  /** What this node handles: `\n<endpoint key> <pattern>\n` for each. A line waits only for a handler that some node has. */
  handlers: string;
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

export function emptyGrant(endpointKey: number): Grant {
  return { endpointKey, endpoint: null, runs: [], limited: false, nextAt: null, notBefore: 0, ownerThrottle: null };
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
  inLine: boolean;
  /** For the operator: this failure is the one that makes the delivery failing, or this success comes after it. */
  notice: "failing" | "recovered" | null;
  /** Whether a handler's transaction has touched the run, and so may still hold its lock. */
  touched?: boolean | undefined;
  now: number;
  /** Of the endpoint that was tried. A failure says nothing about one that has changed since. */
  revision: number;
  disableAfterMs: number;
  attempts: NewAttempt[];
  next: NextState;
}

/** Whether the outcome counts toward calling its endpoint failing, and toward disabling it. */
export function blamesEndpoint({ next, attempts }: Outcome): boolean {
  if (next.kind === "delivered" || next.kind === "released") return false;
  if (next.kind === "failed" && BLAMELESS.includes(next.reason)) return false;
  return !ABOUT_THE_MESSAGE.has(attempts.at(-1)?.statusCode ?? 0);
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
  /** When a claim for no handler will have something to do. */
  nextAt: number;
  /** When one for a handler may. */
  handlersAt: number | null;
}

/** Pending deliveries. Each call is one atomic step. */
export interface Queue {
  /** Leases what is due and allowed, and ends what has waited too long or has nowhere to go. */
  claim(claim: Claim): Promise<Grant[]>;
  /** Writes the attempts, the delivery's next state and the endpoint's health together. */
  settle(outcome: Outcome): Promise<Settlement>;
  /**
   * Closes the lease to its handler's transactions, and says whether one has marked the run done. `locked` means that
   * one is still open, so nothing was changed.
   */
  closeHandlerRun(fence: Fence): Promise<"done" | "undone" | "locked">;
  /** Costs one index seek an endpoint, however deep its backlog is. In key order. */
  listBacklogs(request: { afterKey: number; limit: number; retentionMs: number }): Promise<Backlog[]>;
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

export type BacklogRow = Pick<Backlog, "endpointKey" | "ownerKey" | "revision"> &
  EndpointFlags & { forHandlers: number; polled: number; firstDueAt: number };

export function toBacklog(row: BacklogRow, retentionMs: number): Backlog {
  const { endpointKey, ownerKey, revision, paused, closed, forHandlers, polled, firstDueAt } = row;
  return {
    endpointKey,
    ownerKey,
    revision,
    // To a process without the handler, the endpoint is, like a poller, as good as paused.
    nextAt: nextActionAt({ paused: paused || forHandlers || polled, closed }, firstDueAt, retentionMs),
    handlersAt: forHandlers && !paused ? firstDueAt : null,
  };
}
