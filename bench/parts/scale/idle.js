import { once } from "node:events";
import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { skip } from "../../harness/contenders.js";
import { interruption } from "../../harness/fresh.js";
import { withHooks } from "../../harness/library.js";
import { inRounds, median } from "../../harness/rounds.js";
import { seedEndpoints } from "../../harness/seed-endpoints.js";
import { startServer } from "../../harness/server.js";
import { printTable, whole } from "../../harness/tables.js";
import { cpuSeconds, HAS_PROC, peakMib } from "../../harness/usage.js";
import { expectCount } from "../../harness/workload.js";

// Start-up is not idling: the first round of background jobs, and the collections that V8 makes after a start, take
// this long.
const START_UP_MS = 25_000;

export const share = (value) => `${(100 * value).toFixed(2)}%`;
export const wholeMs = (value) => `${whole(value)} ms`;

/**
 * The server is ready once it has answered a request for an application, which needs both its token and its database.
 */
async function withReadyServer(run, database, token, use) {
  const startedAt = performance.now();
  const server = await startServer(database, run.execArgv);
  try {
    // fetch is avoided, because its first call takes time to load.
    const request = get(`${server.origin}/api/v1/app/ok-0`, {
      agent: false,
      headers: { authorization: `Bearer ${token}` },
    });
    const [response] = await once(request, "response");
    expectCount("the status of the first request", response.resume().statusCode, 200);
    return await use({ pid: server.pid, readyMs: performance.now() - startedAt });
  } finally {
    await server.stop();
  }
}

/** Measures the share of a core that each process takes. */
export async function watch(pids, seconds) {
  await sleep(START_UP_MS, null, { signal: interruption });
  const before = pids.map(cpuSeconds);
  await sleep(seconds * 1000, null, { signal: interruption });
  return pids.map((pid, i) => (cpuSeconds(pid) - before[i]) / seconds);
}

async function measure(run, database, endpoints, seconds) {
  await seedEndpoints(database, endpoints, run.sink.origin);
  const { token } = await withHooks(database, (hooks) => hooks.tokens.create({ name: "bench" }));
  const starts = [];
  for (let round = 0; round < run.rounds; round++)
    starts.push(await withReadyServer(run, database, token, ({ readyMs }) => readyMs));
  return withReadyServer(run, database, token, async ({ pid }) => {
    const [cpu, databaseCpu] = await watch(database.pid ? [pid, database.pid] : [pid], seconds);
    return { readyMs: median(starts), cpu, databaseCpu, mib: peakMib(pid) };
  });
}

export async function idle(run) {
  if (!HAS_PROC) return skip("idle", "there is no /proc to read CPU time from");
  const [endpoints, seconds] = [run.scaled(100_000), run.seconds ?? 30];
  const figures = await inRounds(1, run.stores, (store) =>
    store.lend((database) => measure(run, database, endpoints, seconds)),
  );
  const what = `with ${whole(endpoints)} endpoints`;
  printTable(`The built server, idle for ${seconds} s ${what}. CPU is a share of one core`, [
    ["", "spawn to ready", "its CPU", "PostgreSQL's CPU", "peak MiB"],
    ...[...figures].map(([name, { readyMs, cpu, databaseCpu, mib }]) => [
      name,
      wholeMs(readyMs),
      share(cpu),
      databaseCpu === undefined ? "" : share(databaseCpu),
      whole(mib),
    ]),
  ]);
  for (const [name, { readyMs, cpu }] of figures) {
    run.targets.under(`${name}, idle ${what}, of a core`, cpu, 0.01, share);
    run.targets.atMost(`${name}, ready ${what}`, readyMs, 1000, wholeMs);
  }
}
