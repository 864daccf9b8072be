import { setTimeout as sleep } from "node:timers/promises";
import { Hookwright } from "hookwright";
import { addEndpoints, PAYLOAD, TYPE } from "./workload.js";

export const HANGING_ENDPOINTS = 200;
export const BACKLOG = 50_000;

// Longer than the default request timeout, so that a whole wave of timeouts falls inside it.
const SAMPLES = 2000;
const SAMPLE_EVERY_MS = 10;

export async function latencies(hooks, sink, count) {
  const startedAt = performance.now();
  const published = [];
  for (let i = 0; i < count; i++) {
    // Counted from when it should have been sent, so that a stalled event loop cannot hide its own delay.
    const dueAt = startedAt + i * SAMPLE_EVERY_MS;
    while (performance.now() < dueAt) await sleep(dueAt - performance.now());
    const sentAt = process.hrtime.bigint() - BigInt(Math.round((performance.now() - dueAt) * 1e6));
    published.push(hooks.publish("timed-0", { type: TYPE, payload: { ...PAYLOAD, sentAt: String(sentAt) } }));
  }
  await Promise.all(published);
  return sink.latencies(count);
}

/** A healthy endpoint's time from publish to arrival: alone, and then beside endpoints that never answer. */
export function isolation(sink, withStore) {
  return withStore(async (store) => {
    const hooks = await Hookwright.open(store.options);
    try {
      await addEndpoints(hooks, "timed", 1, sink.origin);
      await addEndpoints(hooks, "hang", HANGING_ENDPOINTS, sink.origin);
      await hooks.start();
      await latencies(hooks, sink, 100);
      const alone = await latencies(hooks, sink, SAMPLES);

      const events = Array(BACKLOG / HANGING_ENDPOINTS).fill({ type: TYPE, payload: PAYLOAD });
      for (let i = 0; i < HANGING_ENDPOINTS; i++) await hooks.publishBatch(`hang-${i}`, events);
      const beside = await latencies(hooks, sink, SAMPLES);
      if (beside.hung < HANGING_ENDPOINTS) throw new Error(`only ${beside.hung} requests hung`);
      return { alone, beside };
    } finally {
      await hooks.close({ grace: "0s" });
    }
  });
}
