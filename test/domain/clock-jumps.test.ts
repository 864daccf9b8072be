import { expect, onTestFinished, test, vi } from "vitest";
import { DAY, HOUR, MINUTE } from "../../src/domain/quantities.js";
import { addReading, type Readings, steadyClock } from "../../src/runtime/clock-jumps.js";

test("a steady clock follows small steps at once, and a jump only when it has lasted a minute", () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  let offset = 100 * DAY;
  const clock = steadyClock({ now: () => performance.now() + offset });
  function offsetAfter(step: number, waitMs = 0) {
    offset += step;
    vi.advanceTimersByTime(waitMs);
    return clock.now() - performance.now() - 100 * DAY;
  }
  expect([offsetAfter(-HOUR), offsetAfter(HOUR)]).toEqual([-HOUR, 0]);
  expect([offsetAfter(31 * DAY), offsetAfter(0, 7000), offsetAfter(-31 * DAY, MINUTE)]).toEqual([0, 0, 0]);
  expect([offsetAfter(31 * DAY), offsetAfter(0, 59_000), offsetAfter(0, 1000)]).toEqual([0, 0, 31 * DAY]);
});

test.each([
  ["steady readings", [0, MINUTE, HOUR], [0, MINUTE, HOUR]],
  ["a leap that is taken back", [0, 31 * DAY, 31 * DAY + MINUTE, 2 * MINUTE], [0, 0, 0, 2 * MINUTE]],
  ["a leap that lasts", [0, DAY, DAY + 29 * MINUTE, DAY + 30 * MINUTE], [0, 0, 0, DAY + 30 * MINUTE]],
  ["a run once a day", [0, DAY, 2 * DAY, 3 * DAY], [0, 0, DAY, 2 * DAY]],
])("the trusted time with %s", (_, times, trusted) => {
  let readings: Readings | undefined;
  for (const [index, now] of times.entries()) {
    readings = addReading(readings, now);
    expect(readings.trusted).toBe(trusted[index]);
  }
});
