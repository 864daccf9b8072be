import { type Static, Type } from "typebox";
import { parseThrottle, ThrottleInput } from "../../domain/attempts/handler-throttle.js";
import { MAX_RETRY_STEPS, parseRetrySchedule } from "../../domain/attempts/retrying.js";
import { PerSource } from "../../domain/attempts/tenants.js";
import { HOUR, parseDuration } from "../../domain/quantities.js";
import type { OwnerKind } from "../../domain/records.js";
import { DebounceInput, parseDebounce } from "../../domain/routing/debounce.js";
import { closed, Duration } from "../../domain/schemas.js";
import { checker, parsing } from "../../domain/validation.js";
import type { Handler } from "../../engine/scheduling/handler-lane.js";

const DEFAULT_CONCURRENCY = 10;

const HandlerOptions = closed({
  name: Type.Optional(
    Type.String({ pattern: "^[A-Za-z0-9_.-]{1,64}$", "x-expected": "must be 1 to 64 letters, digits, -, _ or ." }),
  ),
  concurrency: Type.Optional(Type.Integer({ minimum: 1, maximum: 128 })),
  timeout: Type.Optional(Duration),
  retrySchedule: Type.Optional(Type.Array(Duration, { maxItems: MAX_RETRY_STEPS })),
});
/**
 * A handler's options. A `name` makes it a subscriber of its own, which gets its events whatever other handlers take.
 * `concurrency` counts for each process, and is 10 by default. `timeout` is a minute and
 * `retrySchedule` is the server's, unless the handlers' endpoint sets them.
 */
export type HandlerOptions = Static<typeof HandlerOptions>;

const FlowOptions = closed({
  perSource: Type.Optional(PerSource),
  debounce: Type.Optional(DebounceInput),
  throttle: Type.Optional(ThrottleInput),
});
/**
 * The options that only a source's or a group's handler has. Each holds over all processes. `perSource` is the most runs
 * at once for one tenant, which is a source or one account of a source. `debounce` runs only the newest of a burst of
 * events. `throttle` lets `limit` runs start in any `period`, in all or, with its `perSource`, for each tenant.
 */
export type FlowOptions = Static<typeof FlowOptions>;

const checkOperational = checker(HandlerOptions);
const checkInbound = checker(closed({ ...HandlerOptions.properties, ...FlowOptions.properties }));

/** Checks a handler's options, and fills in the defaults. */
export function parseOptions(
  kind: OwnerKind,
  options: HandlerOptions & FlowOptions,
): Omit<Handler, "pattern" | "destination"> & { name: string | null } {
  const checked: typeof options = kind === "ops" ? checkOperational(options) : checkInbound(options);
  const {
    name = null,
    concurrency = DEFAULT_CONCURRENCY,
    timeout,
    retrySchedule,
    perSource,
    debounce,
    throttle,
  } = checked;
  return {
    name,
    concurrency,
    timeoutMs: timeout === undefined ? null : parsing(["timeout"], () => parseDuration(timeout, 10, HOUR)),
    retryScheduleMs: retrySchedule ? parsing(["retrySchedule"], () => parseRetrySchedule(retrySchedule)) : null,
    perTenant: perSource ?? null,
    debounce: debounce ? parseDebounce(debounce) : null,
    throttle: throttle ? parseThrottle(throttle) : null,
  };
}
