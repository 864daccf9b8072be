import { setImmediate as nextTick } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Capacity } from "../../src/engine/scheduling/capacity.js";
import { Lane } from "../../src/engine/scheduling/lane.js";
import { Runner } from "../../src/engine/scheduling/runner.js";
import { Starter } from "../../src/engine/scheduling/starter.js";
import { Diagnostics } from "../../src/runtime/diagnostics.js";
import { keepLooking } from "../../src/store/looking.js";

function lanes(count: number, proven: boolean) {
  return Array.from({ length: count }, (_, key) => {
    const lane = new Lane(key, key, { retryScheduleMs: [], requestTimeoutMs: 1000, clientErrors: "brief" });
    lane.health = { ...lane.health, proven };
    return lane;
  });
}

test("a healthy endpoint starts in the next turn, however many doubtful ones are in line", async () => {
  const started: Lane[] = [];
  const starter = new Starter((lane) => started.push(lane));
  const [healthy] = lanes(1, true);
  for (const lane of [...lanes(1000, false), healthy]) starter.add(lane);
  await nextTick();
  expect(started).toContain(healthy);
  expect(started.length).toBeLessThan(20);
  await expect.poll(() => started.length).toBe(1001);
});

test("endpoints that always have more to start take turns, and hold a publisher for a bounded time", async () => {
  let [turns, over] = [0, false];
  const started = new Set<Lane>();
  const starter = new Starter((lane) => {
    started.add(lane);
    if (!over) starter.add(lane);
  });
  onTestFinished(() => {
    over = true;
  });
  expect(starter.backpressure()).toBeUndefined();
  for (const lane of lanes(500, true)) starter.add(lane);
  void starter.backpressure()!.then(() => (over = true));
  for (; !over && turns < 100; turns++) await nextTick();
  expect(turns).toBeGreaterThan(1);
  expect(turns).toBeLessThan(20);
  expect(started.size).toBe(500);
});

test("results that the store has yet to record take up room, so sending cannot outrun it", async () => {
  const [capacity, clock, [lane]] = [new Capacity(4), { now: () => 0 }, lanes(1, true)];
  const unrecorded: ((settlement: string) => void)[] = [];
  const runner = new Runner({
    queue: { settle: () => new Promise((resolve) => unrecorded.push(resolve)) },
    dispatcher: { dispatch: async () => ({ attempts: [], result: { outcome: "delivered", log: {} } }) },
    lease: { node: 1 },
    diagnostics: new Diagnostics(),
    review() {},
    expiryLimits: () => ({}),
    capacity,
    clock,
  });
  lane.learn({ revision: 1, maxInFlight: null, settings: {} });
  for (let messageKey = 0; messageKey < 4; messageKey++) {
    capacity.take(lane, 1);
    runner.hold(lane, { messageKey, node: 1, message: { id: "" } }, 1, true);
  }
  await expect.poll(() => unrecorded.length).toBe(4);
  expect(capacity.room(lane)).toBe(0);
  for (const record of unrecorded) record("recorded");
  await expect.poll(() => capacity.room(lane)).toBe(1);
});

test("an idle process looks for others' work five times a second, and twenty again once it has found some", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const look = vi.fn(() => false);
  const stop = keepLooking(look);
  async function looksIn(ms: number) {
    look.mockClear();
    await vi.advanceTimersByTimeAsync(ms);
    return look.mock.calls.length;
  }
  await looksIn(11_000);
  look.mockRejectedValueOnce(new Error("the database is away"));
  expect(await looksIn(1000)).toBe(5);
  look.mockReturnValueOnce(true);
  await looksIn(200);
  expect(await looksIn(1000)).toBe(20);
  stop();
  expect(await looksIn(1000)).toBe(0);
});
