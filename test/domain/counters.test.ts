import { expect, test } from "vitest";
import { bucketOf, LATENCY_EDGES_MS, percentileMs } from "../../src/domain/reporting/rollups.js";
import { Counters } from "../../src/operations/metrics/counters.js";

function bucketsOf(durations: number[]) {
  const buckets = Array(LATENCY_EDGES_MS.length + 1).fill(0);
  for (const ms of durations) buckets[bucketOf(ms)]++;
  return buckets;
}

test("percentiles come from the buckets", () => {
  const even = bucketsOf(Array.from({ length: 1000 }, (_, i) => i + 1));
  expect([percentileMs(even, 0.5), percentileMs(even, 0.95)]).toEqual([500, 950]);
  expect(percentileMs(bucketsOf([300_000]), 0.5)).toBe(30_000);
  expect(percentileMs(bucketsOf([]), 0.5)).toBeNull();
});

test("counters that nobody empties stay bounded, and their totals stay right", () => {
  const counters = new Counters({ now: () => 0 });
  for (let key = 1; key <= 100_010; key++)
    counters.subscribers.accept({
      owner: { kind: "app", key },
      at: 0,
      messages: [{ id: "", type: "", invalid: null }],
      deliveries: [],
    });
  expect([counters.take().length, counters.totals.app.accepted, counters.take().length]).toEqual([100_000, 100_010, 0]);
});
