/** The source of the times that are stored and scheduled by, in milliseconds since 1970. */
export interface Clock {
  /** Returns the present time. */
  now(): number;
}

export const systemClock: Clock = { now: () => Date.now() };
