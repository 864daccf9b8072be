import { useEffect, useRef, useState } from "react";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import type { Series, SeriesValues } from "../api/types";
import { useTheme } from "./theme";

export interface Line {
  label: string;
  tone: "accent" | "good" | "bad" | "warn" | "neutral";
  /** Bars are stacked, so they must count different things. */
  bar?: boolean;
  value(values: SeriesValues): number | null;
}

interface ChartProps {
  title: string;
  series: Series;
  /** The first line gives the headline number. */
  lines: Line[];
  format(value: number | null): string;
  tick?(value: number): string;
  /** The axis goes at least this high, so that small values do not fill the chart. */
  floor: number;
}

const HEIGHT = 132;
const STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8].flatMap((power) => [power, 2 * power, 5 * power]);
const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });

const BARS = uPlot.paths.bars?.({ size: [0.72, 24] });

/**
 * Orders the layers for drawing. Each bar is drawn from zero to its top in the stack, so the highest goes first, and
 * lines go over them.
 */
function layersOf(lines: Line[]): Line[] {
  const bars = lines.filter(({ bar }) => bar);
  const stacked = bars.map((line, index) => ({
    ...line,
    value: (values: SeriesValues) => bars.slice(0, index + 1).reduce((sum, { value }) => sum + (value(values) ?? 0), 0),
  }));
  return [...stacked.reverse(), ...lines.filter(({ bar }) => !bar)];
}

/** Says whether a series has only one point, which needs a dot because it makes no line. */
const isAlone = (plot: uPlot, index: number): boolean =>
  (plot.data[index] as (number | null)[]).filter((value) => value !== null).length === 1;

function optionsOf(figure: HTMLElement, props: ChartProps, onCursor: (index: number | null) => void): uPlot.Options {
  const colourOf = ({ tone }: Line): string =>
    getComputedStyle(figure.querySelector(`.swatch.${tone}`) as Element).color;
  const { color, borderTopColor, fontFamily } = getComputedStyle(figure.querySelector(".plot") as Element);
  const axis = { stroke: color, font: `11px ${fontFamily}`, ticks: { show: false } };
  const tick = props.tick ?? props.format;
  return {
    width: 0,
    height: HEIGHT,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: {
      // The range leaves room for half a bar at each end.
      x: { range: (_, min, max) => [min - (max - min) / 40, max + (max - min) / 40] },
      y: { range: (_, __, max) => [0, Math.max((max ?? 0) * 1.08, props.floor)] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 64,
        grid: { show: false },
        values: (_, times, __, ___, step) => times.map((time) => (step < 86_400 ? CLOCK : DAY).format(time * 1000)),
      },
      {
        ...axis,
        size: 56,
        space: 28,
        incrs: STEPS,
        grid: { stroke: borderTopColor, width: 1 },
        values: (_, values) => values.map((value) => tick(value)),
      },
    ],
    series: [
      {},
      ...layersOf(props.lines).map((line) =>
        line.bar
          ? { fill: colourOf(line), width: 0, paths: BARS, points: { show: false } }
          : { stroke: colourOf(line), width: 1.5, spanGaps: true, points: { show: isAlone, fill: colourOf(line) } },
      ),
    ],
    hooks: { setCursor: [(plot) => onCursor(plot.cursor.idx ?? null)] },
  };
}

/**
 * Draws a series. The numbers above the plot are the whole range's, or those of the step under the pointer, and also
 * serve as its text alternative.
 */
export function Chart(props: ChartProps) {
  const { title, series, lines, format } = props;
  const figure = useRef<HTMLElement>(null);
  const plot = useRef<uPlot>(null);
  const latest = useRef(props);
  const [cursor, setCursor] = useState<number | null>(null);
  const look = `${useTheme()} ${lines.map(({ label }) => label)}`;

  useEffect(() => {
    latest.current = props;
  });

  // biome-ignore lint/correctness/useExhaustiveDependencies: a canvas must be drawn anew in other colours
  useEffect(() => {
    const holder = figure.current?.querySelector<HTMLElement>(".plot");
    if (!figure.current || !holder) return;
    const options = optionsOf(figure.current, latest.current, setCursor);
    const made = new uPlot({ ...options, width: holder.clientWidth }, undefined, holder);
    const observer = new ResizeObserver(() => made.setSize({ width: holder.clientWidth, height: HEIGHT }));
    observer.observe(holder);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [look]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: a new plot has no data yet
  useEffect(() => {
    const times = series.points.map(({ at }) => Date.parse(at) / 1000);
    plot.current?.setData([times, ...layersOf(latest.current.lines).map(({ value }) => series.points.map(value))]);
  }, [series, look]);

  const point = cursor === null ? undefined : series.points[cursor];
  const at = point && new Date(point.at);
  return (
    <figure className="chart" ref={figure}>
      <figcaption>
        <span className="chart-title">
          {title}
          {at && <span className="muted">{`${DAY.format(at)}, ${CLOCK.format(at)}`}</span>}
        </span>
        <span className="legend">
          {lines.map(({ label, tone, value }) => (
            <span key={label}>
              <b>{format(value(point ?? series.totals))}</b> <i className={`swatch ${tone}`} /> {label}
            </span>
          ))}
        </span>
      </figcaption>
      <div className="plot" aria-hidden />
    </figure>
  );
}
