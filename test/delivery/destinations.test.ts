import { expect, test } from "vitest";
import { defineDestination, PermanentError, RetryAfter } from "../../src/index.js";
import { verify } from "../../src/signatures/index.js";
import { sql, tablesHolding } from "../support/database.js";
import { addEndpoint, EVENT, openInstance } from "../support/instance.js";

const CONFIG = { queue: "orders", password: "hunter2-hunter2" };

/** An instance whose endpoint `main` is of a kind that only this test has. `calls` lists each opening and closing. */
async function withKind(send: (message: any, signal: AbortSignal) => any, endpoint = {}) {
  const calls: any[] = [];
  const queue = defineDestination({
    kind: "queue",
    title: "A queue",
    config: {
      type: "object",
      properties: { queue: { type: "string" }, password: { type: "string", writeOnly: true } },
      required: ["queue"],
    },
    describe: (config) => `queue:${config.queue}`,
    open(config) {
      calls.push(config);
      return { send, close: () => calls.push("closed") };
    },
  });
  const instance = await openInstance({ destinations: [queue] });
  const fields = { kind: "queue", config: CONFIG, retrySchedule: ["5ms"], ...endpoint };
  const context = await addEndpoint(instance, {} as any, fields);
  await context.hooks.start();
  return { ...context, calls };
}

test("a destination is given its configuration, the exact bytes and a signature, and the other side's id is logged", async () => {
  const given: any[] = [];
  const { publish, ended, attempts, calls, hooks } = await withKind(async (message) => `id ${given.push(message)}`);
  const id = await publish({ orderingKey: "order-1" });
  expect(await ended(id)).toMatchObject({ status: "delivered" });
  expect(await attempts(id)).toMatchObject([{ succeeded: true, url: "queue:orders", response: "id 1" }]);
  const [{ body, headers }] = given;
  expect(given[0]).toMatchObject({ id, type: EVENT.type, orderingKey: "order-1", deduplicationId: id });
  expect(String(body)).toBe(JSON.stringify(EVENT.payload));
  const secret = await hooks.endpoints.getSecret("acme", "main");
  await expect(verify({ scheme: "standard", secret, body, headers })).resolves.toBeUndefined();

  await hooks.endpoints.update("acme", "main", { config: { queue: "refunds" } });
  await ended(await publish());
  await hooks.close();
  expect(calls).toEqual([CONFIG, "closed", { ...CONFIG, queue: "refunds" }, "closed"]);
});

test("a retry keeps its deduplication id, and each replay gets one of its own", async () => {
  const ids: string[] = [];
  const { publish, ended, attempted, hooks } = await withKind(async ({ deduplicationId }) => {
    if (ids.push(deduplicationId) === 1) throw new Error("not now");
  });
  const id = await publish();
  await ended(id);
  for (const count of [3, 4]) {
    await hooks.deliveries.resend("acme", id, "main");
    await attempted(id, count);
  }
  expect(ids.slice(0, 2)).toEqual([id, id]);
  expect(new Set(ids).size).toBe(3);
});

test("a configuration is checked, and its secrets are encrypted and never shown, also in a client's error", async () => {
  const { hooks, database, publish, attempted } = await withKind(() => {
    throw new Error(`${CONFIG.password} is wrong`);
  });
  const [{ error }] = await attempted(await publish(), 1);
  expect(error).toMatchObject({ code: "destination_error", message: expect.stringContaining("is wrong") });
  expect(await hooks.endpoints.get("acme", "main")).toMatchObject({
    config: { queue: "orders" },
    configSecrets: ["password"],
  });
  expect(await tablesHolding(database, CONFIG.password)).toEqual([]);
  const update = (changes: any) => hooks.endpoints.update("acme", "main", changes);
  await expect(update({ config: { queue: null } })).rejects.toThrow("config.queue: is required");
  await expect(update({ config: { qeue: "a" } })).rejects.toThrow("config.qeue: is not a known field");
  await expect(update({ clientErrors: "fail" })).rejects.toThrow("clientErrors: cannot be set on an endpoint of");
  const http = hooks.endpoints.create("acme", { url: "https://example.com", config: {} });
  await expect(http).rejects.toThrow("config: cannot be set on an HTTP endpoint");
});

test("a message that the target can never take fails at once, and is not held against the endpoint", async () => {
  const { publish, ended, attempts, hooks } = await withKind(async ({ body }) => {
    throw JSON.parse(body) === "large" ? new PermanentError("It is too large.") : new Error("No\0");
  });
  async function fate(payload: string) {
    const id = await publish({ payload });
    const { reason } = await ended(id);
    const { failingSince } = await hooks.endpoints.get("acme", "main");
    return [reason, (await attempts(id)).length, failingSince !== null];
  }
  expect(await fate("large")).toEqual(["rejected", 1, false]);
  expect(await fate("other")).toEqual(["exhausted", 2, true]);
});

test("whatever a send throws fails one attempt, and the retry delivers", async () => {
  const steps = [
    () => {
      throw new Error("thrown");
    },
    () => Promise.reject("rejected"),
    () => Promise.reject(new RetryAfter("5ms")),
    async () => undefined,
  ];
  const { publish, ended, attempts } = await withKind(() => steps.shift()!(), { retrySchedule: Array(3).fill("5ms") });
  const id = await publish();
  expect(await ended(id)).toMatchObject({ status: "delivered" });
  expect((await attempts(id)).map(({ error }) => error?.code)).toEqual([
    ...Array(3).fill("destination_error"),
    undefined,
  ]);
});

test("a send that hangs is aborted at its timeout and at shutdown, and its client is replaced", async () => {
  const signals: AbortSignal[] = [];
  const hang = (_message: any, signal: AbortSignal) => new Promise(() => signals.push(signal));
  const { publish, ended, attempts, hooks, database, calls } = await withKind(hang, { requestTimeout: "200ms" });
  const id = await publish();
  await ended(id);
  expect((await attempts(id)).map(({ error }) => error?.code)).toEqual(["timeout", "timeout"]);
  await expect.poll(() => calls).toEqual([CONFIG, "closed", CONFIG, "closed"]);

  await hooks.endpoints.update("acme", "main", { requestTimeout: "5m" });
  await publish();
  await expect.poll(() => signals.length).toBe(3);
  await hooks.close({ grace: "0s" });
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, true, true]);
  expect(await sql(database, "SELECT node_id FROM hookwright.pending")).toEqual([{ node_id: null }]);
});

test("a process that lacks an endpoint's kind shows it without its secrets, and the log says why it cannot send", async () => {
  const first = await withKind(async () => {});
  await first.hooks.close();
  const { hooks, logs } = await openInstance({ database: first.database });
  await hooks.start();
  expect((await hooks.endpoints.get("acme", "main")).config).toEqual({ queue: "orders" });
  await hooks.publish("acme", EVENT);
  await expect.poll(() => JSON.stringify(logs)).toContain("cannot send to an endpoint of the kind queue");
});

test("an application can test only five connections at once", async () => {
  let open!: () => void;
  const answered = new Promise<void>((resolve) => (open = resolve));
  const config = { type: "object", properties: {} } as const;
  const slow = defineDestination({
    kind: "slow",
    title: "Slow",
    config,
    open: () => ({ send: async () => {}, test: () => answered }),
  });
  const { hooks } = await openInstance({ destinations: [slow] });
  await hooks.apps.create({ uid: "acme", name: "Acme" });
  const tests = Array.from({ length: 6 }, () => hooks.endpoints.testConnection("acme", { kind: "slow" }));
  await expect(Promise.race(tests)).rejects.toMatchObject({ code: "overloaded" });
  open();
  expect((await Promise.allSettled(tests)).filter(({ status }) => status === "fulfilled")).toHaveLength(5);
  expect(await hooks.endpoints.testConnection("acme", { kind: "slow" })).toEqual({ error: null });
});
