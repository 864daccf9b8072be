import { expect, test } from "vitest";
import { openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { share } from "../support/shared.js";
import { newPlatform, openStill } from "../support/shops.js";
import { gate } from "../support/stripe-source.js";

const shared = share((atEnd) => openStill(atEnd));
const debounce = { wait: "5s", max: "12s" };

async function setUp(options: object = { debounce }, work?: (event: any) => unknown) {
  const { hooks, clock } = shared;
  const platform = newPlatform(hooks);
  for (const shop of ["a", "b"]) await platform.connect(shop);
  platform.handle("orders/*", options, work);
  await platform.runs();
  const after = (wait: string) =>
    Promise.resolve(clock.advance(wait))
      .then(() => platform.runs())
      .then((ids) => ids.sort());
  return { ...platform, hooks, after };
}

test("a burst runs once, with its newest version, and the rest point to that", async () => {
  const { hooks, group, send, after, message, delivery } = await setUp();
  await send("a", "v2", { order: 1, version: 2 });
  await send("a", "v3", { order: 1, version: 3, topic: "orders/paid" });
  expect(await after("4s")).toEqual([]);
  await send("a", "v1", { order: 1, version: 1 });
  expect([await after("4s"), await after("1s"), await after("1m")]).toEqual([[], ["v3"], []]);
  const { id } = await message("a", "v3");
  for (const each of ["v1", "v2"]) {
    expect(await delivery("a", each)).toMatchObject({ status: "cancelled", reason: "superseded", supersededBy: id });
    expect((await message("a", each)).state).toBe("superseded");
  }
  expect((await hooks.groups.messages.list(group, { state: "superseded" })).data).toHaveLength(2);

  // A replay of what failed or was missed leaves them be, and a resend runs one at once.
  for (const replay of ["recover", "replayMissing"] as const)
    await hooks.groups.deliveries[replay](group, "handlers", { since: new Date(0) });
  await hooks.groups.deliveries.resend(group, (await message("a", "v1")).id, "handlers");
  expect([await after("0s"), await delivery("a", "v1")]).toMatchObject([
    ["v1"],
    { status: "delivered", supersededBy: null },
  ]);
});

test.each([false, true])(
  "a burst that never rests runs at each max, and once more at its end (ordered: %s)",
  async (ordered) => {
    const { hooks, group, send, after } = await setUp();
    await hooks.groups.endpoints.update(group, "handlers", { ordered });
    const seen = [];
    for (let version = 1; version <= 8; version++) {
      await send("a", `v${version}`, { order: 1, version });
      seen.push((await after("4s")).join());
    }
    expect([...seen, ...(await after("1s"))]).toEqual(["", "", "v3", "", "", "v6", "", "", "v8"]);
  },
);

test("an ordered endpoint also runs a burst's newest version, though an older one came last", async () => {
  const { hooks, group, send, after } = await setUp();
  await hooks.groups.endpoints.update(group, "handlers", { ordered: true });
  for (const version of [2, 3, 1]) await send("a", `v${version}`, { order: 1, version });
  expect([await after("5s"), await after("1m")]).toEqual([["v3"], []]);
});

test("an event with no version, such as a deletion, does not give way to one that came before it", async () => {
  const { send, after } = await setUp({ debounce: { ...debounce, key: "/id" } });
  const deletion = { topic: "orders/delete", more: { updated_at: undefined } };
  await send("a", "1 updated", { order: 1, version: 3 });
  await send("a", "1 deleted", { order: 1, ...deletion });
  await send("a", "1 late", { order: 1, version: 2 });
  await send("a", "2 deleted", { order: 2, ...deletion });
  await send("a", "2 updated", { order: 2 });
  expect(await after("5s")).toEqual(["1 deleted", "2 updated"]);
});

test("without a key, a deletion runs after the updates that were waiting, and no later one supersedes it", async () => {
  const { send, after } = await setUp();
  await send("a", "updated", { order: 1, version: 2 });
  await send("a", "deleted", { order: 1, topic: "orders/delete", more: { updated_at: undefined } });
  await send("a", "late", { order: 1, version: 1 });
  expect([await after("0s"), await after("5s"), await after("7s")]).toEqual([[], ["updated"], ["deleted"]]);
});

test("an event does not give way to one that a handler added meanwhile takes", async () => {
  const { send, handle, after } = await setUp();
  await send("a", "updated", { order: 1, version: 1 });
  await send("a", "cancelled", { order: 1, version: 2, topic: "orders/cancelled" });
  handle("orders/cancelled", {});
  await after("0s");
  expect(await after("12s")).toEqual(["cancelled", "updated"]);
});

test("only one tenant's events of one resource, for one handler, make a burst", async () => {
  const { send, handle, after } = await setUp();
  handle("orders/cancelled", { debounce });
  handle("*", { name: "audit" });
  await after("0s");
  await send("a", "first", { order: 1 });
  await send("a", "another order", { order: 2 });
  await send("b", "another shop", { order: 1, account: "a.myshopify.com" });
  await send("a", "another account", { order: 1, account: "x" });
  await send("a", "another handler", { order: 1, topic: "orders/cancelled" });
  await send("a", "no resource");
  const debounced = ["another account", "another handler", "another order", "another shop", "first"];
  expect([await after("0s"), await after("5s")]).toEqual([[...debounced, "no resource", "no resource"], debounced]);
});

test("a key joins the events that have the same value there, and no others", async () => {
  const { send, after } = await setUp({ debounce: { ...debounce, key: "/customer/id" } });
  const customers = { c1: 7, c2: "7", other: 8, null1: null, null2: null, none1: undefined, none2: undefined };
  let order = 0;
  for (const [id, customer] of Object.entries(customers))
    await send("a", id, { order: ++order, more: { customer: { id: customer } } });
  expect([await after("0s"), await after("5s")]).toEqual([
    ["none1", "none2", "null1", "null2"],
    ["c2", "other"],
  ]);
});

test("events that came before their handler are debounced when it catches up", async () => {
  const { connect, send, handle, runs } = newPlatform(shared.hooks);
  await connect("a");
  for (const version of [1, 3, 2]) await send("a", `v${version}`, { order: version, version, more: { cart: "c" } });
  handle("*", { debounce: { ...debounce, key: "/cart" } });
  await runs();
  shared.clock.advance("5s");
  expect(await runs()).toEqual(["v3"]);
});

test("an event that has failed is retried by itself, and a later burst does not wait for it", async () => {
  const { send, after } = await setUp(
    { debounce, retrySchedule: ["1m"] },
    ({ id, attempt }) => id === "v2" && attempt === 1 && Promise.reject(new Error("boom")),
  );
  for (const version of [1, 2]) await send("a", `v${version}`, { order: 1, version });
  expect(await after("5s")).toEqual(["v2"]);
  await send("a", "v3", { order: 1, version: 3 });
  expect([await after("5s"), await after("2m")]).toEqual([["v3"], ["v2"]]);
});

test("a release that no longer debounces gets every event, also those that were waiting", async () => {
  const { send, handle, runs } = await setUp();
  const next = (await openInstance({ database: shared.database, clock: shared.clock })).hooks;
  for (const version of [1, 2]) await send("a", `v${version}`, { order: 1, version });
  handle("orders/*", {}, undefined, next);
  shared.clock.advance("5s");
  expect(await runs(next)).toEqual(["v1", "v2"]);
  await send("a", "v3", { order: 1, version: 3 });
  expect(await runs(next)).toEqual(["v3"]);
});

test("processes share a burst, and events that arrive during its run get one run after it", async () => {
  const workers = [await openInstance()];
  const { database, clock } = workers[0];
  workers.push(await openInstance({ database, clock }));
  // This process only receives, and has never heard of the handler.
  const { hooks } = await openInstance({ database, clock });
  const { connect, send, handle, ran, delivery, message } = newPlatform(hooks);
  const { open, opened } = gate();
  await connect("a");
  for (const worker of workers) {
    handle("*", { debounce: { wait: "50ms", max: "1m" } }, () => opened, worker.hooks);
    await worker.hooks.start();
  }
  // The source is paused during a burst, so that a slow machine cannot split it in two.
  const burst = async (...versions: number[]) => {
    await connect("a", { paused: true });
    for (const version of versions)
      await send("a", `v${version}`, { order: 1, version }, [hooks, workers[1].hooks][version % 2]);
    await connect("a", { paused: false });
  };
  await burst(2, 1);
  await expect.poll(() => ran.map(({ id }) => id)).toEqual(["v2"]);
  await burst(3, 4);
  await burst(6, 5);
  expect(ran).toHaveLength(1);
  clock.jump(100);
  open();
  await expect.poll(async () => (await message("a", "v6")).state).toBe("delivered");
  expect(ran.map(({ id }) => id)).toEqual(["v2", "v6"]);
  expect((await delivery("a", "v3")).supersededBy).toBe((await message("a", "v6")).id);
});

test("a forwarder debounces too, and a change of its other fields keeps that", async () => {
  const { hooks, clock } = shared;
  const { uidOf, connect, send, runs } = newPlatform(hooks);
  const receiver = await startReceiver();
  await connect("a", { group: null });
  await hooks.sources.endpoints.create(uidOf("a"), { uid: "sync", url: receiver.url, debounce: { wait: "5s" } });
  expect((await hooks.sources.endpoints.update(uidOf("a"), "sync", { description: "ERP" })).debounce).toEqual({
    wait: "5s",
    max: "50s",
  });
  for (const version of [1, 3, 2]) await send("a", `v${version}`, { order: 1, version });
  await runs();
  clock.advance("5s");
  await runs();
  expect(receiver.arrivals.map(({ headers }) => headers["hookwright-event-id"])).toEqual(["v3"]);
});
