import { Svix } from "svix";
import { expect, test } from "vitest";
import { HOUR, MINUTE } from "../../src/domain/quantities.js";
import { drain } from "../../src/testing/index.js";
import { customer } from "../support/customer.js";
import { count } from "../support/database.js";
import { TOKEN } from "../support/http.js";
import { startReceiver } from "../support/receiver.js";
import { shareServer } from "../support/shared.js";
import { newPlatform } from "../support/shops.js";
import { gate } from "../support/stripe-source.js";

const server = shareServer();
const DRY = { dryRun: true } as const;
const ALL = { since: new Date(0) };
const NONE = { delivered: 0, retrying: 0, waiting: 0, failed: 0, skipped: 0, expired: 0 };

test("a catch-up sends what failed, awaits a retry or was missed, and nothing else", async () => {
  const { hooks, call, clock, database, url } = server;
  const { app, receiver, publish, change, arrived } = await customer(hooks);
  await hooks.endpoints.update(app, "main", { uid: "other", eventTypes: ["none"] });
  await publish();
  const subscription = { eventTypes: ["invoice.*"], filter: { "/amount": { gt: 0 } } };
  await hooks.endpoints.create(app, { uid: "main", url: receiver.url, retrySchedule: ["1h"], ...subscription });
  const paid = (more: object = {}) => publish({ type: "invoice.paid", payload: { amount: 1 }, ...more });
  const passedOver = async () => [await paid({ type: "user.created" }), await paid({ payload: { amount: 0 } })];
  await paid();
  await passedOver();
  await arrived();
  receiver.answer = () => 500;
  const [cutOff, cancelled] = [await paid(), await paid()];
  await arrived();
  await hooks.deliveries.cancel(app, cancelled, "main");
  await change({ disabled: true });
  await drain(hooks);
  const missed = await paid();
  const scheduled = await paid({ deliverAt: new Date(clock.now() + 2 * HOUR) });
  await hooks.messages.expungeContent(app, await paid());
  await passedOver();
  await hooks.endpoints.sendExample(app, "other", { type: "svix.ping" });
  expect(await hooks.deliveries.catchUp(app, "main", DRY)).toMatchObject({ total: 2 });
  await expect(hooks.deliveries.catchUp(app, "main")).rejects.toMatchObject({ code: "endpoint_disabled" });
  await hooks.endpoints.delete(app, "other");
  await change({ disabled: false, eventTypes: null, filter: null });
  const retrying = await paid();
  await paid({ deliverAt: new Date(clock.now() + 1000 * HOUR) });
  await arrived();

  const path = `/app/${app}/endpoint/main/catch-up`;
  const rows = () => Promise.all(["tasks", "audit", "pending"].map((name) => count(database, `hookwright.${name}`)));
  const before = await rows();
  const causes = { failed: 1, retrying: 1, waiting: 0, missed: 1 };
  const preview = await call("POST", path, DRY);
  expect([preview.status, preview.json]).toEqual([200, { total: 3, causes, scheduled: 1, expired: 1, complete: true }]);
  expect(await rows()).toEqual(before);
  const since = (await hooks.messages.get(app, retrying)).createdAt;
  expect((await call("POST", path, { ...DRY, since })).json.causes).toEqual({ ...causes, failed: 0, missed: 0 });
  expect((await call("POST", path, { dryRun: "yes" })).status).toBe(422);

  receiver.answer = () => 204;
  const { status, json } = await call("POST", path);
  expect([status, (await arrived()).sort()]).toEqual([202, [cutOff, missed, retrying]]);
  expect(await new Svix(TOKEN, { serverUrl: url }).backgroundTask.get(json.id)).toMatchObject({
    task: "endpoint.recover",
    status: "finished",
    data: { catchUp: true, outcome: "incomplete", deliveries: { ...NONE, delivered: 3, expired: 1 } },
  });
  clock.jump(2 * HOUR);
  expect(await arrived()).toEqual([scheduled]);
});

test("two catch-ups keep each key's order through its block, and send nothing twice", async () => {
  const { hooks } = server;
  // The throttle makes a task queue only four at a time, so a key is freed long before its missed message's turn.
  const { app, receiver, publish, change, arrived } = await customer(hooks, { retrySchedule: [] }, () => 422);
  const keys = ["a", "b", "c", "d", "e", "f"];
  const round = async () => {
    const ids = [];
    for (const orderingKey of keys) ids.push(await publish({ orderingKey }));
    return ids;
  };
  const failed = await round();
  await arrived();
  await change({ disabled: true });
  const missed = await round();
  await change({ disabled: false });
  const live = await round();
  expect(await arrived()).toEqual([]);
  const preview = await hooks.deliveries.catchUp(app, "main", DRY);
  expect(preview.causes).toEqual({ failed: 6, retrying: 0, waiting: 6, missed: 6 });

  receiver.answer = () => 204;
  await change({ throttleRate: 2 });
  const tasks = await Promise.all([hooks.deliveries.catchUp(app, "main"), hooks.deliveries.catchUp(app, "main")]);
  await receiver.received(1);
  const unsent = await Promise.all(missed.map((id) => hooks.deliveries.explain(app, id, "main")));
  expect(unsent.map(({ cause }) => cause)).toEqual(keys.map(() => "routed"));
  await change({ throttleRate: null });
  const order = await arrived();
  expect(order).toHaveLength(18);
  for (const line of keys.map((_, index) => [failed[index], missed[index], live[index]]))
    expect(order.filter((id) => line.includes(id))).toEqual(line);
  for (const { id } of tasks) expect((await hooks.tasks.get(id)).outcome).toBe("delivered");
});

test("a catch-up reaches an endpoint that is being probed, and cancelling one takes back what it held", async () => {
  const { hooks } = server;
  const { app, receiver, publishMany, change, arrived, stats } = await customer(
    hooks,
    { retrySchedule: ["1h"] },
    () => 500,
  );
  const ids = await publishMany(8);
  await arrived();
  // The answers wait, because a probe could otherwise deliver some messages before the catch-up has chosen them.
  const { open, opened } = gate();
  receiver.answer = () => opened.then(() => 204);
  const { id } = await hooks.deliveries.catchUp(app, "main");
  const followed = async () => Object.values((await hooks.tasks.get(id)).deliveries!).reduce((sum, n) => sum + n);
  await expect.poll(followed).toBe(8);
  open();
  await expect.poll(() => hooks.tasks.get(id)).toMatchObject({ outcome: "delivered", deliveries: { delivered: 8 } });
  expect([...new Set(await arrived())].sort()).toEqual(ids);

  await change({ disabled: true });
  await publishMany(3, { orderingKey: "k" });
  await change({ disabled: false, paused: true });
  const held = await hooks.deliveries.catchUp(app, "main");
  await drain(hooks);
  expect((await hooks.tasks.get(held.id)).deliveries).toEqual({ ...NONE, waiting: 3 });
  expect(await hooks.tasks.cancel(held.id)).toMatchObject({ outcome: "incomplete", messagesSent: 0, deliveries: NONE });
  expect(await stats()).toMatchObject({ delivered: 8, pending: 0, sending: 0 });
});

test("a replay's counts follow its messages, and are kept once those have ended", async () => {
  const { hooks, clock, database } = server;
  const { app, receiver, publishMany, arrived } = await customer(hooks, { retrySchedule: ["1h"] });
  const [first] = await publishMany(2);
  await arrived();
  expect(
    await hooks.deliveries.recover(app, "main", ALL).then(async ({ id }) => (await arrived()) && hooks.tasks.get(id)),
  ).toMatchObject({ status: "finished", outcome: "empty" });

  receiver.answer = ({ id }) => (id === first ? 204 : 500);
  const { id } = await hooks.deliveries.bulkReplay(app, "main", ALL);
  await arrived();
  const retrying = { status: "finished", outcome: "pending", deliveries: { ...NONE, delivered: 1, retrying: 1 } };
  expect((await hooks.tasks.list({ app })).data[0]).toMatchObject(retrying);
  clock.jump(2 * HOUR);
  await arrived();
  const ended = { status: "finished", outcome: "incomplete", deliveries: { ...NONE, delivered: 1, failed: 1 } };
  expect(await hooks.tasks.get(id)).toMatchObject(ended);
  clock.jump(MINUTE);
  await expect.poll(() => count(database, "hookwright.task_deliveries"), { timeout: 10_000 }).toBe(0);
  expect(await hooks.tasks.get(id)).toMatchObject(ended);
});

test("a group's handlers and forwarder catch up for one source, and then for the rest", async () => {
  const { hooks } = server;
  const { group, uidOf, connect, send, handle, runs } = newPlatform(hooks);
  const receiver = await startReceiver();
  await hooks.groups.upsert(group);
  for (const shop of ["a", "b"]) await connect(shop);
  await hooks.groups.endpoints.create(group, {
    uid: "out",
    url: receiver.url,
    eventTypes: ["orders/*"],
    disabled: true,
  });
  let broken = true;
  handle("orders/*", {}, () => (broken ? Promise.reject(new Error("Down")) : undefined));
  await runs();
  await send("a", "of-a");
  await send("a", "unwanted", { topic: "products/update" });
  await send("b", "of-b");
  await runs();
  await hooks.groups.endpoints.update(group, "out", { disabled: false });
  broken = false;
  for (const endpoint of ["handlers", "out"]) await hooks.sources.deliveries.catchUp(uidOf("a"), endpoint);
  expect([await runs(), receiver.arrivals.length]).toEqual([["of-a"], 1]);
  for (const endpoint of ["handlers", "out"]) await hooks.groups.deliveries.catchUp(group, endpoint);
  expect([await runs(), receiver.arrivals.length]).toEqual([["of-b"], 2]);
});

test("an operational endpoint catches up on the events that it missed", async () => {
  const { hooks, call } = server;
  const receiver = await startReceiver();
  const endpoints = "/operational-webhook/endpoint";
  const made = await call("POST", endpoints, { url: receiver.url, filterTypes: ["endpoint.created"], disabled: true });
  await call("POST", endpoints, { url: (await startReceiver()).url, filterTypes: ["endpoint.created"] });
  await customer(hooks);
  await drain(hooks);
  await call("PATCH", `${endpoints}/${made.json.id}`, { disabled: false });
  const { json } = await call("POST", `${endpoints}/${made.json.id}/catch-up`, {});
  await expect.poll(() => hooks.tasks.get(json.id)).toMatchObject({ outcome: "delivered" });
  expect(receiver.arrivals.map(({ text }) => JSON.parse(text).type)).toEqual(["endpoint.created"]);
});
