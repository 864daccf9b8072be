import { DAY, MINUTE } from "../quantities.js";

export const LEASE_MS = 10_000;

/** Longer than any gap between two probes, a restart included. After it, nobody was probing. */
export const PROBING_LAPSES_MS = 15 * MINUTE;

/** How many of the newest deliveries a probe chooses from. */
export const PROBE_CANDIDATES = 64;
/** Deliveries that one claim may end or park, so that it never holds the database for long. */
export const MAX_ENDINGS_PER_CLAIM = 1000;

/**
 * A delivery that is not first in its line is parked, so that claims need not pass it again, and is woken when its turn
 * comes. It is looked at anyway after this long, and then after as long as it has waited, so no lost wake-up strands it.
 */
export const MIN_PARKED_MS = MINUTE;

export const DEDUPLICATION_MS = 35 * DAY;
/** When to ask again for a delivery that there was no memory for. */
export const TOO_LARGE_RECHECK_MS = 250;

/** Flags as the database gives them. `closed` means disabled or deleted. */
export interface EndpointFlags {
  paused: number;
  closed: number;
}

/** When an endpoint's waiting deliveries next need attention: to be sent, to expire, or to be given up at once. */
export function nextActionAt({ paused, closed }: EndpointFlags, firstDueAt: number, retentionMs: number): number {
  if (closed) return 0;
  return paused ? firstDueAt + retentionMs : firstDueAt;
}
