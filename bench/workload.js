import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

export const PUBLISHERS = 64;
export const ENDPOINTS = 100;
export const WARM_UP = 10_000;
export const TYPE = "invoice.paid";

const MAX_DRAIN_MS = 120_000;

/** Exactly 1 KiB as JSON. */
export const PAYLOAD = (() => {
  const lines = Array.from({ length: 8 }, (_, i) => ({
    id: `il_${i}`,
    description: "Seats for one month",
    amount: 1990 + i,
    quantity: 1,
  }));
  const payload = { id: "in_1042", customer: "cus_77", currency: "usd", paid: true, lines, memo: "" };
  return { ...payload, memo: "x".repeat(1024 - JSON.stringify(payload).length) };
})();

export async function startSink() {
  const child = fork(new URL("sink-process.js", import.meta.url), { execArgv: [] });
  const [port] = await once(child, "message");
  /** What has arrived since the last call. */
  async function take() {
    child.send("take");
    return (await once(child, "message"))[0];
  }
  async function latencies(count) {
    await sleep(1000);
    const { latenciesMs, hung } = await take();
    expectCount("timed requests at the sink", latenciesMs.length, count);
    latenciesMs.sort((a, b) => a - b);
    return {
      p50: latenciesMs[Math.floor(count * 0.5)],
      p99: latenciesMs[Math.floor(count * 0.99)],
      max: latenciesMs.at(-1),
      hung,
    };
  }
  return { origin: `http://127.0.0.1:${port}`, take, latencies, stop: () => child.disconnect() };
}

export async function concurrently(count, send) {
  let next = 0;
  const publisher = async () => {
    while (next < count) await send(next++);
  };
  await Promise.all(Array.from({ length: PUBLISHERS }, publisher));
}

export function expectCount(what, actual, expected) {
  if (actual !== expected) throw new Error(`${what}: ${actual}, and there should be ${expected}`);
}

/** Events a second, from the first publish to the last recorded result, after a warm-up. */
export async function endToEndRate({ store, sink, count, publish }) {
  async function run(events) {
    const startedAt = performance.now();
    await concurrently(events, publish);
    while ((await store.sql("SELECT 1 FROM hookwright.pending LIMIT 1")).length > 0) {
      if (performance.now() - startedAt > MAX_DRAIN_MS) throw new Error("the deliveries did not finish");
      await sleep(5);
    }
    const seconds = (performance.now() - startedAt) / 1000;
    expectCount("requests at the sink", (await sink.take()).count, events);
    return events / seconds;
  }
  await run(WARM_UP);
  const rate = await run(count);
  const [{ n }] = await store.sql("SELECT count(*) AS n FROM hookwright.attempts WHERE status_code = 204");
  expectCount("successful attempts in the log", Number(n), WARM_UP + count);
  return rate;
}

export async function addEndpoints(hooks, name, count, origin) {
  await concurrently(count, async (i) => {
    await hooks.apps.create({ uid: `${name}-${i}`, name });
    await hooks.endpoints.create(`${name}-${i}`, { url: `${origin}/${name}/${i}` });
  });
}

/** A POST through undici's `dispatch`, the cheapest way that it has. */
export function post(dispatcher, path, headers, body, expectedStatus) {
  return new Promise((resolve, reject) => {
    dispatcher.dispatch(
      { method: "POST", path, headers, body },
      {
        onRequestStart() {},
        onResponseStart(_, status) {
          if (status !== expectedStatus) reject(new Error(`${path} answered ${status}`));
        },
        onResponseEnd: resolve,
        onResponseError: (_, error) => reject(error),
      },
    );
  });
}
