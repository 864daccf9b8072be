import { expect, test } from "vitest";
import { MAX_TENANTS_PASSED } from "../../src/domain/attempts/tenants.js";
import { RetryAfter } from "../../src/index.js";
import { drain } from "../../src/testing/index.js";
import { openInstance } from "../support/instance.js";
import { hang, startReceiver } from "../support/receiver.js";
import { share } from "../support/shared.js";
import { newPlatform, openStill } from "../support/shops.js";
import { gate } from "../support/stripe-source.js";

const shared = share((atEnd) => openStill(atEnd));
const times = (count: number) => Array.from({ length: count }, (_, index) => index);

test("tenants take turns, whether they are sources or the accounts of one, however much the first has waiting", async () => {
  const { connect, send, handle, runs } = newPlatform(shared.hooks);
  for (const shop of ["busy", "app"]) await connect(shop);
  handle("*", { concurrency: 1 });
  await runs();
  await Promise.all(times(30).map((n) => send("busy", `busy ${n}`, { topic: `orders/${n % 3}` })));
  for (const n of times(3)) for (const account of ["x", "y"]) await send("app", `${account} ${n}`, { account });
  const order = await runs();
  expect(order).toHaveLength(36);
  for (const n of times(3))
    expect(
      order
        .slice(3 * n, 3 * n + 3)
        .map((id) => id?.split(" ")[0])
        .sort(),
    ).toEqual(["busy", "x", "y"]);
});

test("a source's own handler gives its accounts turns too", async () => {
  const { hooks } = shared;
  const { connect, send, uidOf, runs, ran } = newPlatform(hooks);
  await connect("app", { group: null });
  hooks.handle(uidOf("app"), "*", (event) => ran.push(event), { concurrency: 1 });
  await runs();
  await Promise.all(times(10).map((n) => send("app", `x ${n}`, { account: "x" })));
  await send("app", "y", { account: "y" });
  expect((await runs()).slice(0, 2)).toContain("y");
});

test("an event with no account does not make an account's event about the same resource stale", async () => {
  const { hooks } = shared;
  const { connect, send, uidOf, runs, ran } = newPlatform(hooks);
  await connect("app", { group: null });
  hooks.handle(uidOf("app"), "*", (event) => ran.push(event));
  await runs();
  await send("app", "none", { account: "", order: 1, version: 9 });
  await runs();
  await send("app", "x", { account: "x", order: 1, version: 1 });
  await send("app", "late", { account: "", order: 1, version: 1 });
  await drain(hooks);
  expect(Object.fromEntries(ran.map(({ id, stale }) => [id, stale]))).toEqual({ x: false, late: true });
});

test("concurrency is over the group, and perSource bounds a tenant over all processes", async () => {
  const first = await openInstance();
  const second = await openInstance({ database: first.database });
  const { connect, send, handle, ran } = newPlatform(first.hooks);
  const { open, opened } = gate();
  const [running, peaks] = [new Map<string, number>(), new Map<string, number>()];
  const note = (name: string, by: number) => {
    running.set(name, (running.get(name) ?? 0) + by);
    peaks.set(name, Math.max(peaks.get(name) ?? 0, running.get(name) as number));
  };
  for (const [name, { hooks }] of Object.entries({ first, second })) {
    const work = async ({ source }: any) => {
      for (const each of [name, source.metadata.tenant]) note(each, 1);
      await opened;
      await new Promise(setImmediate);
      for (const each of [name, source.metadata.tenant]) note(each, -1);
    };
    handle("*", { concurrency: 3, perSource: 2 }, work, hooks);
    await hooks.start();
  }
  const shops = ["a", "b", "c", "d"];
  for (const shop of shops) await connect(shop);
  await Promise.all(times(20).map((n) => send("a", `a${n}`)));
  await expect.poll(() => ran.length).toBe(2);
  await Promise.all(shops.slice(1).flatMap((shop) => times(5).map((n) => send(shop, shop + n))));
  await expect.poll(() => ran.length).toBe(6);
  open();
  await expect.poll(() => ran.length).toBe(35);
  expect([peaks.get("first"), peaks.get("second"), Math.max(...shops.map((shop) => peaks.get(shop) ?? 0))]).toEqual([
    3, 3, 2,
  ]);
});

test("a tenant whose requests hang takes only its share of a forwarder", async () => {
  const { hooks } = await openInstance();
  const { group, connect, send } = newPlatform(hooks);
  const receiver = await startReceiver((arrival, index) =>
    arrival.headers["hookwright-account"] === "slow" ? hang(arrival, index) : 204,
  );
  await connect("app");
  await hooks.groups.endpoints.create(group, { uid: "sync", url: receiver.url, perSource: 2 });
  await Promise.all(times(20).map((n) => send("app", `slow${n}`, { account: "slow" })));
  await Promise.all(times(20).map((n) => send("app", `quick${n}`, { account: "quick" })));
  await hooks.start();
  await expect
    .poll(() => hooks.groups.deliveries.stats(group, "sync"))
    .toMatchObject({ delivered: 20, sending: 2, pending: 18 });
  expect(receiver.arrivals).toHaveLength(22);
});

test("a tenant whose every event fails does not make a forwarder hold back the others", async () => {
  const { hooks } = shared;
  const { group, connect, send, runs } = newPlatform(hooks);
  const receiver = await startReceiver(({ headers }) => (headers["hookwright-account"] === "bad" ? 500 : 204));
  await connect("app");
  await hooks.groups.endpoints.create(group, { uid: "sync", url: receiver.url, retrySchedule: ["1h"] });
  await Promise.all(times(20).map((n) => send("app", `bad${n}`, { account: "bad" })));
  await runs();
  // Time stands still, so an endpoint that was being probed would have had only a few requests.
  expect(receiver.arrivals).toHaveLength(20);
  await hooks.groups.endpoints.delete(group, "sync");
});

test("a new event is found among more tenants than one claim passes over", async () => {
  const { hooks } = await openInstance();
  const { connect, send, handle, ran } = newPlatform(hooks);
  const { open, opened } = gate();
  await connect("app");
  handle("*", { perSource: 1 }, ({ account }) =>
    account === "stuck" ? opened : account?.startsWith("later") && Promise.reject(new RetryAfter("1h")),
  );
  await hooks.start();
  const waiting = 2 * MAX_TENANTS_PASSED + 10;
  await Promise.all(times(waiting).map((n) => send("app", `later${n}`, { account: `later${n}` })));
  await Promise.all(times(40).map((n) => send("app", `stuck${n}`, { account: "stuck" })));
  await expect.poll(() => ran.length).toBe(waiting + 1);
  await send("app", "new", { account: "later9 and new" });
  await expect.poll(() => ran.at(-1)?.id).toBe("new");
  open();
  await expect.poll(() => ran.length).toBe(waiting + 41);
});

test("a throttle lets a burst through, and then no more than its limit in any period, over all processes", async () => {
  const { hooks, clock, database } = await openStill();
  const other = (await openInstance({ database, clock })).hooks;
  const { connect, send, handle, runs } = newPlatform(hooks);
  for (const shop of ["a", "b"]) await connect(shop);
  for (const on of [hooks, other]) handle("*", { throttle: { limit: 4, period: "1m" } }, undefined, on);
  const counts: number[] = [];
  const after = async (wait: string) => {
    clock.advance(wait);
    counts.push((await Promise.all([runs(), runs(other)])).flat().length);
  };
  await after("0s");
  await send("a", "first");
  await after("0s");
  await Promise.all(times(10).map((n) => send(n % 2 ? "a" : "b", `e${n}`)));
  for (const wait of ["30s", "29s", "2s", "28s", "2s", "1h"]) await after(wait);
  expect(counts).toEqual([0, 1, 3, 0, 1, 0, 3, 3]);
});

test("a throttle for each tenant holds back only the one that has reached it, and counts retries", async () => {
  const { connect, send, handle, runs } = newPlatform(shared.hooks);
  for (const shop of ["a", "b"]) await connect(shop);
  handle(
    "*",
    { throttle: { limit: 2, period: "1m", perSource: true }, retrySchedule: ["0s", "0s"] },
    ({ id }) => id === "b" && Promise.reject(new Error("boom")),
  );
  await runs();
  for (const n of times(3)) await send("a", `a${n}`);
  await send("b", "b");
  expect((await runs()).sort()).toEqual(["a0", "a1", "b", "b"]);
  await send("a", "another account", { account: "x" });
  expect(await runs()).toEqual(["another account"]);
  shared.clock.advance("61s");
  expect((await runs()).sort()).toEqual(["a2", "b"]);
});
