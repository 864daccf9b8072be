import type { RawJson } from "../../domain/json/json-text.js";

/** What one run of a reconciliation job is given. */
export interface ReconcileRun {
  /** An id that is the same in every run of this job on this source, and differs for every other job or source. */
  jobId: string;
  /** The start of the period to look at, inclusive. It overlaps the previous run's period. */
  since: Date;
  /** The end of the period. It lags behind the present, so that events in flight are not taken for gaps. */
  until: Date;
  /** The present, by the database's clock. */
  now: Date;
  /** Aborts when the process closes, when another process takes the job over, or after an hour. */
  signal: AbortSignal;
  /** Whether the source already has the event with this id. Yielding such an event again is harmless too. */
  has(id: string): Promise<boolean>;
  /** Counts a gap that the job mends without yielding, as by asking the provider to send an event again. */
  countGap(): void;
  /** @internal The job's own state, as the last finished run left it. A change is kept only if this run finishes. */
  memo?: { text: string | null };
  /** A `fetch` that uses the egress proxy, follows no redirect, and ends with `signal` or after a minute. */
  fetch(url: string, init?: { method?: string; headers?: Record<string, string>; body?: string }): Promise<Response>;
}

/** An event that a job has found. What is left out is read from the payload, as it would be from a webhook. */
export interface ReconciledEvent {
  /** What the provider would have sent. `rawJson()` keeps its exact text, and bytes are read by their `content-type` header. */
  payload: unknown | RawJson | Uint8Array;
  /** The provider's id, by which the event is matched with its webhook. It is required if the payload has none. */
  id?: string | undefined;
  type?: string | undefined;
  resourceKey?: string | undefined;
  /** The resource's version. A date counts in milliseconds, or for Stripe in seconds, as its webhooks do. */
  version?: number | Date | undefined;
  occurredAt?: Date | undefined;
  headers?: Record<string, string> | undefined;
  /** @internal The id and type that a sending Hookwright has for the event, which its webhook would have had in headers. */
  sentAs?: { id: string; type: string } | undefined;
}

/**
 * Yields the events that the provider has for the period. If it throws, the next run covers this period too.
 *
 * @example
 * hooks.reconcile("shop", { every: "10m" }, async function* ({ since, until, signal }) {
 *   for await (const event of shop.listEvents({ from: since, to: until, signal })) {
 *     yield { id: event.id, payload: event };
 *   }
 * });
 */
export type ReconcileJob = (run: ReconcileRun) => AsyncIterable<ReconciledEvent>;
