import Database from "better-sqlite3";
import pg from "pg";
import { expect, test } from "vitest";
import { createLog } from "../../src/runtime/log.js";
import { sampleRequest, sampleSecret } from "../../src/testing/index.js";
import { isPostgres, sql } from "../support/database.js";
import { startReceiver } from "../support/receiver.js";
import { ON_SQLITE, shareServer } from "../support/shared.js";

const shared = shareServer({ sendTracestate: true });
const traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
const TRACE = { traceparent, tracestate: 'vendor=a"b' };
const MESSAGE = { eventType: "invoice.paid", payload: { amount: 1 } };
const EVENT = { type: "invoice.paid", payload: {} };

async function customer(endpoint = {}, answer?: Parameters<typeof startReceiver>[0]) {
  const [{ id: app }, receiver] = await Promise.all([
    shared.hooks.apps.create({ name: "Acme" }),
    startReceiver(answer),
  ]);
  await shared.hooks.endpoints.create(app, { uid: "main", url: receiver.url, ...endpoint });
  const traces = async (count: number) =>
    (await receiver.received(count)).map(({ headers: { traceparent, tracestate } }) => ({ traceparent, tracestate }));
  return { app, receiver, traces };
}

test("a trace reaches every attempt, alone or in a batch, and a repeat may have another", async () => {
  const { app, traces } = await customer({ retrySchedule: ["10ms"] }, (_, index) => (index === 0 ? 500 : 204));
  const post = (path: string, body: object, headers: object) =>
    shared.call("POST", `/app/${app}/${path}`, body, { ...headers });
  const first = await post("msg", MESSAGE, { ...TRACE, "idempotency-key": "k" });
  for (const other of [{}, { traceparent: traceparent.replace("4b", "5b") }])
    expect((await post("msg", MESSAGE, { ...other, "idempotency-key": "k" })).json).toEqual(first.json);
  await post("msg/batch", { messages: [MESSAGE, MESSAGE] }, TRACE);
  expect(await traces(4)).toEqual(Array(4).fill(TRACE));
  const attempts = async () => (await shared.hooks.attempts.listByMessage(app, first.json.id)).data;
  await expect.poll(attempts).toHaveLength(2);
  const shown = await shared.call("GET", `/app/${app}/msg/${first.json.id}/attempt/${(await attempts())[0].id}`);
  expect(shown.json.request.headers).toMatchObject(TRACE);
  expect((await post("msg", MESSAGE, { ...TRACE, traceparent: "nonsense" })).status).toBe(202);
  expect((await traces(5))[4]).toEqual({});
});

test("a trace goes through the outbox, and a script's parameters are as they were", async () => {
  const [{ app, receiver, traces }, { hooks, database }] = [await customer(), shared];
  const code = "function handler(w) { w.payload = w.transformationsParams; return w; }";
  await hooks.endpoints.patchTransformation(app, "main", { enabled: true, code });
  const event = { ...EVENT, transformationsParams: { n: [1] } };
  if (isPostgres(database)) {
    const tx = new pg.Client(database);
    await tx.connect();
    await tx.query("BEGIN");
    await hooks.publishBatch(app, [event], { tx, ...TRACE });
    await tx.query("COMMIT").finally(() => tx.end());
  } else {
    const tx = new Database(database);
    tx.transaction(() => hooks.publishSync(app, event, { tx, ...TRACE })).immediate();
    tx.close();
  }
  await receiver.received(1);
  await hooks.publish(app, EVENT, { traceparent });
  expect(await traces(2)).toEqual([TRACE, { traceparent }]);
  expect(receiver.arrivals.map(({ text }) => text)).toEqual(['{"n":[1]}', "{}"]);
});

test.runIf(ON_SQLITE)("an endpoint's own traceparent is not joined by the message's", async () => {
  const { app, traces } = await customer({ headers: { Traceparent: "its-own" } });
  await shared.hooks.publish(app, EVENT, TRACE);
  expect(await traces(1)).toEqual([{ traceparent: "its-own" }]);
});

test("a provider's trace reaches forwarders and handlers, and what they throw is logged without its values", async () => {
  const [{ hooks, logs }, receiver] = [shared, await startReceiver()];
  const { id } = await hooks.sources.create({ type: "stripe", config: { secret: sampleSecret("stripe") } });
  await hooks.sources.endpoints.create(id, { url: receiver.url });
  let seen: unknown;
  hooks.handle(id, "*", ({ headers, body }) => {
    seen = headers;
    const cause = Object.assign(new Error("inner-marker"), { code: "code-marker", detail: "field-marker" });
    throw new TypeError(`${body}\n    at frame-marker (file.js:1:1)`, { cause });
  });
  hooks.reconcile(id, { every: "1h" }, async function* () {
    yield* await Promise.reject<[]>(new Error("the key key-marker is wrong"));
  });
  const sample = await sampleRequest({ type: "stripe", id: "evt_payload-marker" });
  await hooks.receiver(id).fetch(new Request(sample.url, { ...sample, headers: { ...sample.headers, ...TRACE } }));
  await expect.poll(() => logs.filter(({ thrown }) => thrown).length).toBeGreaterThanOrEqual(2);
  expect([seen, (await receiver.received(1))[0].headers]).toMatchObject([TRACE, TRACE]);
  expect(logs.find(({ message }) => message === "a handler threw").thrown).toMatchObject({
    name: "TypeError",
    stack: expect.stringContaining("tracing-and-logs.test.ts"),
  });
  expect(JSON.stringify(logs)).not.toContain("marker");
});

test("the errors of drivers and parsers are logged by kind, without the values that they quote", async () => {
  const lines: string[] = [];
  const log = createLog("info", { write: (line) => void lines.push(line) });
  await sql(shared.database, "CREATE TABLE cards (number text PRIMARY KEY)");
  const faults = [
    () => sql(shared.database, "INSERT INTO cards VALUES (?), (?)", ["row-marker", "row-marker"]),
    async () => JSON.parse('{"a": marker}'),
    async () => new URL("http://user:marker@"),
    async () => new Headers({ authorization: "marker\nx" }),
    () => Promise.reject({ body: "marker" }),
  ];
  for (const fault of faults) await fault().catch((err: unknown) => log.error({ err }, "failed"));
  const errors = lines.map((line) => JSON.parse(line).err);
  expect(errors[0]).toMatchObject(
    ON_SQLITE ? { message: expect.stringContaining("cards.number") } : { code: "23505", constraint: "cards_pkey" },
  );
  expect(errors.slice(1)).toMatchObject([
    { name: "SyntaxError" },
    { code: "ERR_INVALID_URL" },
    { name: "TypeError" },
    { name: "object" },
  ]);
  expect(lines.join()).not.toContain("marker");
});
