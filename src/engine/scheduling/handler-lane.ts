import type { SendResult } from "../../domain/attempts/attempt.js";
import { FRESH_HEALTH } from "../../domain/attempts/endpoint-health.js";
import type { HandlerThrottle } from "../../domain/attempts/handler-throttle.js";
import type { RetryPolicy } from "../../domain/attempts/retrying.js";
import { MINUTE } from "../../domain/quantities.js";
import type { Debounce } from "../../domain/routing/debounce.js";
import type { LeasedRun, Want } from "../../store/queue.js";
import type { Destination } from "../destination.js";
import type { Capacity } from "./capacity.js";
import { type DeliveryDefaults, Lane } from "./lane.js";

const DEFAULT_TIMEOUT_MS = MINUTE;

/** One of this process's handlers. Where its timeout or its schedule is null, its endpoint's applies, or else the default. */
export interface Handler {
  pattern: string;
  concurrency: number;
  perTenant: number | null;
  throttle: HandlerThrottle | null;
  debounce: Debounce | null;
  timeoutMs: number | null;
  retryScheduleMs: readonly number[] | null;
  destination: Destination;
}

/** Each handler has a lane of its own, so that a slow one holds up no other. */
export class HandlerLane extends Lane {
  readonly handler: Handler;
  /** True once the handler's source has gone. The lane then only finishes what it holds. */
  detached = false;

  constructor(key: number, ownerKey: number, defaults: DeliveryDefaults, handler: Handler) {
    super(key, ownerKey, defaults);
    this.handler = handler;
  }

  override get cap(): number {
    return this.handler.concurrency;
  }

  override get perTenant(): number | null {
    return this.handler.perTenant;
  }

  override get timeoutMs(): number {
    return this.handler.timeoutMs ?? this.endpoint?.settings.requestTimeoutMs ?? DEFAULT_TIMEOUT_MS;
  }

  override get policy(): RetryPolicy {
    const { scheduleMs, ...rest } = super.policy;
    return { ...rest, scheduleMs: this.handler.retryScheduleMs ?? scheduleMs };
  }

  /**
   * A handler's exception says nothing about the next event, so it starts no probing. Only a timeout counts as failing,
   * because a handler that hangs holds on to memory.
   */
  override observe(run: LeasedRun, { log: { error } }: SendResult): void {
    const hung = error?.code === "timeout";
    this.health = { ...FRESH_HEALTH, proven: !hung, failedMessages: hung ? [run.messageKey] : [] };
  }

  override want(capacity: Capacity, now: number): Want {
    return {
      ...super.want(capacity, now),
      debounces: this.handler.debounce !== null,
      handler: {
        throttle: this.handler.throttle,
        pattern: this.handler.pattern,
        patterns: this.detached ? [] : (this.endpoint?.settings.eventTypes ?? []),
      },
    };
  }
}
