// This part sets a platform's many shops, whose sources share a group's handler, against one source with its own.
import { setTimeout as sleep } from "node:timers/promises";
import { skip } from "../../harness/contenders.js";
import { inFreshProcess } from "../../harness/fresh.js";
import { inRounds } from "../../harness/rounds.js";
import { percent, printTable, whole } from "../../harness/tables.js";
import { HAS_PROC } from "../../harness/usage.js";
import { workloadOf } from "../../harness/workload.js";
import { addShops, CONCURRENCY, withWorker } from "../../measures/shops.js";
import { share, watch, wholeMs } from "./idle.js";

const SOURCES = 20_000;
/** Writing the charts of so many sources is put off for up to a minute. That is the traffic's cost, and not idling. */
const CHARTS_WRITTEN_MS = 60_000;
const SHOPS = new URL("../../measures/shops.js", import.meta.url);

function onNewDatabase(run, store, module, name, workload) {
  return store.lend(async (database) => {
    await addShops(database, workload);
    return inFreshProcess(run, module, name, { database, workload });
  });
}

/** The worker first handles an event of every shop, so that whatever it keeps for each is there while it idles. */
export function idleWorker(input) {
  const { database, workload } = input;
  return withWorker(input, async ({ pass, measured }) => {
    await pass(measured, measured.length);
    await sleep(CHARTS_WRITTEN_MS);
    return watch(database.pid ? [process.pid, database.pid] : [process.pid], workload.seconds);
  });
}

async function compareRates(run, store, workload) {
  const many = `${whole(workload.sources)} sources`;
  const rows = [
    { name: "one source" },
    { name: many, group: "shops" },
    { name: `${many}, perSource 2`, group: "shops", perSource: 2 },
  ];
  const figures = await inRounds(run.rounds, rows, (row) =>
    onNewDatabase(run, store, SHOPS, "shops", { ...workload, ...row }),
  );
  const one = figures.get("one source");
  const passes = `${whole(workload.sources)} events with no shop cached, then ${whole(workload.events)} with all cached`;
  printTable(`${store.name}, one handler of concurrency ${CONCURRENCY}: ${passes}. Events/s, rounds: ${run.rounds}`, [
    ["", "start()", "cold", "of one source", "cached", "worst", "best", "of one source"],
    ...[...figures].map(([name, { startMs, coldRate, rate, worst, best }]) => [
      name,
      wholeMs(startMs),
      whole(coldRate),
      percent(coldRate / one.coldRate),
      ...[rate, worst, best].map(whole),
      percent(rate / one.rate),
    ]),
  ]);
  const { rate, startMs } = figures.get(many);
  run.targets.atLeast(`${store.name} with ${many} cached, of one source's rate`, rate / one.rate, 0.7, percent);
  run.targets.under(`${store.name}, start() with ${many}`, startMs, 1000, wholeMs);
}

async function watchIdling(run, store, workload) {
  if (!HAS_PROC) return skip("the idle worker", "there is no /proc to read CPU time from");
  const watched = { ...workload, group: "shops", seconds: run.seconds ?? 30 };
  const [cpu, databaseCpu] = await onNewDatabase(run, store, import.meta.url, "idleWorker", watched);
  run.targets.under(
    `${store.name}, a worker idle with ${whole(workload.sources)} sources, of a core`,
    cpu,
    0.01,
    share,
  );
  if (databaseCpu !== undefined) console.log(`PostgreSQL itself took ${share(databaseCpu)} of a core meanwhile.`);
}

export async function group(run) {
  const workload = workloadOf(run.events, { sources: run.scaled(SOURCES) });
  for (const store of run.stores) {
    await compareRates(run, store, workload);
    await watchIdling(run, store, workload);
  }
}
