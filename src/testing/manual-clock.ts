import { DAY, parseDuration } from "../domain/quantities.js";
import type { Clock } from "../runtime/clock.js";

/** A time that only the test moves. */
export interface ManualClock extends Clock {
  /** By a duration such as `5s` or `2d`. */
  advance(duration: string): void;
}

/** A clock that stands at `start` until it is advanced. Give it to `Hookwright.open` as `clock`. */
export function manualClock(start: Date = new Date()): ManualClock {
  let now = start.getTime();
  return {
    now: () => now,
    advance(duration) {
      now += parseDuration(duration, 0, 36_600 * DAY);
    },
  };
}
