import { inFreshProcess } from "../../harness/fresh.js";
import { withHooks } from "../../harness/library.js";
import { inRounds } from "../../harness/rounds.js";
import { ms, printTable, whole } from "../../harness/tables.js";
import { addEndpoints } from "../../harness/workload.js";
import { PER_SECOND } from "../../measures/latency.js";

const MEASURE = new URL("../../measures/isolation.js", import.meta.url);
const BACKLOG_EACH = 200;
// The measure outlasts the default request timeout, so that a whole wave of timeouts falls inside it.
const SECONDS = 20;

export async function isolation(run) {
  const [hanging, samples] = [run.scaled(1000), PER_SECOND * (run.seconds ?? SECONDS)];
  const figures = await inRounds(run.longRounds, run.stores, (store) =>
    store.lend(async (database) => {
      await withHooks(database, async (hooks) => {
        await addEndpoints(hooks, "timed", 1, run.sink.origin);
        await addEndpoints(hooks, "hang", hanging, run.sink.origin);
      });
      return inFreshProcess(run, MEASURE, "isolation", { database, samples, hanging, backlogEach: BACKLOG_EACH });
    }),
  );
  const beside = `beside ${whole(hanging)} hanging endpoints`;
  printTable(
    `A healthy endpoint at ${PER_SECOND} events/s, ${beside} and their backlog of ${whole(hanging * BACKLOG_EACH)}`,
    [
      ["", "p50 alone", "p99 alone", "p50 beside", "p99 beside", "worst beside", "requests hung", "peak MiB"],
      ...[...figures].map(([name, { aloneP50, aloneP99, p50, p99, max, hung, mib }]) => [
        name,
        ...[aloneP50, aloneP99, p50, p99, max].map(ms),
        ...[hung, mib].map(whole),
      ]),
    ],
  );
  for (const [name, { rise }] of figures) run.targets.under(`${name}, the rise of p99 ${beside}`, rise, 10, ms);
}
