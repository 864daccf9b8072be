const GROWTH = 0.1;
/** A measurement may vary by this much by chance, whatever its size. */
const SLACK = { "MiB resident": 4, open: 8, MiB: 1, "bytes an event": 10 };

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * Compares the medians of a series' three thirds. The first is the warm-up, and the last must be level with the second.
 */
export function levelOf({ unit, values }) {
  const third = values.length / 3;
  const thirds = [0, 1, 2].map((n) => median(values.slice(n * third, (n + 1) * third)));
  // Node gives memory back now and then, and a return from such a dip is not growth.
  const before = unit === "MiB resident" ? Math.max(thirds[0], thirds[1]) : thirds[1];
  return { thirds, level: thirds[2] <= before * (1 + GROWTH) + SLACK[unit] };
}
