import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import { openWebhookClient } from "../harness/client.js";
import { until } from "../harness/sql.js";
import { crash, jobOf, kindOf, QUEUE } from "./jobs.js";

// These are the fastest of the settings tried, on two cores:
// - A worker fetches one job at a time until it is full, so several small ones beat one large one, most of all on
//   batches. One worker with a concurrency of 1,000 was a fifth slower.
// - Finished jobs are kept, as ours are. Removing them was no faster.
// - ioredis's auto-pipelining was 10% to 17% slower, so it is off. BullMQ already finishes a job and fetches the next
//   in one call.
const USUAL = { workers: 4, concurrency: 64 };
const TUNED = {
  slow: { workers: 16, concurrency: 128 },
  sequential: { workers: 1 },
  timed: { workers: 1, concurrency: 8 },
};

export async function open({ database, origin, workload }) {
  const { workers, concurrency } = {
    ...USUAL,
    ...TUNED[kindOf(workload)],
  };
  const client = openWebhookClient(origin, workload.path);
  const connections = [];
  function connect() {
    connections.push(new Redis(database.port, "127.0.0.1", { maxRetriesPerRequest: null }));
    return connections.at(-1);
  }
  const queue = new Queue(QUEUE, { connection: connect(), defaultJobOptions: { attempts: 10 } });
  const handle = ({ id, data }) => client.deliver(id, data.app, data.body);
  const running = Array.from({ length: workers }, () =>
    new Worker(QUEUE, handle, { connection: connect(), concurrency })
      .on("error", crash)
      .on("failed", (_, error) => crash(error)),
  );
  await Promise.all([queue, ...running].map((each) => each.waitUntilReady()));
  return {
    publish: (app, payload) => queue.add("send", jobOf(app, payload)),
    publishBatch: (app, payloads) =>
      queue.addBulk(payloads.map((payload) => ({ name: "send", data: jobOf(app, payload) }))),
    recorded: () => until(async () => (await queue.getJobCountByTypes("waiting", "active", "delayed")) === 0),
    async close() {
      await Promise.all([queue, ...running].map((each) => each.close()));
      for (const connection of connections) connection.disconnect();
      await client.close();
    },
  };
}
