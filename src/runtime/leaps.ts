import { DAY, HOUR, MINUTE } from "../domain/quantities.js";
import type { Clock } from "./clock.js";

// A clock that leaps ahead may be wrong, and what expires by it does not come back when it is put right.

const LEAP_MS = DAY;
const IGNORE_LEAP_MS = MINUTE;

/** Follows `source`, except that it ignores a leap ahead of over a day until that has lasted for a minute. */
export function steadyClock(source: Clock): Clock {
  let offsetMs = source.now() - performance.now();
  let leaptAt: number | undefined;
  return {
    now() {
      const [reading, monotonic] = [source.now(), performance.now()];
      if (reading - monotonic - offsetMs > LEAP_MS) {
        leaptAt ??= monotonic;
        if (monotonic - leaptAt < IGNORE_LEAP_MS) return Math.floor(monotonic + offsetMs);
      }
      leaptAt = undefined;
      offsetMs = reading - monotonic;
      return reading;
    },
  };
}

/** What a database remembers of the clock, since a process that has just started has seen no leap. */
export interface Readings {
  latest: number;
  /** The latest that is believed. */
  trusted: number;
  /** The first one after a gap, while it is not yet believed. */
  doubted: number | null;
}

const TRUSTED_GAP_MS = HOUR;
const DOUBT_MS = TRUSTED_GAP_MS / 2;

/** The time by which things may expire. */
export function trustedTime(trusted: number, now: number): number {
  return now - trusted <= TRUSTED_GAP_MS ? now : trusted;
}

/** A reading that comes after a gap is believed once the clock has gone on from it for half an hour. */
export function addReading(before: Readings | undefined, now: number): Readings {
  const doubted = before?.doubted ?? now;
  const confirmed = now - doubted >= DOUBT_MS;
  const trusted = trustedTime(confirmed ? doubted : (before?.trusted ?? now), now);
  if (trusted === now) return { latest: now, trusted, doubted: null };
  return { latest: now, trusted, doubted: confirmed ? now : Math.min(doubted, now) };
}
