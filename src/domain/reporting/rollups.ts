import { HOUR, MINUTE } from "../quantities.js";
import type { OwnerKind } from "../records.js";

/** The upper edges of the latency buckets. One more bucket holds the rest. The default timeout ends just under 16 s. */
export const LATENCY_EDGES_MS = [
  2, 5, 10, 20, 35, 50, 75, 100, 150, 250, 400, 600, 1000, 1500, 2500, 5000, 10_000, 16_000, 30_000,
];

export const [ACCEPTED, DUPLICATES, REJECTED, SUCCEEDED, FAILED, GAVE_UP, FIRST_BUCKET] = [0, 1, 2, 3, 4, 5, 6];

/**
 * A rollup's columns, in the order of a cell's counts. Latency is a column for each bucket, so every merge is a sum.
 */
export const COUNT_COLUMNS = [
  ...["accepted", "duplicates", "rejected", "succeeded", "failed", "gave_up"],
  ...LATENCY_EDGES_MS.map((edge) => `ms_${edge}`),
  "ms_more",
];

export const noCounts = (): number[] => COUNT_COLUMNS.map(() => 0);

/** Rollups are kept in these three sizes of step, and each count is added to one step of every size. */
export const TIERS = [
  { stepMs: MINUTE, steps: 60 },
  { stepMs: 15 * MINUTE, steps: 96 },
  { stepMs: 4 * HOUR, steps: 180 },
] as const;

/**
 * Says whose counts a rollup holds. An `endpointKey` of 0 means the owner itself, and an `ownerKey` of 0 all owners of
 * the kind.
 */
export interface Subject {
  kind: OwnerKind;
  ownerKey: number;
  endpointKey: number;
}

/** A cell holds one subject's counts for the minute that starts at `at`. */
export interface Cell extends Subject {
  at: number;
  counts: number[];
}

export const stepOf = (time: number, stepMs: number): number => Math.floor(time / stepMs) * stepMs;

export function bucketOf(durationMs: number): number {
  let bucket = 0;
  while (bucket < LATENCY_EDGES_MS.length && durationMs > (LATENCY_EDGES_MS[bucket] as number)) bucket++;
  return bucket;
}

export function addCounts(sum: number[], counts: readonly number[], from = 0): void {
  for (let index = from; index < sum.length; index++) sum[index] = (sum[index] as number) + (counts[index] as number);
}

/**
 * Estimates a percentile, assuming an even spread within each bucket. One beyond the last edge is given as that edge.
 */
export function percentileMs(buckets: readonly number[], share: number): number | null {
  let rank = share * buckets.reduce((sum, count) => sum + count, 0);
  if (rank === 0) return null;
  for (const [index, high] of LATENCY_EDGES_MS.entries()) {
    const [count, low] = [buckets[index] as number, LATENCY_EDGES_MS[index - 1] ?? 0];
    if (rank <= count) return Math.round(low + ((high - low) * rank) / count);
    rank -= count;
  }
  return LATENCY_EDGES_MS.at(-1) as number;
}
