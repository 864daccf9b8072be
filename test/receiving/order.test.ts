import fc from "fast-check";
import { expect, test } from "vitest";
import { drain } from "../../src/testing/index.js";
import { openInstance } from "../support/instance.js";
import { startReceiver } from "../support/receiver.js";
import { sharedInstance } from "../support/shared.js";
import { gate, stripeSource } from "../support/stripe-source.js";

const shared = sharedInstance();
const sharedSource = () => stripeSource(shared.hooks, shared.clock);

test("an event older than one that was handled is stale, an equal one is tied, and none is skipped", async () => {
  const { source, send, reaches, subscribed } = await sharedSource();
  const receiver = await startReceiver();
  await shared.hooks.sources.endpoints.create(source, { url: receiver.url });
  const seen: string[] = [];
  shared.hooks.handle(source, "*", ({ id, stale, tied }) => seen.push(`${id} ${stale} ${tied}`));
  await subscribed("*");
  const events = [
    ["updated", "sub_1", 101],
    ["created", "sub_1", 100],
    ["same", "sub_1", 101],
    ["other", "sub_2", 50],
    ["newer", "sub_1", 102],
  ] as const;
  for (const [id, resource, created] of events) {
    await send(id, "customer.subscription.updated", resource, created);
    await reaches(id, "delivered");
  }
  const expected = [
    "updated false false",
    "created true false",
    "same false true",
    "other false false",
    "newer false false",
  ];
  expect(seen).toEqual(expected);
  expect(
    receiver.arrivals.map(
      ({ headers: h }) => `${h["hookwright-event-id"]} ${h["hookwright-stale"]} ${h["hookwright-tied"]}`,
    ),
  ).toEqual(expected);

  await shared.hooks.sources.deliveries.resend(source, "newer", "handlers");
  await expect.poll(() => seen[5]).toBe("newer false false");
});

test("a resource's events do not overlap, across handlers, while another resource's run", async () => {
  const { source, send, reaches, subscribed } = await sharedSource();
  const [held, started] = [gate(), [] as string[]];
  for (const pattern of ["a", "b"])
    shared.hooks.handle(source, pattern, ({ id }) => started.push(id!) && id === "first" && held.opened);
  await subscribed("a", "b");
  await send("first", "a", "sub_1", 1);
  await expect.poll(() => started).toEqual(["first"]);
  await send("fourth", "a", "sub_1", 4);
  await send("third", "b", "sub_1", 3);
  await send("second", "a", "sub_1", 2);
  for (const type of ["a", "b"]) {
    await send(`free ${type}`, type, "sub_2");
    await reaches(`free ${type}`, "delivered");
  }
  held.open();
  await reaches("fourth", "delivered");
  expect(started).toEqual(["first", "free a", "free b", "second", "third", "fourth"]);
});

test("an event that awaits its retry holds no newer one back, and is then stale", async () => {
  const { source, send, reaches, subscribed, pause } = await sharedSource();
  const seen: string[] = [];
  const handler = ({ id, attempt, stale }: any) => {
    seen.push(`${id} ${stale}`);
    if (id === "old" && attempt === 1) throw new Error("not yet");
  };
  shared.hooks.handle(source, "*", handler, { retrySchedule: ["1h"] });
  await subscribed("*");
  await pause(true);
  await send("new", "a", "sub_1", 2);
  await send("old", "a", "sub_1", 1);
  await pause(false);
  await reaches("new", "delivered");
  await shared.hooks.sources.deliveries.resend(source, "old", "handlers");
  await reaches("old", "delivered");
  expect(seen).toEqual(["old false", "new false", "old true"]);
});

test("on two nodes, a shuffled backlog runs one at a time for each resource, in the order of its versions", async () => {
  const { source, send, subscribed, pause } = await sharedSource();
  const other = await openInstance({ database: shared.database, clock: shared.clock });
  const [busy, overlaps, versions] = [new Set(), [] as unknown[], Array.from({ length: 4 }, (): number[] => [])];
  async function handler({ resourceKey, version }: any) {
    if (busy.has(resourceKey)) overlaps.push(resourceKey);
    busy.add(resourceKey);
    await new Promise(setImmediate);
    versions[Number(resourceKey)].push(version);
    busy.delete(resourceKey);
  }
  // Only one process has a handler for b, so the other must wait for those events.
  for (const { hooks } of [shared, other]) hooks.handle(source, "a", handler);
  other.hooks.handle(source, "b", handler);
  await other.hooks.start();
  await subscribed("a", "b");
  await Promise.all([drain(shared.hooks), drain(other.hooks)]);
  await pause(true);
  const all = Array.from({ length: 100 }, (_, i) => i);
  const [shuffled] = fc.sample(fc.shuffledSubarray(all, { minLength: 100 }), 1);
  await Promise.all(shuffled.map((i) => send(`e${i}`, i % 3 ? "a" : "b", String(i % 4), i)));
  await pause(false);
  await expect.poll(() => versions.flat().length).toBe(100);
  expect(overlaps).toEqual([]);
  expect(versions).toEqual(versions.map((_, resource) => all.filter((i) => i % 4 === resource)));
});
