import * as v1 from "svix";
import * as v2 from "svix-v2";
import { expect, test } from "vitest";
import { HOUR } from "../../src/domain/quantities.js";
import { drain } from "../../src/testing/index.js";
import { customer } from "../support/customer.js";
import { count, sql } from "../support/database.js";
import { TOKEN } from "../support/http.js";
import { hang } from "../support/receiver.js";
import { ON_SQLITE, shareServer } from "../support/shared.js";
import { stripeSource } from "../support/stripe-source.js";

const server = shareServer();
const ALL = { since: new Date(0) };

test("both SDKs replay in bulk, by each filter", async () => {
  const { hooks, url, call } = server;
  const { app, appId, endpointId, publish, arrived } = await customer(
    hooks,
    { retrySchedule: [] },
    ({ text }) => +text,
  );
  const ok = await publish({ payload: 200, channels: ["eu"] });
  const rejected = await publish({ payload: 422, tags: ["vip"] });
  const broken = await publish({ payload: 500, type: "user.created" });
  const later = await publish({ payload: 200, deliverAt: new Date(Date.now() + 1000 * HOUR) });
  await arrived();
  const cases: [object, string[]][] = [
    [{}, [ok, rejected, broken]],
    [{ status: 0 }, [ok]],
    [{ status: 2, eventTypes: ["user.*"] }, [broken]],
    [{ channel: "eu" }, [ok]],
    [{ tag: "vip" }, [rejected]],
    [{ statusCodeClass: 400 }, [rejected]],
    [{ statusCodeClass: 0 }, []],
    [{ status: 1 }, [later]],
  ];
  for (const [index, [filter, ids]] of cases.entries()) {
    const svix = new (index % 2 ? v1 : v2).Svix(TOKEN, { serverUrl: url });
    const { id } = await svix.endpoint.bulkReplay(app, "main", { ...ALL, ...filter });
    expect((await arrived()).sort()).toEqual(ids);
    expect(await svix.backgroundTask.get(id)).toMatchObject({
      task: "endpoint.bulk-replay",
      status: "finished",
      data: { messagesSent: ids.length, scanned: 4, total: ids.length, progress: 1, ownerId: appId, endpointId },
    });
  }
  const post = (path: string, body: object) => call("POST", `/app/${app}/endpoint/main/${path}`, { ...ALL, ...body });
  await post("recover", { statusCodeClass: 500 });
  expect(await arrived()).toEqual([broken]);
  expect((await post("replay-missing", { statusCodeClass: 500 })).status).toBe(422);
  expect((await post("bulk-replay", { eventTypes: [] })).status).toBe(422);
  expect((await call("GET", `/background-task?app=${app}`)).json.data).toHaveLength(9);
  expect((await hooks.tasks.list({ app: (await customer(hooks)).app })).data).toEqual([]);
});

test("a live message waits behind a hundred replays at most, and a waiting task is left alone", async () => {
  const { hooks, clock } = server;
  const { app, change, publish, publishMany, arrived } = await customer(hooks, { disabled: true, maxInFlight: 8 });
  const missed = await publishMany(260);
  await publishMany(1000, { type: "other" });
  await change({ disabled: false, paused: true });
  const { id } = await hooks.deliveries.replayMissing(app, "main", { ...ALL, eventTypes: ["invoice.paid"] });
  await drain(hooks);
  const waiting = await hooks.tasks.get(id);
  expect(waiting).toMatchObject({ status: "running", scanned: 1260, total: 260, messagesSent: 100 });
  clock.jump(1000);
  await drain(hooks);
  expect(await hooks.tasks.get(id)).toEqual(waiting);

  const live = await publish();
  await change({ paused: false });
  const order = await arrived();
  expect(order.indexOf(live)).toBeLessThan(120);
  expect(order.sort()).toEqual([...missed, live]);
});

test("a task keeps its place in a queue that live traffic fills, with two seconds of a throttle", async () => {
  const { hooks } = server;
  const { app, change, publishMany } = await customer(hooks, { disabled: true, throttleRate: 3 });
  await publishMany(10);
  await change({ disabled: false, paused: true });
  await publishMany(150);
  const { id } = await hooks.deliveries.replayMissing(app, "main", ALL);
  await drain(hooks);
  expect((await hooks.tasks.get(id)).messagesSent).toBe(6);
  await change({ disabled: true });
  await drain(hooks);
  expect(await hooks.tasks.get(id)).toMatchObject({ status: "failed", cancelled: false });
});

test("replays keep a key's order of commits, where ids have another", async () => {
  const { hooks, clock } = server;
  const { app, change, publishMany, arrived } = await customer(hooks, { disabled: true, throttleRate: 2 });
  const first = await publishMany(5, { orderingKey: "k" });
  clock.jump(-100);
  const second = await publishMany(2, { orderingKey: "k" });
  clock.jump(100);
  await change({ disabled: false, paused: true });
  await hooks.deliveries.replayMissing(app, "main", ALL);
  await drain(hooks);
  await change({ paused: false, throttleRate: null });
  expect(await arrived()).toEqual([...first, ...second]);
});

test("cancelling a task leaves what it had not sent as it was", async () => {
  const { hooks, call, database, clock } = server;
  const { app, change, publish, publishMany, arrived, stats, explain } = await customer(hooks, {}, () => 422);
  const failed = await publish();
  await arrived();
  await change({ disabled: true });
  const [missed] = await publishMany(120);
  await change({ disabled: false, paused: true });
  const tasks = [
    await hooks.deliveries.recover(app, "main", ALL),
    await hooks.deliveries.replayMissing(app, "main", ALL),
  ];
  await drain(hooks);
  expect(await stats()).toMatchObject({ sending: 1, failed: 0 });
  for (const { id } of tasks) {
    const { json } = await call("POST", `/background-task/${id}/cancel`);
    expect(json).toMatchObject({ status: "failed", data: { cancelled: true, messagesSent: 0 } });
  }
  await change({ paused: false });
  clock.jump(HOUR);
  expect(await arrived()).toEqual([]);
  expect((await explain(failed)).delivery).toMatchObject({ status: "failed", reason: "rejected" });
  expect((await explain(missed)).cause).toBe("disabled");
  expect(await count(database, "hookwright.task_items")).toBe(0);

  const { id } = await hooks.deliveries.recover(app, "main", ALL);
  expect(await arrived()).toEqual([failed]);
  await expect(hooks.tasks.cancel(id)).rejects.toMatchObject({ code: "conflict" });
});

test.runIf(ON_SQLITE)("a cancellation takes back a long line in steps, and not the attempt in flight", async () => {
  const { hooks } = server;
  const { app, change, publishMany, receiver, arrived, stats } = await customer(hooks, { disabled: true }, hang);
  const [head] = await publishMany(600, { orderingKey: "k" });
  await change({ disabled: false });
  const { id } = await hooks.deliveries.replayMissing(app, "main", ALL);
  await expect.poll(() => hooks.tasks.get(id)).toMatchObject({ status: "finished" });
  expect(await hooks.tasks.cancel(id)).toMatchObject({ status: "running", cancelled: true });
  await expect.poll(() => hooks.tasks.get(id)).toMatchObject({ status: "failed", messagesSent: 1 });
  (await receiver.received(1))[0].response.end();
  expect(await arrived()).toEqual([head]);
  expect(await stats()).toMatchObject({ delivered: 1, pending: 0, cancelled: 0 });
});

test("a task gives a handler's delivery no second run", async () => {
  const { hooks, clock, database } = server;
  const inbox = await stripeSource(hooks, clock);
  hooks.handle(inbox.source, "*", () => Promise.reject(new Error("no")));
  await inbox.subscribed("*");
  await inbox.send("evt_replayed");
  await drain(hooks);
  await inbox.pause(true);
  await hooks.sources.deliveries.bulkReplay(inbox.source, "handlers", { ...ALL, status: "sending" });
  await drain(hooks);
  const runs = "SELECT run FROM hookwright.pending JOIN hookwright.messages ON id = message_id WHERE event_id = ?";
  expect(await sql(database, runs, ["evt_replayed"])).toHaveLength(1);
  await inbox.pause(false);
  await drain(hooks);
  expect(await inbox.log("evt_replayed")).toHaveLength(2);
  await hooks.sources.delete(inbox.source);
});

test("an endpoint says why it did or did not get a message, after it has been enabled again too", async () => {
  const { hooks, call, clock } = server;
  const subscription = { eventTypes: ["invoice.*"], channels: ["eu"] };
  const { app, receiver, change, publish, arrived, explain } = await customer(hooks, subscription, () => 410);
  const EU = { channels: ["eu"] };
  const [otherType, otherChannel] = [await publish({ ...EU, type: "user.created" }), await publish()];
  await change({ disabled: true });
  const whileOff = await publish(EU);
  await change({ disabled: false });
  const routed = await publish(EU);
  await arrived();
  clock.jump(1000);
  const whileGone = await publish(EU);
  expect((await explain(whileGone)).disabled).toMatchObject({ reason: "gone", until: null });
  await change({ description: "still disabled" });
  await change({ disabled: false });

  const ids = [otherType, otherChannel, whileOff, routed, whileGone];
  const causes = async () => (await Promise.all(ids.map(explain))).map(({ cause }) => cause);
  expect(await causes()).toEqual(["event_type", "channel", "disabled", "routed", "disabled"]);
  expect((await explain(whileOff)).disabled).toMatchObject({ reason: "manual", until: expect.any(Date) });
  await change({ eventTypes: null });
  expect(await causes()).toEqual(["subscription_changed", "subscription_changed", "disabled", "routed", "disabled"]);
  expect([(await explain(otherType)).subscribed, (await explain(otherChannel)).subscribed]).toEqual([true, false]);

  await hooks.endpoints.create(app, { uid: "new", url: receiver.url });
  const ask = async (endpoint: string) =>
    (await call("GET", `/app/${app}/msg/${routed}/endpoint/${endpoint}/explain`)).json;
  expect(await ask("new")).toMatchObject({ cause: "created_later", delivery: null });
  expect(await ask("main")).toMatchObject({ delivery: { statusText: "fail", reason: "gone" } });
});

test.runIf(ON_SQLITE)("a cause that is no longer known is not guessed", async () => {
  const { change, publish, explain } = await customer(server.hooks, { disabled: true });
  const id = await publish();
  for (let i = 0; i < 40; i++) await change({ disabled: i % 2 === 1 });
  expect((await explain(id)).cause).toBe("unknown");
});
