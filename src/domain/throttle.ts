// Enough to make up for late timers. A whole second's worth would let twice the rate through after a pause.
const BURST_MS = 100;

/** A rate, and the instant from which the next request may start. That instant is stored, so processes share it. */
export interface Throttle {
  perSecond: number;
  freeAt: number;
}

function paidUntil(throttle: Throttle, now: number): number {
  return Math.max(throttle.freeAt, now - BURST_MS);
}

/** How many requests may start now. */
export function allowance(throttle: Throttle, now: number): number {
  if (throttle.freeAt > now) return 0;
  return Math.floor(((now - paidUntil(throttle, now)) * throttle.perSecond) / 1000) + 1;
}

/** The throttle's `freeAt` after `count` requests have started. */
export function spend(throttle: Throttle, now: number, count: number): number {
  return paidUntil(throttle, now) + (count * 1000) / throttle.perSecond;
}
