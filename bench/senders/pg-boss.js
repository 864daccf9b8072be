import PgBoss from "pg-boss";
import { openWebhookClient } from "../harness/client.js";
import { connect, untilNoRows } from "../harness/sql.js";
import { concurrently } from "../harness/workload.js";
import { crash, jobOf, kindOf, QUEUE } from "./jobs.js";

// Version 10 is the last that runs on Node 20. These are the fastest of the settings tried, on two cores:
// - `send` is one commit for each job, and sets the pace. Pools of 4 and 24 were no faster than 10.
// - One worker with large batches, each completed by one statement, beat several with small ones.
// - It polls as often as it allows, and without priorities, which it would have to sort by.
// - `notify` wakes the worker after each publish, which only a publisher in the worker's process can do. That cuts the
//   latency from 200 ms to 4, but halves a sequential publisher's rate.
const POOL = 10;
const USUAL = { workers: 1, batchSize: 5000, inFlight: 64, notify: false };
const TUNED = {
  slow: { workers: 2, batchSize: 2000, inFlight: 256 },
  batch: { notify: true },
  timed: { notify: true },
};

export async function open({ database, origin, workload }) {
  const { workers, batchSize, inFlight, notify } = { ...USUAL, ...TUNED[kindOf(workload)] };
  const client = openWebhookClient(origin, workload.path);
  const boss = new PgBoss({ connectionString: database.options.database, max: POOL, schedule: false });
  await boss.on("error", crash).start();
  await boss.createQueue(QUEUE, { retryLimit: 9 });
  const { sql, close } = await connect(database);

  const ids = [];
  async function handle(jobs, worker) {
    await concurrently(
      jobs.length,
      (i) => client.deliver(jobs[i].id, jobs[i].data.app, jobs[i].data.body),
      inFlight,
    ).catch(crash);
    // Without this, the worker would sleep out its polling interval with work waiting.
    boss.notifyWorker(ids[worker]);
  }
  for (let worker = 0; worker < workers; worker++) {
    const options = { batchSize, pollingIntervalSeconds: 0.5, priority: false };
    ids.push(await boss.work(QUEUE, options, (jobs) => handle(jobs, worker)));
  }
  let turn = 0;
  const wake = () => notify && boss.notifyWorker(ids[turn++ % workers]);
  return {
    publish: (app, payload) => boss.send(QUEUE, jobOf(app, payload)).then(wake),
    publishBatch: (app, payloads) =>
      boss.insert(payloads.map((payload) => ({ name: QUEUE, data: jobOf(app, payload) }))).then(wake),
    recorded: () => untilNoRows(sql, `pgboss.job WHERE name = '${QUEUE}' AND state <> 'completed'`),
    close: () => Promise.all([boss.stop({ graceful: false }), close(), client.close()]),
  };
}
