import { Logger, makeWorkerUtils, run } from "graphile-worker";
import { openWebhookClient } from "../harness/client.js";
import { connect, untilNoRows } from "../harness/sql.js";
import { crash, jobOf, kindOf, QUEUE } from "./jobs.js";

// Version 0.17 is the last that runs on Node 20. These are the fastest of the settings tried, on two cores:
// - `addJob` is one commit and one NOTIFY for each job, and sets the pace. A pool of 4 was slower, and 24 no faster.
// - The local queue and batched completion are on. A refetch delay stops it from fetching at each NOTIFY, and gains a
//   quarter. Latency was best with neither that delay nor the local queue.
// - For slow endpoints, a concurrency above 200 was no faster. Finished jobs are always deleted.
const POOL = 10;
const USUAL = { concurrency: 24, localQueue: 2000, refetchMs: 50, completeMs: 10 };
const TUNED = {
  slow: { concurrency: 200, refetchMs: 200, completeMs: 50 },
  batch: { refetchMs: 0 },
  timed: { concurrency: 8, localQueue: -1, refetchMs: 0, completeMs: 50 },
};

// The default logger prints a line for each job.
const logger = new Logger(() => (level, message) => level === "error" && crash(message));

export async function open({ database, origin, workload }) {
  const { concurrency, localQueue, refetchMs, completeMs } = {
    ...USUAL,
    ...TUNED[kindOf(workload)],
  };
  const client = openWebhookClient(origin, workload.path);
  const connectionString = database.options.database;
  const refetchDelay =
    refetchMs > 0 ? { durationMs: refetchMs, threshold: localQueue - 1, maxAbortThreshold: Infinity } : undefined;
  const worker = {
    connectionString,
    concurrentJobs: concurrency,
    // At the default of 2 s, the last jobs of a run can wait that long.
    pollInterval: refetchMs > 0 ? refetchMs : 100,
    localQueue: { size: localQueue, refetchDelay },
    completeJobBatchDelay: completeMs,
    failJobBatchDelay: completeMs,
  };
  const taskList = { [QUEUE]: async ({ app, body }, { job }) => void (await client.deliver(job.id, app, body)) };
  const runner = await run({ preset: { worker }, taskList, logger, crontab: "", noHandleSignals: true });
  // Publishers get a pool of their own, so that fetching and completing never wait behind them.
  const publishers = await makeWorkerUtils({ connectionString, maxPoolSize: POOL, logger });
  const { sql, close } = await connect(database);
  return {
    publish: (app, payload) => publishers.addJob(QUEUE, jobOf(app, payload)),
    publishBatch: (app, payloads) =>
      publishers.addJobs(payloads.map((payload) => ({ identifier: QUEUE, payload: jobOf(app, payload) }))),
    recorded: () => untilNoRows(sql, "graphile_worker._private_jobs"),
    close: () => Promise.all([runner.stop(), publishers.release(), close(), client.close()]),
  };
}
