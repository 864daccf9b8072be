import { Type } from "typebox";
import { expect, onTestFinished, test } from "vitest";
import { defineKind } from "../../src/destinations/kind.js";
import { KINDS } from "../../src/destinations/kinds.js";
import { sql, tablesHolding } from "../support/database.js";
import { EVENT, withEndpoint } from "../support/instance.js";

const CONFIG = { queue: "orders", password: "hunter2-hunter2" };

/** Turns the endpoint `main` into one of a kind that only this test has, whose `send` is given. */
async function withKind(send: (outgoing: any, signal: AbortSignal) => any, endpoint = {}) {
  const calls: any[] = [];
  const queue = defineKind({
    noun: "a queue",
    config: Type.Object({ queue: Type.String(), password: Type.String({ writeOnly: true }) }),
    open(config) {
      calls.push(config);
      return { send, close: async () => void calls.push("closed") };
    },
  });
  Object.assign(KINDS, { queue });
  onTestFinished(() => void Reflect.deleteProperty(KINDS, "queue"));
  const context = await withEndpoint({ start: false, endpoint: { retrySchedule: ["5ms"], ...endpoint } });
  await sql(context.database, "UPDATE hookwright.endpoints SET kind = 'queue', url = ''");
  await context.hooks.endpoints.update("acme", "main", { config: CONFIG });
  await context.hooks.start();
  return { ...context, calls };
}

const delivered = { outcome: "delivered", log: {} };

test("a destination is given its configuration and the exact bytes, and its result is logged", async () => {
  const bodies: string[] = [];
  const { publish, ended, attempts, calls, hooks } = await withKind(async ({ payload }) => {
    bodies.push(String(payload.body));
    return { outcome: "delivered", log: { url: "queue:orders", response: Buffer.from("id 7") } };
  });
  const id = await publish();
  expect(await ended(id)).toMatchObject({ status: "delivered" });
  expect(await attempts(id)).toMatchObject([{ succeeded: true, url: "queue:orders", response: "id 7" }]);
  await ended(await publish());
  expect(bodies).toEqual(Array(2).fill(JSON.stringify(EVENT.payload)));

  await hooks.endpoints.update("acme", "main", { config: { queue: "refunds" } });
  await ended(await publish());
  await hooks.close();
  expect(calls).toEqual([CONFIG, "closed", { ...CONFIG, queue: "refunds" }, "closed"]);
});

test("a configuration is checked, and its secrets are encrypted and never shown", async () => {
  const { hooks, database } = await withKind(async () => delivered);
  expect((await hooks.endpoints.get("acme", "main")).config).toEqual({ queue: "orders" });
  expect(await tablesHolding(database, CONFIG.password)).toEqual([]);
  const update = (changes: any) => hooks.endpoints.update("acme", "main", changes);
  await expect(update({ config: { queue: null } })).rejects.toThrow("config.queue: is required");
  await expect(update({ config: { qeue: "a" } })).rejects.toThrow("config.qeue: is not a known field");
  await expect(update({ clientErrors: "fail" })).rejects.toThrow("clientErrors: cannot be set on a queue");
  const http = hooks.endpoints.create("acme", { url: "https://example.com", config: {} });
  await expect(http).rejects.toThrow("config: cannot be set on an HTTP endpoint");
});

test("each outcome ends a delivery in its own way, and a refused message is not held against the endpoint", async () => {
  const { publish, ended, attempts, hooks } = await withKind(async ({ payload }) => ({
    outcome: JSON.parse(payload.body),
    log: { error: { code: "connection_failed", message: "No\0" } },
  }));
  async function fate(outcome: string) {
    const id = await publish({ payload: outcome });
    const { reason } = await ended(id);
    const { failingSince, disabledReason } = await hooks.endpoints.get("acme", "main");
    return [reason, (await attempts(id)).length, failingSince !== null, disabledReason];
  }
  expect(await fate("rejected")).toEqual(["rejected", 1, false, null]);
  expect(await fate("retry")).toEqual(["exhausted", 2, true, null]);
  expect(await fate("gone")).toEqual(["gone", 1, true, "gone"]);
});

test("a send that throws, rejects or gives no result fails one attempt, and the retry delivers", async () => {
  const faults = [
    () => {
      throw new Error("thrown");
    },
    () => Promise.reject("rejected"),
    async () => undefined,
  ];
  const send = async () => delivered;
  const steps = [...faults, send];
  const { publish, ended, attempts, logs } = await withKind(() => steps.shift()!(), {
    retrySchedule: Array(3).fill("5ms"),
  });
  const id = await publish();
  expect(await ended(id)).toMatchObject({ status: "delivered" });
  expect((await attempts(id)).map(({ error }) => error?.code)).toEqual(["internal", "internal", "internal", undefined]);
  expect(logs.filter(({ message }) => message === "a message could not be sent")).toHaveLength(3);
});

test("a send that hangs is aborted at its timeout and at shutdown, and can log nothing afterwards", async () => {
  const signals: AbortSignal[] = [];
  const hang = (outgoing: any, signal: AbortSignal) => {
    signal.addEventListener("abort", () => setImmediate(() => outgoing.repeat({})));
    return new Promise(() => signals.push(signal));
  };
  const { publish, ended, attempts, hooks, database } = await withKind(hang, { requestTimeout: "20ms" });
  const id = await publish();
  await ended(id);
  expect((await attempts(id)).map(({ error }) => error?.code)).toEqual(["timeout", "timeout"]);

  await hooks.endpoints.update("acme", "main", { requestTimeout: "5m" });
  await publish();
  await expect.poll(() => signals.length).toBe(3);
  await hooks.close({ grace: "0s" });
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, true, true]);
  expect(await sql(database, "SELECT node_id FROM hookwright.pending")).toEqual([{ node_id: null }]);
});

test("an endpoint of a kind that this release lacks is tried, and the log says why that fails", async () => {
  const { publish, ended, logs } = await withKind(async () => delivered);
  Reflect.deleteProperty(KINDS, "queue");
  expect(await ended(await publish())).toMatchObject({ reason: "exhausted" });
  expect(JSON.stringify(logs)).toContain("cannot send to an endpoint of the kind queue");
});
