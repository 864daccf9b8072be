import { randomUUID } from "node:crypto";
import * as v1 from "svix";
import * as v2 from "svix-v2";
import { afterEach, expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../../src/domain/quantities.js";
import { PermanentError } from "../../src/index.js";
import { drain } from "../../src/testing/index.js";
import { sql } from "../support/database.js";
import { TOKEN } from "../support/http.js";
import { startReceiver } from "../support/receiver.js";
import { ON_SQLITE, shareServer } from "../support/shared.js";
import { addSource } from "../support/sources.js";

const server = shareServer();
const EVENT = { type: "a", payload: { card: "private" } };
const QUICK = Array(4).fill("1ms");

async function after(ms = 0) {
  server.clock.jump(ms);
  await drain(server.hooks);
}

afterEach(async () => {
  const { apps, sources, operations } = server.hooks;
  for (const { id, kind } of (await operations.endpoints.list()).data)
    if (kind === "http") await operations.endpoints.delete(id);
  for (const owners of [apps, sources]) for (const { id } of (await owners.list()).data) await owners.delete(id);
  await after(5 * MINUTE);
});

/** Adds an operational endpoint. Its result reads the `data` of the events that arrived, of one type or of all. */
async function subscribe(...eventTypes: string[]) {
  const receiver = await startReceiver();
  await server.hooks.operations.endpoints.create({ url: receiver.url, eventTypes });
  const bodies = () => receiver.arrivals.map(({ text }) => JSON.parse(text));
  const heard = (type?: string) => bodies().flatMap((body) => ((type ?? body.type) === body.type ? body.data : []));
  return Object.assign(heard, { bodies });
}

async function customer(answer: (arrival: any, index: number) => number, settings = {}) {
  const { hooks } = server;
  const receiver = await startReceiver(answer);
  const { id: appId, uid: appUid } = await hooks.apps.create({ uid: randomUUID(), name: "A" });
  const url = receiver.url.replace("//", "//user:private@");
  const { id: endpointId } = await hooks.endpoints.create(appId, { uid: "main", url, ...settings });
  return {
    receiver,
    appId,
    endpointId,
    names: { appId, appUid, endpointId, endpointUid: "main" },
    publish: (event = {}) => hooks.publish(appId, { ...EVENT, ...event }),
  };
}

/** Passes an event through the SDK's model and back. The model drops unknown fields, and throws on many missing ones. */
async function throughModel({ type, data }: any) {
  const name = `${type.replace(/[._](.)/g, (_: string, letter: string) => letter.toUpperCase())}Event`;
  const model: any = Object.entries(await import(`../../node_modules/svix/dist/models/${name}.js`)).find(([key]) =>
    key.endsWith("Serializer"),
  )?.[1];
  return JSON.parse(JSON.stringify(model._toJsonObject(model._fromJsonObject({ type, data })))).data;
}

test.each([
  { version: "1.99", sdk: v1 as any, types: "filterTypes", put: "update", setHeaders: "updateHeaders" },
  { version: "2.5", sdk: v2 as any, types: "eventTypes", put: "upsert", setHeaders: "setHeaders" },
])("the SDK $version manages an operational endpoint, and verifies what it gets", async (names) => {
  const { sdk, types, put, setHeaders } = names;
  const { endpoint } = new sdk.Svix(TOKEN, { serverUrl: server.url }).operationalWebhook;
  const receiver = await startReceiver();
  const input = { url: receiver.url, uid: "ops", [types]: ["endpoint.deleted"] };
  const created = await endpoint.create(input);
  expect([await endpoint.get("ops"), (await endpoint.list()).data]).toEqual([created, [created]]);
  await endpoint[put](created.id, { ...input, [types]: ["endpoint.created"] });
  await endpoint[setHeaders]("ops", { headers: { "x-team": "red" } });
  expect((await endpoint.getHeaders("ops")).headers).toEqual({ "x-team": "red" });
  await endpoint.rotateSecret("ops", {});

  const { names: data } = await customer(() => 204);
  await after();
  const [{ text, headers, id }] = receiver.arrivals;
  new sdk.Webhook((await endpoint.getSecret("ops")).key).verify(text, headers);
  const body = { type: "endpoint.created", data };
  expect([JSON.parse(text), headers["x-team"]]).toEqual([body, "red"]);
  expect((await server.call("GET", `/operational-webhook/msg/${id}`)).json.payload).toEqual(body);
  await endpoint.delete("ops");
  await expect(endpoint.get("ops")).rejects.toMatchObject({ code: 404 });
});

test.runIf(ON_SQLITE)("a type that does not exist is refused, and the operator is no application", async () => {
  const { call, hooks } = server;
  const input = { url: server.url, eventTypes: ["alert.*", "alerts.*"] };
  expect((await call("POST", "/operational-webhook/endpoint", input)).json.detail).toMatchObject([
    { loc: ["body", "eventTypes", "1"] },
  ]);
  expect(() => hooks.operations.handle("alerts.*", () => {})).toThrow(/matches no operational event/);
  expect((await call("POST", "/app/ops_main/msg", { eventType: "a", payload: {} })).status).toBe(404);
});

test("nothing is written unless an enabled endpoint subscribes", async () => {
  const { hooks, database } = server;
  const wanted = async () => (await sql(database, "SELECT kind FROM hookwright.wanted_notices")).map((row) => row.kind);
  const { id } = await hooks.operations.endpoints.create({ url: server.url, eventTypes: ["alert.key.*"] });
  expect(await wanted()).toEqual(["blocked"]);
  await hooks.operations.endpoints.update(id, { disabled: true });
  expect(await wanted()).toEqual([]);

  const sequence = ON_SQLITE
    ? "SELECT seq FROM sqlite_sequence WHERE name = 'hookwright_notices'"
    : "SELECT last_value FROM hookwright.notices_id_seq";
  const before = await sql(database, sequence);
  await (await customer(() => 410)).publish({ orderingKey: "k" });
  await after();
  expect(await sql(database, sequence)).toEqual(before);
});

test("Svix's attempt events come once for each message and endpoint, and a resend raises none", async () => {
  const { hooks } = server;
  const heard = await subscribe("message.*", "ingest.message.*");
  const { receiver, appId, names, publish } = await customer((_, n) => (n === 4 ? 204 : 503), { retrySchedule: QUICK });
  const source = await addSource(hooks, "generic-webhook");
  const forwarder = await hooks.sources.endpoints.create(source.id, {
    url: (await startReceiver(() => 410)).url,
    retrySchedule: QUICK,
  });
  const mended = await publish({ eventId: "one" });
  await source.post({ body: "{}" });
  await expect.poll(() => receiver.arrivals.length).toBe(5);
  await after();
  const lost = await publish();
  await expect.poll(async () => (await hooks.deliveries.listByMessage(appId, lost.id)).data[0].status).toBe("failed");
  for (const status of [503, 204]) {
    receiver.answer = () => status;
    await hooks.deliveries.resend(appId, lost.id, "main");
    await after();
  }

  const { endpointUid: _, ...common } = names;
  async function about({ id, eventId }: any, index: number) {
    const attempt = (await hooks.attempts.listByMessage(appId, id)).data.reverse()[index];
    const lastAttempt = {
      id: attempt.id,
      responseStatusCode: attempt.statusCode,
      timestamp: attempt.startedAt.toJSON(),
    };
    return { ...common, msgId: id, msgEventId: eventId, lastAttempt };
  }
  expect(heard("message.attempt.failing")).toEqual([await about(mended, 3), await about(lost, 3)]);
  expect(heard("message.attempt.recovered")).toEqual([await about(mended, 4)]);
  expect(heard("message.attempt.exhausted")).toEqual([await about(lost, 4)]);
  await expect.poll(() => heard()).toHaveLength(6);
  expect(heard("ingest.message.attempt.exhausted")).toMatchObject([
    { sourceId: source.id, endpointId: forwarder.id, lastAttempt: { responseStatusCode: 410 } },
  ]);
  for (const body of heard.bodies()) expect(await throughModel(body)).toEqual({ ...body.data, sourceUid: undefined });
});

test("changes to an endpoint, and the end of a task, have Svix's events", async () => {
  const { hooks } = server;
  const heard = await subscribe("endpoint.*", "background_task.*", "alert.endpoint.disabled");
  const { appId, names, publish } = await customer(() => 410);
  await publish();
  await after();
  await hooks.endpoints.update(appId, "main", { disabled: false, paused: true });
  const task = await hooks.deliveries.recover(appId, "main", { since: new Date(0) });
  await after();
  await hooks.endpoints.update(appId, "main", { disabled: true });
  await Promise.allSettled([1, 2].map(() => hooks.endpoints.delete(appId, "main")));
  await after();

  for (const name of ["created", "enabled", "deleted"]) expect(heard(`endpoint.${name}`)).toEqual([names]);
  expect(heard("endpoint.updated")).toEqual([names, names]);
  expect(heard("endpoint.disabled")).toEqual([
    { ...names, trigger: "automatic", failSince: expect.any(String) },
    { ...names, trigger: "manual", failSince: null },
  ]);
  expect(heard("alert.endpoint.disabled")).toMatchObject([{ count: 1, reasons: { gone: 1 }, items: [names] }]);
  expect(heard("background_task.finished")).toEqual([
    { taskId: task.id, task: "endpoint.recover", status: "finished", data: { messagesSent: 1 } },
  ]);
  for (const body of heard.bodies())
    if (!body.type.startsWith("alert.")) expect(await throughModel(body)).toEqual(body.data);
});

test("a task tells of its end once, though it is cancelled afterwards", async () => {
  const { deliveries, endpoints, tasks } = server.hooks;
  const heard = await subscribe("background_task.*");
  const { appId, publish } = await customer(() => 422);
  await publish();
  await after();
  await endpoints.update(appId, "main", { paused: true });
  const finished = await deliveries.recover(appId, "main", { since: new Date(0) });
  await after();
  expect(await tasks.cancel(finished.id)).toMatchObject({ status: "failed", messagesSent: 0 });
  await after();
  expect(heard()).toMatchObject([{ taskId: finished.id, status: "finished" }]);
});

test("alerts are grouped, count everything, and forget a deleted application", async () => {
  const heard = await subscribe("alert.delivery.failed", "alert.key.blocked");
  const [kept, deleted] = [await customer(() => 422), await customer(() => 422)];
  const first = await kept.publish({ orderingKey: "first" });
  await after();
  expect(heard("alert.key.blocked")).toMatchObject([
    { count: 1, truncated: false, items: [{ ...kept.names, orderingKey: "first", msgId: first.id }] },
  ]);
  await deleted.publish();
  const events = Array.from({ length: 60 }, (_, n) => ({ ...EVENT, orderingKey: `k${n}` }));
  await server.hooks.publishBatch(kept.appId, events);
  await after();
  await server.hooks.apps.delete(deleted.appId);
  await after(4 * MINUTE);
  expect(heard()).toHaveLength(2);

  await after(MINUTE);
  const [, failed] = heard("alert.delivery.failed");
  expect(failed).toMatchObject({ count: 61, reasons: { rejected: 61 }, items: [{ ...kept.names, count: 60 }] });
  const [, blocked] = heard("alert.key.blocked");
  expect([blocked.count, blocked.items.length, blocked.truncated]).toEqual([60, 50, true]);
  await after(HOUR);
  expect(heard()).toHaveLength(4);
  expect(JSON.stringify(heard())).not.toContain("private");
});

test("an endpoint is failing after a minute, and has recovered only after that was said and a success", async () => {
  const { hooks } = server;
  const heard = await subscribe("alert.endpoint.*");
  const story = () => heard.bodies().map(({ type, data }) => [type.slice(15), ...data.items.map((i: any) => i.appId)]);
  const slow = { retrySchedule: ["20d"] };
  const [a, blip] = [await customer(() => 500, slow), await customer((_, n) => (n ? 204 : 500), slow)];
  const b = await customer((_, n) => (n ? 204 : 404), { retrySchedule: [] });
  for (const { publish } of [a, blip, blip]) await publish().then(() => after());
  expect(story()).toEqual([]);
  await after(MINUTE);
  expect(story()).toEqual([["failing", a.appId]]);

  // B's endpoint fails a delivery for good and then succeeds, both before the next alert may be sent.
  for (const { publish } of [b, b]) await publish().then(() => after());
  await hooks.endpoints.update(a.appId, "main", { url: (await startReceiver()).url });
  await after(MINUTE);
  expect(story()).toHaveLength(1);
  await after(4 * MINUTE);
  await a.publish();
  await after();
  await after(5 * MINUTE);
  expect(story().slice(1)).toEqual([
    ["failing", b.appId],
    ["recovered", b.appId],
    ["recovered", a.appId],
  ]);
});

test("refused outbox rows and reconciliation are reported without their text", async () => {
  const { hooks, database } = server;
  const heard = await subscribe("alert.outbox.*", "alert.reconciliation.*");
  await sql(database, "INSERT INTO hookwright.outbox (app, type, data) VALUES ('nobody', 'a', 'private')");
  const source = await addSource(hooks, "stripe");
  hooks.reconcile(source.id, { every: "1h" }, async function* () {
    for (const id of ["evt_1", "evt_2"]) yield { payload: { id, type: "a" } };
    throw new Error("private");
  });
  await after();
  await after(HOUR + MINUTE);
  const [[row], [run]] = [
    (await hooks.outbox.listRefused()).data,
    (await hooks.sources.reconciliations.list(source.id)).data,
  ];
  const items = [{ sourceId: source.id, name: run.name, reconciliationId: run.id }];
  expect(heard("alert.outbox.refused")).toMatchObject([{ count: 1, items: [{ rowId: row.id }] }]);
  expect(heard("alert.reconciliation.gaps")).toMatchObject([{ count: 2, items }]);
  expect(heard("alert.reconciliation.failed")).toMatchObject([{ count: 1, items }]);
  expect(JSON.stringify(heard())).not.toContain("private");
});

test("a delivery that expires is in the alert, and has no attempt to be exhausted by", async () => {
  const heard = await subscribe("alert.delivery.failed", "message.*");
  await (await customer(() => 204, { paused: true })).publish();
  await after();
  await after(31 * DAY);
  await expect.poll(() => heard()).toMatchObject([{ count: 1, reasons: { expired: 1 } }]);
});

test("no event causes another: not by a failing endpoint, handler, or source of our own", async () => {
  const { hooks } = server;
  const { operations, sources } = hooks;
  const [gone, refusing] = [await startReceiver(() => 410), await startReceiver(() => 500)];
  // The source `ours` receives the operational events and forwards them to `second`, whose own forwarder fails.
  const [ours, second] = [await addSource(hooks, "generic-webhook"), await addSource(hooks, "generic-webhook")];
  await sources.endpoints.create(ours.id, { url: second.url });
  await sources.endpoints.create(second.id, { url: refusing.url, retrySchedule: [] });
  const { publish } = await customer(() => 404, { retrySchedule: [] });
  const handled: unknown[] = [];
  hooks.handle(ours.id, "*", () => Promise.reject(new PermanentError("no")));
  operations.handle(
    "alert.delivery.*",
    ({ type, data, attempt }) => {
      handled.push([type, data.count, attempt]);
      throw new Error("no");
    },
    { retrySchedule: ["1s"] },
  );
  await after();
  await operations.endpoints.create({ url: ours.url });
  const { id } = await operations.endpoints.create({ url: gone.url, retrySchedule: ["1s"] });
  const since = new Date(server.clock.now());

  await publish();
  for (const ms of [0, 6 * MINUTE, 6 * MINUTE]) await after(ms);
  expect((await operations.messages.list({ after: since })).data.map(({ type }) => type).sort()).toEqual([
    "alert.delivery.failed",
    "alert.endpoint.failing",
    "message.attempt.exhausted",
  ]);
  expect(handled).toEqual([1, 2].map((attempt) => ["alert.delivery.failed", 1, attempt]));
  expect([gone.arrivals.length, refusing.arrivals.length]).toEqual([6, 3]);
  expect((await operations.endpoints.get(id)).disabled).toBe(false);

  // Another installation's event is an event like any other.
  await second.post({ body: "{}", headers: { "x-hookwright-operational": "ep_elsewhere" } });
  await after();
  const exhausted = await operations.messages.list({ after: since, eventTypes: ["ingest.message.attempt.exhausted"] });
  expect(exhausted.data).toHaveLength(1);
});
