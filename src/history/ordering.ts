import { type Static, Type } from "typebox";
import type { EndReason } from "../domain/attempts/retrying.js";
import { type CallOptions, idempotencyFor } from "../domain/idempotency.js";
import { mapPage, type Page, pageRequest } from "../domain/paging.js";
import { WHOLE_ENDPOINT } from "../domain/routing/routing.js";
import { closed } from "../domain/schemas.js";
import { checker } from "../domain/validation.js";
import { findEndpoint, findMessage } from "../endpoints/lookup.js";
import type { Context } from "../engine/context.js";
import { checkPageOptions, type PageOptions } from "./deliveries.js";

export const SkipOptions = closed({
  all: Type.Optional(Type.Boolean({ description: "Also skip every other failed message that blocks its key." })),
});
export type SkipOptions = Static<typeof SkipOptions>;

const checkSkipOptions = checker(SkipOptions);

/** An ordering key whose messages wait behind one that has failed for good. Counts stop at 10,000. */
export interface BlockedKey {
  /** Null on an `ordered` endpoint, which is blocked as a whole. */
  orderingKey: string | null;
  /** Resend it, or skip it. */
  messageId: string;
  /** Why it failed. Null while it is being resent. */
  reason: EndReason | null;
  since: Date;
  /** That message, and later ones that have failed too, as when the endpoint was disabled. */
  failed: number;
  waiting: number;
}

export interface Ordering {
  listBlocked(owner: string, endpoint: string, options?: PageOptions): Promise<Page<BlockedKey>>;
  /** Ends a delivery that waits for an attempt. Rejects with `conflict` while one is in flight. */
  cancel(owner: string, message: string, endpoint: string, options?: CallOptions): Promise<void>;
  /** Cancels a delivery that holds its key back, so that the next message goes. */
  skip(owner: string, message: string, endpoint: string, how?: SkipOptions, options?: CallOptions): Promise<void>;
}

export function createOrdering(context: Context): Ordering {
  const { kind, store, scheduler, clock } = context;

  const skip: Ordering["skip"] = async (owner, messageRef, endpointRef, how = {}, options = {}) => {
    const { all: wholeLine = false } = checkSkipOptions(how);
    const endpoint = await findEndpoint(context, owner, endpointRef);
    const { key: messageKey } = await findMessage(context, owner, messageRef);
    const now = clock.now();
    const idempotency = idempotencyFor(options, `cancel ${kind} ${owner} ${messageRef} ${endpointRef}`, now, () => [
      String(wholeLine),
    ]);
    await store.blocks.cancel({ messageKey, endpointKey: endpoint.key, wholeLine, now, idempotency });
    scheduler.expect(endpoint, now);
  };

  return {
    skip,
    cancel: (owner, message, endpoint, options) => skip(owner, message, endpoint, {}, options),

    async listBlocked(owner, endpoint, options = {}) {
      const page = pageRequest(checkPageOptions(options), "ascending", /^k[\da-f]*$/);
      const found = await store.blocks.list((await findEndpoint(context, owner, endpoint)).key, page);
      return mapPage(found, ({ line, since, ...rest }) => ({
        orderingKey: line === WHOLE_ENDPOINT ? null : line,
        since: new Date(since),
        ...rest,
      }));
    },
  };
}
