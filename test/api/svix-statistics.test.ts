import { Svix } from "svix-v2";
import { expect, test } from "vitest";
import { firstIdAt } from "../../src/domain/ids.js";
import { DAY, HOUR } from "../../src/domain/quantities.js";
import { sql } from "../support/database.js";
import { caller, TOKEN } from "../support/http.js";
import { EVENT, openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { emptied, shareServer } from "../support/shared.js";

const server = emptied(shareServer({ publicUrl: "http://127.0.0.1", retrySchedule: ["1ms"] }));
const client = (token = TOKEN) => new Svix(token, { serverUrl: server.url });
const ALWAYS = { since: new Date(0), until: new Date("2100-01-01") };
const NOWHERE = { url: "http://127.0.0.1:1", paused: true };
const addApps = async (...uids: string[]) => {
  const ids: string[] = [];
  for (const uid of uids) ids.push((await server.hooks.apps.create({ uid, name: uid })).id);
  return ids;
};

async function resultsOf({ id }: { id: string }, svix = client()) {
  await expect.poll(async () => (await svix.backgroundTask.get(id)).status).toBe("finished");
  return (await svix.backgroundTask.get(id)).data;
}

/** Stores attempts that began at one time, which is far quicker than making them. */
async function addAttempts(database: string, endpointId: string, count: number, at: number) {
  await sql(
    database,
    `INSERT INTO hookwright.attempts (public_id, message_id, endpoint_id, manual, started_at, duration_ms, payload_bytes, status_code, url)
     WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})
     SELECT '${firstIdAt("atmpt", at)}' || i, -1, e.id, 0, ${at}, 1, 1, 200, '' FROM n, hookwright.endpoints e WHERE e.public_id = '${endpointId}'`,
  );
}

test("attempts are counted for an endpoint and for each application, with retries and deleted endpoints", async () => {
  const { hooks } = server;
  const [acme, idle] = await addApps("acme", "idle");
  const [good, bad] = [
    await startReceiver(),
    await startReceiver(({ response }) => void response.writeHead(500).end()),
  ];
  await hooks.endpoints.create(acme, { uid: "good", url: good.url });
  await hooks.endpoints.create(acme, { uid: "bad", url: bad.url });
  await hooks.publish(acme, EVENT);
  const svix = client();
  await expect.poll(() => svix.endpoint.getAttemptStats("acme", "bad")).toEqual({ success: 0, fail: 2, canceled: 0 });
  await expect.poll(() => svix.endpoint.getAttemptStats("acme", "good")).toEqual({ success: 1, fail: 0, canceled: 0 });
  await expect(svix.endpoint.getAttemptStats("idle", "good")).rejects.toMatchObject({ code: 404 });

  await hooks.endpoints.delete(acme, "bad");
  const task = await svix.statistics.aggregateAppStats(ALWAYS);
  expect(task).toMatchObject({ task: "application.stats", status: "running", unresolvedAppIds: [] });
  expect((await resultsOf(task)).appStats).toEqual([
    { appId: acme, appUid: "acme", messageDestinations: 3 },
    { appId: idle, appUid: "idle", messageDestinations: 0 },
  ]);
  await hooks.apps.delete(idle);
  expect((await resultsOf(task)).appStats).toMatchObject([{ appId: acme }]);
  expect((await hooks.audit.list({ action: "statistics.aggregate" })).data[0].target.id).toBe(task.id);
});

test("a task's period is exact, and an endpoint's is widened to whole hours", async () => {
  await addApps("acme");
  const { id } = await server.hooks.endpoints.create("acme", NOWHERE);
  const hour = Math.floor(Date.now() / HOUR) * HOUR - DAY;
  for (const [count, offset] of [
    [1, -1],
    [2, 0],
    [4, 1000],
    [8, 2000],
    [16, HOUR],
  ])
    await addAttempts(server.database, id, count, hour + offset);
  const period = { since: new Date(hour + 1000), until: new Date(hour + 2000) };
  const { statistics, endpoint } = client();
  expect((await resultsOf(await statistics.aggregateAppStats(period))).appStats[0].messageDestinations).toBe(4);
  expect((await endpoint.getAttemptStats("acme", id, period)).success).toBe(14);
  expect((await endpoint.getAttemptStats("acme", id)).success).toBe(31);

  const backwards = { since: period.until, until: period.since };
  await expect(statistics.aggregateAppStats(backwards)).rejects.toMatchObject({ code: 422 });
  await expect(endpoint.getAttemptStats("acme", id, backwards)).rejects.toMatchObject({ code: 422 });
});

test("appIds chooses applications, and names those that do not exist", async () => {
  const [first, second] = await addApps("first", "second", "third");
  const { statistics } = client();
  const task = await statistics.aggregateAppStats({ ...ALWAYS, appIds: ["first", first, second, "nobody"] });
  expect(task.unresolvedAppIds).toEqual(["nobody"]);
  expect((await resultsOf(task)).appStats).toMatchObject([{ appId: first }, { appId: second }]);
  await expect(statistics.aggregateAppStats({ ...ALWAYS, appIds: ["nobody"] })).rejects.toMatchObject({ code: 422 });
});

test("each application's event types are listed once, and the task's end is announced", async () => {
  const { hooks } = server;
  const [picky, greedy, idle] = await addApps("picky", "greedy", "idle");
  await hooks.endpoints.create(picky, { ...NOWHERE, eventTypes: ["b", "a"] });
  await hooks.endpoints.create(picky, { ...NOWHERE, eventTypes: ["a", "c.*"], disabled: true });
  await hooks.endpoints.delete(picky, (await hooks.endpoints.create(picky, NOWHERE)).id);
  await hooks.endpoints.create(greedy, NOWHERE);
  const receiver = await startReceiver();
  const listener = await hooks.operations.endpoints.create({ url: receiver.url, eventTypes: ["background_task.*"] });

  const task = await client().statistics.aggregateEventTypes();
  expect((await resultsOf(task)).event_types).toEqual([
    { appId: picky, explicitlySubscribedEventTypes: ["a", "b", "c.*"], hasCatchAllEndpoint: false },
    { appId: greedy, explicitlySubscribedEventTypes: [], hasCatchAllEndpoint: true },
    { appId: idle, explicitlySubscribedEventTypes: [], hasCatchAllEndpoint: false },
  ]);
  await expect
    .poll(() => receiver.arrivals.map(({ body }) => JSON.parse(String(body)).data))
    .toEqual([{ taskId: task.id, task: "event-type.aggregate", status: "finished", data: {} }]);
  await hooks.operations.endpoints.delete(listener.id);
});

test("a token that is limited to some applications sees only those, and only its own statistics", async () => {
  const { hooks, url } = server;
  const [acme, rival] = await addApps("acme", "rival");
  await hooks.endpoints.create(rival, { ...NOWHERE, eventTypes: ["theirs"] });
  const limitedTo = async (app: string) =>
    (await hooks.tokens.create({ name: app, role: "viewer", apps: [app] })).token;
  const own = client(await limitedTo("acme"));

  const types = await own.statistics.aggregateEventTypes();
  expect((await resultsOf(types, own)).event_types).toMatchObject([{ appId: acme }]);
  const counts = await own.statistics.aggregateAppStats({ ...ALWAYS, appIds: ["acme", rival] });
  expect(counts.unresolvedAppIds).toEqual([rival]);
  expect(await resultsOf(counts, own)).toMatchObject({ scanned: 0, appStats: [{ appId: acme }] });

  const everyones = await client().statistics.aggregateAppStats(ALWAYS);
  await expect(own.backgroundTask.get(everyones.id)).rejects.toMatchObject({ code: 404 });
  expect((await own.backgroundTask.list()).data.map(({ id }) => id)).toEqual([counts.id, types.id]);
  for (const token of [await limitedTo("rival"), (await hooks.portal.access("acme")).token]) {
    const call = caller(url, token);
    expect((await call("GET", `/background-task/${counts.id}`)).status).toBe(404);
    expect((await call("GET", "/background-task")).json.data).toEqual([]);
  }
});

test("a long count is made in steps, each of which counts once, whichever process makes it; and it lasts a day", async () => {
  const { hooks, database, clock } = await openInstance();
  for (const [uid, counts] of Object.entries({ large: [5, 41_000], small: [7] })) {
    await hooks.apps.create({ uid, name: uid });
    for (const count of counts)
      await addAttempts(database, (await hooks.endpoints.create(uid, NOWHERE)).id, count, clock.now());
  }
  const { id } = await hooks.statistics.aggregateAppStats(ALWAYS);
  const { store } = hooks.importTarget;
  const findings = (await store.statistics.find(id))!;
  expect(findings.counts).toMatchObject([{ count: 20_000 }]);
  // Two processes have read the same step.
  for (let times = 0; times < 2; times++) await store.statistics.step(id, findings, clock.now());
  await expect(hooks.statistics.getAppStats(id)).rejects.toMatchObject({ code: "conflict" });

  const other = await openInstance({ database });
  await other.hooks.start();
  await expect.poll(() => hooks.tasks.get(id)).toMatchObject({ status: "finished", progress: 1, total: 3 });
  expect(await hooks.statistics.getAppStats(id)).toMatchObject([{ attempts: 41_005 }, { attempts: 7 }]);

  const pruneAfter = (ms: number) => store.pruning.statistics({ now: clock.now() + ms, batchSize: 100 } as any);
  await pruneAfter(DAY - HOUR);
  expect(await hooks.statistics.getAppStats(id)).toHaveLength(2);
  await pruneAfter(DAY + 2 * HOUR);
  await expect(hooks.tasks.get(id)).rejects.toMatchObject({ code: "not_found" });
  expect(await sql(database, "SELECT * FROM hookwright.task_counts")).toEqual([]);

  await other.hooks.close();
  const waiting = await Promise.all(Array.from({ length: 19 }, () => hooks.statistics.aggregateEventTypes()));
  await hooks.statistics.aggregateEventTypes();
  await expect(hooks.statistics.aggregateEventTypes()).rejects.toMatchObject({ code: "conflict" });
  expect(await hooks.tasks.cancel(waiting[0].id)).toMatchObject({ status: "failed", cancelled: true });
  await hooks.statistics.aggregateEventTypes();
});
