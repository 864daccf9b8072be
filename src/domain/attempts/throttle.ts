// A throttle makes up for this much lost time, which covers late timers. A whole second would let twice the rate
// through after a pause.
export const BURST_MS = 100;

/**
 * A lane that has reached a limit claims again after this long. Sooner would cost a commit for each delivery of a fast
 * throttle.
 */
export const RECHECK_MS = 20;

/** A rate, and the instant from which the next request may start. That instant is stored, so processes share it. */
export interface Throttle {
  perSecond: number;
  freeAt: number;
}

function paidUntil(throttle: Throttle, now: number): number {
  return Math.max(throttle.freeAt, now - BURST_MS);
}

/** Says how many requests may start now. */
export function allowance(throttle: Throttle, now: number): number {
  if (throttle.freeAt > now) return 0;
  return Math.floor(((now - paidUntil(throttle, now)) * throttle.perSecond) / 1000) + 1;
}

/** Gives the throttle's `freeAt` after `count` requests have started. */
export function spend(throttle: Throttle, now: number, count: number): number {
  return paidUntil(throttle, now) + (count * 1000) / throttle.perSecond;
}

/** Says how many requests may start at once after a pause. */
export function burstOf(throttle: Throttle): number {
  return allowance({ perSecond: throttle.perSecond, freeAt: 0 }, BURST_MS);
}

/** Says when the next claim is worth making, or gives 0 if that is now. */
export function throttledUntil(throttle: Throttle, now: number): number {
  return throttle.freeAt > now ? Math.max(Math.ceil(throttle.freeAt), now + RECHECK_MS) : 0;
}
