import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import pino from "pino";
import { expect, onTestFinished, test } from "vitest";
import { createServer } from "../../src/api/server.js";
import { DAY, HOUR, MINUTE } from "../../src/domain/quantities.js";
import { drain } from "../../src/testing/index.js";
import { customer } from "../support/customer.js";
import { breakUpdates, count, sql } from "../support/database.js";
import { TOKEN } from "../support/http.js";
import { EVENT, openInstance } from "../support/instance.js";
import { HAS } from "../support/parts.js";
import { ON_SQLITE, shareServer } from "../support/shared.js";
import { addSource } from "../support/sources.js";

const server = shareServer({ retention: "2d" });
const get = async (path: string) => (await server.call("GET", path)).json;
const byPayload = ({ text }: { text: string }) => +text;
const attention = async (id: string) => (await get("/overview")).attention.filter(({ owner }: any) => owner?.id === id);

/** On a busy machine, starting the reader's thread can take longer than a scrape waits. */
const warm = (hooks: typeof server.hooks) => hooks.overview.get();

/** Gives a function that says how much a sample has risen by since this call. */
async function risen() {
  await warm(server.hooks);
  const sample = (text: string, name: string) => Number(text.split(`\nhookwright_${name} `)[1]?.split("\n")[0]);
  const before = await server.hooks.metrics();
  return async (name: string) => sample(await server.hooks.metrics(), name) - sample(before, name);
}

test("what is sent is counted once for its endpoint, its application, its direction and the metrics", async () => {
  const { hooks, call } = server;
  const rise = await risen();
  const { app, publish, receiver } = await customer(hooks, { retrySchedule: ["1h"] }, byPayload);
  await hooks.endpoints.create(app, { url: receiver.url, eventTypes: ["other"] });
  await publish({ payload: 200, type: "other", eventId: "e" });
  await expect(publish({ eventId: "e" })).rejects.toMatchObject({ code: "conflict" });
  for (const _ of [1, 2]) await hooks.publish(app, { ...EVENT, payload: 422 }, { idempotencyKey: "k" });
  await publish({ payload: 500 });
  expect((await call("POST", `/app/${app}/msg`, { payload: {} })).status).toBe(422);
  expect((await call("POST", "/app/nobody/msg", { eventType: "a", payload: {} })).status).toBe(404);
  await drain(hooks);

  const sent = { accepted: 3, duplicates: 2, succeeded: 2, failed: 2, gaveUp: 1, p95Ms: expect.any(Number) };
  for (const [range, step, length] of [
    ["1h", 60, 60],
    ["24h", 900, 96],
    ["7d", 14_400, 42],
    ["30d", 14_400, 180],
  ]) {
    const series = await get(`/app/${app}/series?range=${range}`);
    expect(series).toMatchObject({ step, points: { length }, totals: sent });
    expect(series.points[0]).toMatchObject({ accepted: 0, p50Ms: null });
  }
  expect((await get(`/app/${app}/endpoint/main/series`)).totals).toMatchObject({
    ...sent,
    duplicates: 0,
    succeeded: 1,
  });
  expect((await get("/series?direction=out")).totals).toMatchObject({ ...sent, rejected: 2 });
  expect((await get("/series?direction=in")).totals).toMatchObject({ accepted: 0, succeeded: 0 });
  expect((await call("GET", "/series?range=2h")).status).toBe(422);
  for (const [name, by] of Object.entries({
    'messages_accepted_total{direction="out"}': 3,
    'messages_duplicate_total{direction="out"}': 2,
    'rejections_total{direction="out",reason="invalid_input"}': 1,
    'rejections_total{direction="out",reason="not_found"}': 1,
    'attempts_total{direction="out",outcome="server_error"}': 1,
    'attempt_duration_seconds_bucket{direction="out",le="+Inf"}': 4,
    'deliveries_failed_total{direction="out",reason="rejected"}': 1,
    'retries_scheduled_total{direction="out"}': 1,
    'deliveries_retrying{direction="out"}': 1,
    'backlog_deliveries{direction="out",state="scheduled"}': 1,
  }))
    expect([name, await rise(name)]).toEqual([name, by]);

  await hooks.apps.delete(app);
  await expect.poll(() => count(server.database, "hookwright.rollups WHERE owner_id > 0")).toBe(0);
  expect((await get("/series")).totals.accepted).toBe(3);
});

test("what is received is counted, and what went wrong asks for attention", async () => {
  const { hooks } = server;
  const rise = await risen();
  const source = await addSource(hooks, "stripe", { schema: { required: ["absent"] } });
  const request = await source.sample();
  for (const body of [request.body, request.body, "{}"]) await source.post({ ...request, body });
  hooks.reconcile(source.id, { every: "1h" }, async function* ({ countGap }) {
    countGap();
    yield Promise.reject(new Error("no key"));
  });
  server.clock.jump(2 * HOUR);
  await drain(hooks);

  expect((await get(`/source/${source.id}/series`)).totals).toMatchObject({ accepted: 1, duplicates: 1, rejected: 1 });
  expect(await rise('rejections_total{direction="in",reason="signature_mismatch"}')).toBe(1);
  for (const name of ["messages_invalid_total", "reconciliation_gaps_total", "reconciliation_jobs_failing"])
    expect([name, await rise(name)]).toEqual([name, 1]);
  const [{ id: msgId }] = await source.messages();
  expect(await attention(source.id)).toMatchObject([
    { kind: "messages_invalid", count: 1, msgId, owner: { kind: "source" }, endpoint: null },
    { kind: "requests_rejected", count: 1, detail: expect.stringContaining("1 request was rejected") },
    { kind: "reconciliation_failed", detail: expect.stringContaining("no key") },
  ]);
  expect((await get("/msg?direction=in&state=invalid")).data).toMatchObject([{ id: msgId, state: "invalid" }]);
});

test("an endpoint's troubles are listed until they are mended", async () => {
  const { hooks, database } = server;
  const { app, appId, publish, receiver } = await customer(hooks, { retrySchedule: [] }, () => 404);
  const msgId = await publish({ orderingKey: "k" });
  await publish({ orderingKey: "k" });
  const gone = await customer(hooks, {}, () => 410);
  await gone.publish();
  await sql(database, "INSERT INTO hookwright.outbox (app, type, data) VALUES ('nobody', 'a', '{}')");
  await drain(hooks);

  const { createdAt } = await hooks.messages.get(app, msgId);
  expect(await attention(appId)).toMatchObject([
    { kind: "endpoint_failing", detail: expect.stringContaining("status 404"), endpoint: { uid: "main" } },
    { kind: "key_blocked", count: 1, msgId, orderingKey: "k", owner: { kind: "app", uid: app, name: "Acme" } },
    { kind: "deliveries_failed", count: 1, since: createdAt.toISOString() },
  ]);
  const [disabled, failed] = await attention(gone.appId);
  expect([disabled.kind, failed.kind]).toEqual(["endpoint_disabled", "deliveries_failed"]);
  server.clock.jump(1000);
  await hooks.endpoints.update(gone.app, "main", { description: "edited while disabled" });
  expect((await attention(gone.appId))[0].since).toBe(disabled.since);
  expect(await attention(undefined as never)).toMatchObject([{ kind: "outbox_refused", count: 1, owner: null }]);

  receiver.answer = () => 200;
  await hooks.deliveries.resend(app, msgId, "main");
  await hooks.endpoints.delete(gone.app, "main");
  await drain(hooks);
  expect([...(await attention(appId)), ...(await attention(gone.appId))]).toEqual([]);
});

test("an attempt shows its request, with nothing that could be replayed", async () => {
  const { hooks } = server;
  const { app, publish, receiver } = await customer(hooks, { headers: { "X-Team": "red" } });
  const id = await publish();
  await drain(hooks);
  const [attempt] = (await hooks.attempts.listByMessage(app, id)).data;
  const { host: _, connection: __, "content-length": ___, ...sent } = receiver.arrivals[0].headers;
  const path = `/app/${app}/msg/${id}/attempt/${attempt.id}`;
  const headers = { ...sent, "x-team": "********", "webhook-signature": "********" };
  expect((await get(path)).request).toEqual({ method: "POST", headers });
  await hooks.endpoints.delete(app, "main");
  expect((await get(path)).request).toBeNull();
});

test("a backlog is shown, what expires in it is counted, and old steps are pruned", async () => {
  const { hooks, clock, database } = server;
  const rise = await risen();
  const { app, publish, publishMany } = await customer(hooks, { paused: true });
  const first = await hooks.messages.get(app, await publish());
  await publishMany(2, { deliverAt: new Date(clock.now() + 100 * DAY) });
  clock.jump(10 * MINUTE);
  expect((await get("/overview")).backlog).toEqual({
    out: { due: 1, scheduled: 2, capped: false, oldestDueAt: first.createdAt.toISOString() },
    in: { due: 0, scheduled: 0, capped: false, oldestDueAt: null },
  });
  expect(await rise('oldest_due_age_seconds{direction="out",standing="paused"}')).toBeGreaterThanOrEqual(600);
  expect(await rise('oldest_due_age_seconds{direction="out",standing="ready"}')).toBe(0);
  expect(await rise("oldest_pending_age_seconds")).toBeGreaterThanOrEqual(600);

  await drain(hooks);
  const before = clock.now();
  clock.jump(3 * DAY);
  await drain(hooks);
  expect(await rise('deliveries_failed_total{direction="out",reason="expired"}')).toBe(1);
  expect((await hooks.series.get(app)).totals).toMatchObject({ accepted: 0, failed: 0, gaveUp: 1 });
  expect((await hooks.series.get(app, { range: "7d" })).totals).toMatchObject({ accepted: 3, gaveUp: 1 });
  const steps = await sql(database, `SELECT step FROM hookwright.rollups WHERE at <= ${before} GROUP BY step`);
  expect(steps).toEqual([{ step: 4 * HOUR }]);
});

test("a process that only publishes writes its counts by itself, again after a failure, and at close", async () => {
  const { hooks, logs } = await openInstance({ database: server.database, clock: server.clock });
  const { id } = await hooks.apps.create({ name: randomUUID() });
  await hooks.publish(id, EVENT);
  const mend = await breakUpdates(server.database, "rollups");
  await expect.poll(() => logs).toMatchObject([{ message: "the charts' rollups could not be written" }]);
  await mend();
  await hooks.publish(id, EVENT);
  await hooks.close();
  expect((await server.hooks.series.get(id)).totals.accepted).toBe(2);
});

const promtool = (args: string, input?: string) => {
  const { status, stdout, stderr } = spawnSync("promtool", args.split(" "), { input, encoding: "utf8" });
  expect(status, stdout + stderr).toBe(0);
};

test.runIf(ON_SQLITE)("a worker serves /metrics only to a token, and without the database", async () => {
  const { hooks } = await openInstance();
  const api = await createServer(hooks, { adminToken: TOKEN, expose: ["metrics"], log: pino({ level: "silent" }) });
  onTestFinished(() => api.close());
  const scrape = (token: string) => api.inject({ url: "/metrics", headers: { authorization: `Bearer ${token}` } });
  expect((await scrape("wrong")).statusCode).toBe(401);
  await warm(hooks);
  const { headers, body } = await scrape(TOKEN);
  expect(headers["content-type"]).toBe("text/plain; version=0.0.4; charset=utf-8");
  expect(body).toContain("\nhookwright_database_up 1\n");
  const [used, revoked, unused] = await Promise.all(
    ["a", "b", "c"].map((name) => hooks.tokens.create({ name, role: "metrics" })),
  );
  for (const { token } of [used, revoked]) expect((await scrape(token)).statusCode).toBe(200);
  await hooks.tokens.revoke(revoked.id);
  expect((await scrape(revoked.token)).statusCode).toBe(401);
  await hooks.close();
  for (const token of [TOKEN, used.token]) expect((await scrape(token)).body).toContain("\nhookwright_database_up 0\n");
  expect([(await scrape(revoked.token)).statusCode, (await scrape(unused.token)).statusCode]).toEqual([401, 503]);
});

test.runIf(ON_SQLITE && HAS.promtool)(
  "promtool accepts a scrape, and the example alerts, which use its names",
  async () => {
    const scraped = await (
      await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${TOKEN}` } })
    ).text();
    promtool("check metrics", scraped);
    promtool("check rules examples/alerts.yml");
    promtool("test rules test/support/alerts-test.yml");
    expect(scraped).not.toMatch(/"(app|src|ep)_/);
    const names = (text: string) => new Set(text.match(/\bhookwright_\w+/g));
    expect([...names(scraped)]).toEqual(
      expect.arrayContaining([...names(readFileSync("examples/alerts.yml", "utf8"))]),
    );
  },
);
