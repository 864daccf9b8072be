import { type ReactNode, useMemo } from "react";
import type { Query } from "../api/client";
import { useApi } from "../api/queries";
import type { Series, SeriesValues } from "../api/types";
import { useParam } from "./address";
import { Segmented } from "./button";
import { Chart, type Line } from "./chart";
import { formatCompact, formatCount, formatMs, formatPercent } from "./format";
import { Card } from "./page";
import { Loaded } from "./states";

const RANGES = ["1h", "24h", "7d", "30d"] as const;
const REFRESH_MS = 10_000;

const useRange = () => useParam("range", "24h", RANGES);

export function RangeSwitch() {
  const [range, setRange] = useRange();
  return (
    <Segmented label="Time range" value={range} options={RANGES.map((r) => [r, r] as const)} onChange={setRange} />
  );
}

export const failureRate = ({ failed, succeeded }: SeriesValues): number | null =>
  failed + succeeded === 0 ? null : (100 * failed) / (failed + succeeded);

const THROUGHPUT = {
  out: [
    { label: "published", tone: "accent", bar: true, value: (f) => f.accepted },
    { label: "delivered", tone: "good", value: (f) => f.succeeded },
  ],
  in: [
    { label: "received", tone: "accent", bar: true, value: (f) => f.accepted },
    { label: "duplicates", tone: "neutral", bar: true, value: (f) => f.duplicates },
    { label: "rejected", tone: "warn", bar: true, value: (f) => f.rejected },
  ],
  endpoint: [
    { label: "delivered", tone: "good", bar: true, value: (f) => f.succeeded },
    { label: "failed attempts", tone: "bad", bar: true, value: (f) => f.failed },
  ],
} satisfies Record<string, Line[]>;

const FAILURES: Line[] = [{ label: "of attempts", tone: "bad", bar: true, value: failureRate }];
const LATENCY: Line[] = [
  { label: "median", tone: "accent", value: (f) => f.p50Ms },
  { label: "p95", tone: "neutral", value: (f) => f.p95Ms },
];

const COUNTS = ["accepted", "duplicates", "rejected", "succeeded", "failed", "gaveUp"] as const;
const MIN_BARS = 24;

/** Adds steps together, so that bars are wide enough to read. Percentiles cannot be added, so latency does not use it. */
function coarser(series: Series): Series {
  const step = series.step * ([6, 4, 2].find((factor) => series.points.length / factor >= MIN_BARS) ?? 1);
  const points = new Map<string, Series["points"][number]>();
  for (const point of series.points) {
    const at = new Date(Math.floor(Date.parse(point.at) / 1000 / step) * step * 1000).toISOString();
    const sum = points.get(at);
    if (sum) for (const name of COUNTS) sum[name] += point[name];
    else points.set(at, { ...point, at, p50Ms: null, p95Ms: null });
  }
  return { ...series, step, points: [...points.values()] };
}

function Charts({ series, of }: { series: Series; of: keyof typeof THROUGHPUT }) {
  const bars = useMemo(() => coarser(series), [series]);
  const format = (count: number | null): string => formatCount(count ?? 0);
  return (
    <div className="charts">
      <Chart title="Throughput" series={bars} lines={THROUGHPUT[of]} format={format} tick={formatCompact} floor={4} />
      <Chart title="Failure rate" series={bars} lines={FAILURES} format={formatPercent} floor={10} />
      <Chart title="Latency" series={series} lines={LATENCY} format={formatMs} floor={100} />
    </div>
  );
}

/** Charts the throughput, failure rate and latency of any `…/series` path, over the range in the address. */
export function Activity(props: {
  path: string;
  query?: Query;
  of: keyof typeof THROUGHPUT;
  title?: string;
  /** Controls to show in place of the range switch. */
  actions?: ReactNode;
}) {
  const [range] = useRange();
  const result = useApi<Series>(props.path, { query: { ...props.query, range }, everyMs: REFRESH_MS, keep: true });
  return (
    <Card flush title={props.title ?? "Activity"} actions={props.actions ?? <RangeSwitch />}>
      <Loaded result={result} rows={6}>
        {(series) => <Charts series={series} of={props.of} />}
      </Loaded>
    </Card>
  );
}
