import { brand } from "../../signatures/brand.js";
import { DAY, MINUTE, parseDuration } from "../quantities.js";
import { parsing } from "../validation.js";

const MAX_WAIT_MS = 3650 * DAY;
// Each attempt is a row, so a handler that asks for a tiny wait for ever is slowed down after this many.
const MAX_QUICK_DELAYS = 100;
const MIN_SLOW_DELAY_MS = MINUTE;

/**
 * Throw this from a handler to have the event again after `wait`, as when another service limits your rate. It uses up
 * no retry, and does not count as a failure. An event that would wait for longer than the retention fails as `expired`.
 *
 * @example
 * hooks.handle("shopify", "orders/*", async (event) => {
 *   const response = await fetch("https://erp.example/orders", { method: "POST", body: event.body });
 *   if (response.status === 429) throw new RetryAfter("60s");
 * });
 */
export class RetryAfter extends Error {
  static {
    brand(RetryAfter, "RetryAfter");
  }

  override readonly name: string = "RetryAfter";
  readonly waitMs: number;

  constructor(wait: string, options?: { cause?: unknown }) {
    super(`The handler asked to run again after ${wait}.`, options);
    this.waitMs = parsing(["wait"], () => parseDuration(wait, 0, MAX_WAIT_MS));
  }
}

/** How often a run's handler has asked for a wait, and when it first did. */
export interface Delays {
  delays: number;
  delayedSince: number | null;
}

/** Says when a run that has asked to wait is due, or gives null if its waits would then outlast the retention. */
export function delayedUntil(run: Delays, waitMs: number, now: number, retentionMs: number): number | null {
  const dueAt = now + Math.max(waitMs, run.delays < MAX_QUICK_DELAYS ? 0 : MIN_SLOW_DELAY_MS);
  return dueAt - (run.delayedSince ?? now) > retentionMs ? null : dueAt;
}
