import type { Static } from "typebox";
import { Type } from "typebox";
import { DAY, parseDuration } from "../quantities.js";
import { closed, Duration } from "../schemas.js";
import { parsing } from "../validation.js";

// An endpoint's throttle spaces its requests evenly. A handler's stands for another service's quota, so it lets a burst
// through, and counts the starts in a sliding window.

/** A run starts a little after its claim, so each start is counted this much longer than the period. */
const START_SLACK_MS = 50;

/** Starts are stored in this many steps of the window, which bounds their rows whatever the limit. */
const STEPS = 1000;

export const ThrottleInput = closed({
  limit: Type.Integer({ minimum: 1, maximum: 1_000_000 }),
  period: Duration,
  perSource: Type.Optional(Type.Boolean()),
});

export interface HandlerThrottle {
  limit: number;
  windowMs: number;
  perTenant: boolean;
}

export function parseThrottle({ limit, period, perSource = false }: Static<typeof ThrottleInput>): HandlerThrottle {
  const periodMs = parsing(["throttle", "period"], () => parseDuration(period, 100, DAY));
  return { limit, windowMs: periodMs + START_SLACK_MS, perTenant: perSource };
}

/** Gives the time until which a run that starts now counts against the throttle. */
export function countedUntil({ windowMs }: HandlerThrottle, now: number): number {
  const stepMs = Math.ceil(windowMs / STEPS);
  return Math.ceil((now + windowMs) / stepMs) * stepMs;
}
