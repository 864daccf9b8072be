import { repeated } from "../../harness/rounds.js";
import { printTable, times, whole } from "../../harness/tables.js";
import { trial } from "../../harness/trial.js";
import { workloadOf } from "../../harness/workload.js";
import { largeWorkload } from "../compared/rates.js";
import { BACKLOG, drainRate } from "./backlog.js";
import { ACTIVE_ENDPOINTS, rateWithEndpoints, STORED, withStored } from "./crowded.js";

/**
 * Lists what can grow, each with its full size and a measure at any size. Only `events` and `backlog` change the number
 * of events.
 */
function dimensions(run, store) {
  const { warmUp } = workloadOf(run.events);
  return [
    ["events", 4 * run.events, (events) => trial(run, store, "rate", workloadOf(events, { warmUp }))],
    ["stored messages", run.scaled(STORED), (messages) => withStored(run, store, messages, (measure) => measure())],
    ["endpoints", run.scaled(ACTIVE_ENDPOINTS), (apps) => rateWithEndpoints(run, store, apps)],
    ["backlog", run.scaled(BACKLOG), (messages) => drainRate(run, store, messages)],
    ["payload", run.scaled(100), (kib) => trial(run, store, "rate", largeWorkload(run, kib))],
  ];
}

export async function growth(run) {
  for (const store of run.stores) {
    const rows = [];
    for (const [name, size, measure] of dimensions(run, store)) {
      const at = async (n) => ({
        size: n,
        ...(run.known.get(`${name} ${store.name} ${n}`) ?? (await repeated(run.longRounds, () => measure(n)))),
      });
      rows.push({ name, small: await at(Math.ceil(size / 10)), large: await at(size) });
    }
    const cells = ({ size, seconds, mib }) => [whole(size), seconds.toFixed(2), whole(mib)];
    printTable(`${store.name} at a size and at ten times that size. Payloads are in KiB`, [
      ["", "size", "seconds", "peak MiB", "size", "seconds", "peak MiB"],
      ...rows.map(({ name, small, large }) => [name, ...cells(small), ...cells(large)]),
    ]);
    for (const { name, small, large } of rows) {
      run.targets.atMost(`${store.name}, growth of time with ${name}`, large.seconds / small.seconds, 10, times);
      run.targets.atMost(`${store.name}, growth of memory with ${name}`, large.mib / small.mib, 10, times);
    }
  }
}
