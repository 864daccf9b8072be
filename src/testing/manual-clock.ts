import { DAY, parseDuration } from "../domain/quantities.js";
import type { Clock } from "../runtime/clock.js";

/** A clock that only the test moves. */
export interface ManualClock extends Clock {
  /** Moves the clock forward by a duration such as `5s` or `2d`. */
  advance(duration: string): void;
}

/**
 * Makes a clock that stands at `start` until it is advanced.
 *
 * @example
 * const clock = manualClock();
 * const hooks = await Hookwright.open({ database: "test.db", clock });
 * clock.advance("2h");
 */
export function manualClock(start: Date = new Date()): ManualClock {
  let now = start.getTime();
  return {
    now: () => now,
    advance(duration) {
      now += parseDuration(duration, 0, 36_600 * DAY);
    },
  };
}
