import { type Static, Type } from "typebox";
import type { EndReason } from "../domain/attempts/retrying.js";
import { type AuditAction, deliveryTarget, entryFor } from "../domain/audit.js";
import { initialValues } from "../domain/audit-changes.js";
import { type CallOptions, idempotencyFor } from "../domain/idempotency.js";
import { mapPage, type Page, pageRequest } from "../domain/paging.js";
import { orderingKeyOf } from "../domain/routing/placement.js";
import { closed } from "../domain/schemas.js";
import { checker } from "../domain/validation.js";
import { findEndpoint, findMessage, findRecipient } from "../endpoints/lookup.js";
import type { Context } from "../engine/context.js";
import { checkPageOptions, type PageOptions } from "./deliveries.js";

export const SkipOptions = closed({
  all: Type.Optional(Type.Boolean({ description: "Also skip every other failed message that blocks its key." })),
});
export type SkipOptions = Static<typeof SkipOptions>;

const checkSkipOptions = checker(SkipOptions);

/** An ordering key whose messages wait behind one that has failed for good. Counts stop at 10,000. */
export interface BlockedKey {
  /** The key is null on an `ordered` endpoint, which is blocked as a whole, or in a group for one source. */
  orderingKey: string | null;
  /** The failed message that blocks the key. Resending or skipping it lets the others go. */
  messageId: string;
  /** Why that message failed. The reason is null while the message is being resent. */
  reason: EndReason | null;
  since: Date;
  /** How many of the key's messages have failed. There may be several, as when the endpoint was disabled. */
  failed: number;
  /** How many of the key's messages are waiting. */
  waiting: number;
}

export interface Ordering {
  /**
   * Lists the ordering keys that a failed delivery blocks at an endpoint.
   *
   * @example
   * const { data } = await hooks.deliveries.listBlocked("acme", "main");
   * for (const { messageId } of data) await hooks.deliveries.resend("acme", messageId, "main");
   */
  listBlocked(owner: string, endpoint: string, options?: PageOptions): Promise<Page<BlockedKey>>;
  /**
   * Cancels a delivery that is waiting for an attempt. The call rejects with `conflict` while an attempt is in flight,
   * or if the delivery has succeeded or failed and blocks nothing. It rejects with `not_found` if the message was not
   * routed to the endpoint.
   */
  cancel(owner: string, message: string, endpoint: string, options?: CallOptions): Promise<void>;
  /**
   * Cancels a delivery that blocks its ordering key, so that the next message goes. With `{ all: true }`, every failed
   * message of that key is cancelled. The call rejects as `cancel` does.
   *
   * @example
   * await hooks.deliveries.skip("acme", blocked.messageId, "main", { all: true });
   */
  skip(owner: string, message: string, endpoint: string, how?: SkipOptions, options?: CallOptions): Promise<void>;
}

export function createOrdering(context: Context): Ordering {
  const { kind, store, scheduler, clock } = context;

  async function end(
    action: AuditAction,
    ...[owner, messageRef, endpointRef, how = {}, options = {}]: Parameters<Ordering["skip"]>
  ): Promise<void> {
    const { all: wholeLine = false } = checkSkipOptions(how);
    const message = await findMessage(context, owner, messageRef);
    const endpoint = await findRecipient(context, owner, endpointRef, message);
    const { key: messageKey, id } = message;
    const now = clock.now();
    const idempotency = idempotencyFor(options, `cancel ${kind} ${owner} ${messageRef} ${endpointRef}`, now, () => [
      String(wholeLine),
    ]);
    const entry = entryFor(
      context,
      action,
      deliveryTarget(id, endpoint),
      initialValues({ all: wholeLine }, { all: false }),
    );
    await store.blocks.cancel({ messageKey, endpointKey: endpoint.key, wholeLine, now, entry, idempotency });
    scheduler.expect(endpoint, now);
  }

  return {
    skip: (...args) => end("delivery.skip", ...args),
    cancel: (owner, message, endpoint, options) => end("delivery.cancel", owner, message, endpoint, {}, options),

    async listBlocked(owner, endpoint, options = {}) {
      const page = pageRequest(checkPageOptions(options), "ascending", /^k[\da-f]*$/);
      const found = await store.blocks.list((await findEndpoint(context, owner, endpoint)).key, page);
      return mapPage(found, ({ line, since, ...rest }) => ({
        orderingKey: orderingKeyOf(line, kind),
        since: new Date(since),
        ...rest,
      }));
    },
  };
}
