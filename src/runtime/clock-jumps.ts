import { DAY, HOUR, MINUTE } from "../domain/quantities.js";
import type { Clock } from "./clock.js";

// A clock that jumps ahead may be wrong, and data that expires by it does not come back when it is put right.

const JUMP_MS = DAY;
const IGNORE_JUMP_MS = MINUTE;

/** Follows `source`, except that it ignores a jump ahead of over a day until that has lasted for a minute. */
export function steadyClock(source: Clock): Clock {
  let offsetMs = source.now() - performance.now();
  let jumpedAt: number | undefined;
  return {
    now() {
      const [reading, monotonic] = [source.now(), performance.now()];
      if (reading - monotonic - offsetMs > JUMP_MS) {
        jumpedAt ??= monotonic;
        if (monotonic - jumpedAt < IGNORE_JUMP_MS) return Math.floor(monotonic + offsetMs);
      }
      jumpedAt = undefined;
      offsetMs = reading - monotonic;
      return reading;
    },
  };
}

/** The clock's readings that the database keeps, since a process that has just started cannot see a jump by itself. */
export interface Readings {
  latest: number;
  /** The latest reading that is believed to be right. */
  trusted: number;
  /** The first reading after a long gap, for as long as it is not yet believed. */
  doubted: number | null;
}

const TRUSTED_GAP_MS = HOUR;
const DOUBT_MS = TRUSTED_GAP_MS / 2;

/** Gives the time by which data may expire: `now`, unless that is more than an hour past the last believed reading. */
export function trustedTime(trusted: number, now: number): number {
  return now - trusted <= TRUSTED_GAP_MS ? now : trusted;
}

/** Adds a reading. One that comes after a long gap is believed once the clock has gone on from it for half an hour. */
export function addReading(before: Readings | undefined, now: number): Readings {
  const doubted = before?.doubted ?? now;
  const confirmed = now - doubted >= DOUBT_MS;
  const trusted = trustedTime(confirmed ? doubted : (before?.trusted ?? now), now);
  if (trusted === now) return { latest: now, trusted, doubted: null };
  return { latest: now, trusted, doubted: confirmed ? now : Math.min(doubted, now) };
}
