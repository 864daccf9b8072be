import { type Static, Type } from "typebox";
import { DEDUPLICATION_MS } from "../../domain/attempts/waiting.js";
import { DAY, MINUTE, parseDuration, SECOND } from "../../domain/quantities.js";
import { closed, Duration, Instant, instantOf, Name } from "../../domain/schemas.js";
import { checker, parsing } from "../../domain/validation.js";
import type { ReconcilerState } from "../../store/shared/owners/source-logs.js";

// A run reaches back a day less than duplicates are remembered, so that no key that it needs is pruned while it goes on.
const MAX_REACH_MS = DEDUPLICATION_MS - DAY;
const RETRY_MS = MINUTE;
const MIN_PERIOD_MS = MINUTE;

const ReconcileOptions = closed({
  every: Duration,
  name: Type.Optional(Name),
  since: Type.Optional(Instant),
  overlap: Type.Optional(Duration),
  lag: Type.Optional(Duration),
});
/**
 * When a reconciliation job runs. `name` tells a source's jobs apart, and `since` is where the first run starts. Each run
 * goes back `overlap` into the period before (15 minutes by default), and stops `lag` before the present (5 minutes).
 */
export type ReconcileOptions = Static<typeof ReconcileOptions>;
const checkOptions = checker(ReconcileOptions);

export interface Schedule {
  name: string;
  everyMs: number;
  overlapMs: number;
  lagMs: number;
  since: number | undefined;
}

export interface Period {
  since: number;
  until: number;
}

export type Ending = "finished" | "failed" | "cut off";

export function parseSchedule(options: ReconcileOptions): Schedule {
  const { every, name = "default", since, overlap = "15m", lag = "5m" } = checkOptions(options);
  return {
    name,
    everyMs: parsing(["every"], () => parseDuration(every, SECOND, 7 * DAY)),
    overlapMs: parsing(["overlap"], () => parseDuration(overlap, 0, MAX_REACH_MS)),
    lagMs: parsing(["lag"], () => parseDuration(lag, 0, DAY)),
    since: instantOf("since", since),
  };
}

export function dueAt({ everyMs, lagMs }: Schedule, state: ReconcilerState): number {
  const earliest = state.cursor + lagMs + 1;
  // A job that has never run, was cut off, or has done only part of its period does not wait for `every`.
  if (state.ran_at === null || state.max_period_ms !== null) return earliest;
  return Math.max(earliest, state.ran_at + (state.failed ? Math.min(everyMs, RETRY_MS) : everyMs));
}

export function periodOf({ overlapMs, lagMs }: Schedule, state: ReconcilerState, now: number): Period {
  const from = Math.max(state.cursor, now - MAX_REACH_MS);
  return {
    since: Math.max(from - overlapMs, state.first_cursor, now - MAX_REACH_MS),
    until: Math.min(now - lagMs, from + (state.max_period_ms ?? Infinity)),
  };
}

/**
 * A run that is cut off halves the next one's period, so that a host with little time gets through a long one. One
 * that finishes doubles it, or a job that takes longer than its period would never catch up.
 */
export function stateAfter(
  { lagMs }: Schedule,
  state: ReconcilerState,
  { since, until }: Period,
  startedAt: number,
  ending: Ending,
): ReconcilerState {
  const next = { ...state, ran_at: startedAt, failed: ending === "failed" ? 1 : 0 };
  const periodMs = until - Math.max(since, state.cursor);
  if (ending === "finished") {
    const doubled = Math.min(2 * (state.max_period_ms ?? periodMs), MAX_REACH_MS);
    return { ...next, cursor: until, max_period_ms: until < startedAt - lagMs ? doubled : null };
  }
  const half = Math.max(MIN_PERIOD_MS, Math.floor(periodMs / 2));
  return { ...next, max_period_ms: ending === "cut off" ? half : null };
}
