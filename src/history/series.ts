import { type Static, Type } from "typebox";
import { SECOND } from "../domain/quantities.js";
import { addCounts, noCounts, percentileMs, type Subject, stepOf, TIERS } from "../domain/reporting/rollups.js";
import { closed } from "../domain/schemas.js";
import { checker } from "../domain/validation.js";
import { findEndpoint, findOwner } from "../endpoints/lookup.js";
import type { Context } from "../engine/context.js";

const RANGES = { "1h": TIERS[0], "24h": TIERS[1], "7d": { ...TIERS[2], steps: 42 }, "30d": TIERS[2] };

/** What happened in a period. */
export interface SeriesValues {
  /** Messages that were stored. For an endpoint, those that were routed to it. */
  accepted: number;
  duplicates: number;
  rejected: number;
  /** Attempts. */
  succeeded: number;
  /** Attempts. */
  failed: number;
  /** Deliveries that failed for good. */
  gaveUp: number;
  /** How long attempts took, estimated from buckets. Null if there were none. */
  p50Ms: number | null;
  p95Ms: number | null;
}

/** Figures over a range of time, step by step and in total. */
export interface Series {
  /** In seconds. */
  step: number;
  /** One for each step, oldest first. The last step has not ended. */
  points: (SeriesValues & { at: Date })[];
  totals: SeriesValues;
}

export const SeriesOptions = closed({ range: Type.Optional(Type.Enum(["1h", "24h", "7d", "30d"])) });
export type SeriesOptions = Static<typeof SeriesOptions>;
const checkOptions = checker(SeriesOptions);

/** The range is 24 hours by default. */
export interface SeriesCalls {
  get(owner: string, options?: SeriesOptions): Promise<Series>;
  getByEndpoint(owner: string, endpoint: string, options?: SeriesOptions): Promise<Series>;
}

function seriesValuesOf(counts: number[]): SeriesValues {
  const [accepted = 0, duplicates = 0, rejected = 0, succeeded = 0, failed = 0, gaveUp = 0, ...buckets] = counts;
  const [p50Ms, p95Ms] = [percentileMs(buckets, 0.5), percentileMs(buckets, 0.95)];
  return { accepted, duplicates, rejected, succeeded, failed, gaveUp, p50Ms, p95Ms };
}

export async function readSeries(
  { store, clock }: Pick<Context, "store" | "clock">,
  subject: Subject,
  range: keyof typeof RANGES = "24h",
): Promise<Series> {
  const { stepMs, steps } = RANGES[range];
  const first = stepOf(clock.now(), stepMs) - (steps - 1) * stepMs;
  const times = Array.from({ length: steps }, (_, index) => first + index * stepMs);
  const rows = await store.rollups.series(subject, stepMs, times);
  const totals = noCounts();
  for (const counts of rows) addCounts(totals, counts);
  return {
    step: stepMs / SECOND,
    points: rows.map((counts, index) => ({ at: new Date(first + index * stepMs), ...seriesValuesOf(counts) })),
    totals: seriesValuesOf(totals),
  };
}

export function createSeries(context: Context): SeriesCalls {
  const { kind } = context;
  return {
    async get(owner, options = {}) {
      const { range } = checkOptions(options);
      return readSeries(context, { kind, ownerKey: (await findOwner(context, owner)).key, endpointKey: 0 }, range);
    },

    async getByEndpoint(owner, endpoint, options = {}) {
      const { range } = checkOptions(options);
      const { ownerKey, key } = await findEndpoint(context, owner, endpoint);
      return readSeries(context, { kind, ownerKey, endpointKey: key }, range);
    },
  };
}
