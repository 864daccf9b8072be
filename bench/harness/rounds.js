export const median = (values) => values.toSorted((a, b) => a - b)[(values.length - 1) >> 1];

/** Gives the median of each measurement, and for a rate its worst and best too. */
function summarise(results) {
  const all = (figure) => results.map((result) => result[figure]);
  const medians = Object.fromEntries(Object.keys(results[0]).map((figure) => [figure, median(all(figure))]));
  return { ...medians, worst: Math.min(...all("rate")), best: Math.max(...all("rate")) };
}

export async function repeated(rounds, measure) {
  return (await inRounds(rounds, [{ name: "" }], measure)).get("");
}

/**
 * Measures the rows in turn within each round, so that a noisy minute falls on all of them. Results are keyed by the
 * row's name.
 */
export async function inRounds(rounds, rows, measure) {
  const results = rows.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, row] of rows.entries()) results[index].push(await measure(row));
  }
  return new Map(rows.map(({ name }, index) => [name, summarise(results[index])]));
}
