import { SECOND } from "../../domain/quantities.js";
import { VERSION } from "../../domain/version.js";
import type { Context } from "../../engine/context.js";
import { within } from "../../runtime/deadline.js";
import type { Logger } from "../../runtime/logger.js";
import type { Loop } from "../../runtime/loop.js";
import { singleFlight } from "../../runtime/single-flight.js";
import type { Counters } from "./counters.js";
import { databaseFamilies, type Family, family, processFamilies } from "./families.js";

// This wait is shorter than Prometheus's default scrape timeout of 10 seconds.
const DATABASE_TIMEOUT_MS = 5 * SECOND;

export const METRICS_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

/** Makes `hooks.metrics`. While the database is down, its text holds only what the process counts itself. */
export function createMetrics(
  { store, clock }: Pick<Context, "store" | "clock">,
  counters: Counters,
  loops: readonly Loop[],
  log: Logger,
): () => Promise<string> {
  // All who ask at once share one reading, so scrapes cannot pile up behind a slow database.
  const read = singleFlight(async (): Promise<Family[]> => {
    const now = clock.now();
    try {
      return databaseFamilies(await store.backlog.gauges(now), now);
    } catch (err) {
      log.warn({ err }, "the database's metrics could not be read");
      return [];
    }
  });

  return async () => {
    const { AggregatorRegistry } = await import("prom-client");
    const stored = await within(DATABASE_TIMEOUT_MS, read(), () => []);
    const failing = loops.map(({ name, failure }) => ({
      labels: { loop: name },
      value: Number(failure !== undefined),
    }));
    const families = [
      family("build_info", "The version that is running.", [{ labels: { version: VERSION }, value: 1 }]),
      family("database_up", "1 if the database answered this scrape.", Number(stored.length > 0)),
      family("loop_failing", "1 if the latest step of a background loop failed.", failing),
      ...processFamilies(counters),
      ...stored,
    ];
    // Aggregating is the only way to give prom-client a histogram that is already in buckets.
    return AggregatorRegistry.aggregate([families.map((each) => ({ ...each, aggregator: "first" }))]).metrics();
  };
}
