import { type Static, Type } from "typebox";
import { HookwrightError, invalid } from "../../domain/errors.js";
import { type CallOptions, idempotencyFor } from "../../domain/idempotency.js";
import { modeOf } from "../../domain/records.js";
import { subscribes } from "../../domain/routing/routing.js";
import { Channel, closed, Instant, instantOf, maybe, Tag, TypePattern } from "../../domain/schemas.js";
import { checker } from "../../domain/validation.js";
import { findEndpoint, findMessage } from "../../endpoints/lookup.js";
import type { Context } from "../../engine/context.js";
import type { Loop } from "../../runtime/loop.js";
import { DELIVERY_STATUSES } from "../../store/shared/history/deliveries.js";
import { StatusCodeClass } from "../attempts.js";
import { presentTask, type Task } from "./tasks.js";

/** About when the messages were published. `until` is now by default. */
export const ReplayRange = closed({
  since: Instant,
  until: maybe(Instant),
  // An empty list must not pass for no filter, and send everything.
  eventTypes: maybe(Type.Array(TypePattern, { minItems: 1, maxItems: 1000 })),
  channel: maybe(Channel),
  tag: maybe(Tag),
});
export type ReplayRange = Static<typeof ReplayRange>;

/** `statusCodeClass` is that of a delivery's latest attempt. */
export const RecoverOptions = closed({ ...ReplayRange.properties, statusCodeClass: maybe(StatusCodeClass) });
export type RecoverOptions = Static<typeof RecoverOptions>;

export const BulkReplayOptions = closed({
  ...RecoverOptions.properties,
  status: maybe(Type.Enum([...DELIVERY_STATUSES])),
});
export type BulkReplayOptions = Static<typeof BulkReplayOptions>;

const REPLAYS = {
  "endpoint.replay": { check: checker(ReplayRange), statuses: undefined },
  "endpoint.recover": { check: checker(RecoverOptions), statuses: ["failed"] },
  "endpoint.bulk-replay": { check: checker(BulkReplayOptions), statuses: ["delivered", "failed"] },
};

export interface Replays {
  /** Makes one more attempt, with no retries, whatever the endpoint subscribes to. */
  resend(owner: string, message: string, endpoint: string, options?: CallOptions): Promise<void>;
  /** Resends every delivery to the endpoint that has failed for good. */
  recover(owner: string, endpoint: string, which: RecoverOptions, options?: CallOptions): Promise<Task>;
  /** Resends every delivery to the endpoint that has succeeded or failed, or those with one `status`. */
  bulkReplay(owner: string, endpoint: string, which: BulkReplayOptions, options?: CallOptions): Promise<Task>;
  /** Delivers, with retries, what the endpoint subscribes to and was never sent, as while it was disabled. */
  replayMissing(owner: string, endpoint: string, range: ReplayRange, options?: CallOptions): Promise<Task>;
}

export function createReplays(context: Context, taskLoop: Pick<Loop, "wake">): Replays {
  const { kind, store, scheduler, clock, newId } = context;
  async function begin(
    type: keyof typeof REPLAYS,
    owner: string,
    ref: string,
    range: ReplayRange,
    options: CallOptions = {},
  ): Promise<Task> {
    const checked: BulkReplayOptions = REPLAYS[type].check(range);
    const since = instantOf<never>("since", checked.since);
    const given = instantOf("until", checked.until);
    if ((given ?? Infinity) < since) throw invalid(["until"], "must not be before since");
    const endpoint = await findEndpoint(context, owner, ref);
    const now = clock.now();
    // Never later than now, or a task could chase new messages for ever.
    const until = Math.min(given ?? Infinity, now + 1);
    const idempotency = idempotencyFor(options, `${type} ${kind} ${owner} ${ref}`, now, () => [
      JSON.stringify(checked),
    ]);
    const filter = {
      eventTypes: checked.eventTypes ?? undefined,
      channel: checked.channel ?? undefined,
      tag: checked.tag ?? undefined,
      statuses: checked.status ? [checked.status] : REPLAYS[type].statuses,
      statusCodeClass: checked.statusCodeClass ?? undefined,
    };
    const task = await store.replays.begin(
      { id: newId("qtask", now), type, endpoint, filter, since, until, now },
      idempotency,
    );
    taskLoop.wake();
    return presentTask(task);
  }

  return {
    async resend(owner, messageRef, endpointRef, options = {}) {
      const endpoint = await findEndpoint(context, owner, endpointRef);
      const message = await findMessage(context, owner, messageRef);
      if (modeOf(endpoint) === "handled" && !subscribes(endpoint.settings, message))
        throw new HookwrightError(
          "conflict",
          `No handler has been registered for the type ${JSON.stringify(message.type)}.`,
        );
      const now = clock.now();
      const idempotency = idempotencyFor(options, `resend ${kind} ${owner} ${messageRef} ${endpointRef}`, now);
      await store.replays.resend({ messageKey: message.key, endpointKey: endpoint.key, now, idempotency });
      scheduler.expectReplay(endpoint);
      context.feeds.notify(endpoint.key);
    },

    recover: (...args) => begin("endpoint.recover", ...args),
    bulkReplay: (...args) => begin("endpoint.bulk-replay", ...args),
    replayMissing: (...args) => begin("endpoint.replay", ...args),
  };
}
