import { HookwrightError } from "../../domain/errors.js";
import { MIB, SECOND } from "../../domain/quantities.js";
import type { EndpointKeys, EndpointRecord, Provenance } from "../../domain/records.js";
import { checkWithin, type Span } from "../../domain/routing/feed.js";
import { isExample } from "../../domain/routing/routing.js";
import type { Context } from "../../engine/context.js";
import type { FeedEntry } from "../../store/shared/feeds/feed-reads.js";
import type { LeftOut } from "../../store/shared/feeds/feed-writes.js";
import { type Message, presentMessage } from "../messages.js";

const MAX_PAGE_BYTES = 4 * MIB;
/** A script may run for each message, so a page ends after this long and does not keep its reader for minutes. */
const MAX_SHAPING_MS = 2 * SECOND;

/** A message as a poller shows it. The fields added here are a source's, and are null for an application's message. */
export interface PolledMessage extends Message {
  headers: Record<string, string> | null;
  query: string | null;
  provenance: Provenance | null;
  account: string | null;
  resourceKey: string | null;
  version: number | null;
}

interface FeedReading {
  data: PolledMessage[];
  span: Span;
  done: boolean;
}

function present(message: FeedEntry["message"], body: Uint8Array | null): PolledMessage {
  const { inbound } = message;
  return {
    ...presentMessage(message, null),
    body: body && Buffer.from(body.buffer, body.byteOffset, body.byteLength),
    headers: inbound?.headers ? (JSON.parse(inbound.headers) as Record<string, string>) : null,
    query: inbound && message.extra,
    provenance: inbound?.provenance ?? null,
    account: inbound?.account ?? null,
    resourceKey: inbound && message.orderKey,
    version: inbound?.version ?? null,
  };
}

export const keysOf = ({ key, ownerKey }: EndpointRecord): EndpointKeys => ({ key, ownerKey });

type Deps = Pick<Context, "store" | "clock" | "shaper" | "newId">;

/** Gives a place in the feed to the deferred deliveries that have come due, and says whether more are still due. */
async function prepare({ store, clock }: Deps, poller: EndpointRecord, { to }: Span): Promise<boolean> {
  const [state] = await store.feeds.states([poller.key]);
  if (state) checkWithin(state.head, to);
  const now = clock.now();
  if ((state?.dueAt ?? Infinity) > now) return false;
  await store.feeds.appendDue(keysOf(poller), now);
  const [after] = await store.feeds.states([poller.key]);
  return (after?.dueAt ?? Infinity) <= now;
}

/** Reads the page that follows `start`, with its filters, and runs the poller's scripts on each message. */
export async function readPage(deps: Deps, poller: EndpointRecord, start: Span, limit: number): Promise<FeedReading> {
  const { store, clock, shaper, newId } = deps;
  if (poller.disabledReason !== null)
    throw new HookwrightError("endpoint_disabled", "The poller is disabled. Enable it, by setting disabled to false.");
  const span = { ...start, from: start.to };
  if (poller.paused) return { data: [], span, done: true };
  const moreDue = await prepare(deps, poller, start);
  const page = await store.feeds.page(poller.key, span.from, span, { count: limit, bytes: MAX_PAGE_BYTES });

  const data: PolledMessage[] = [];
  const leftOut: LeftOut[] = [];
  const deadline = performance.now() + MAX_SHAPING_MS;
  let [bytes, whole] = [0, true];
  for (const { place, message } of page.entries) {
    whole = bytes < MAX_PAGE_BYTES && performance.now() < deadline;
    if (!whole) break;
    span.to = place;
    const { body } = message;
    const shaped = body && (await shaper.shape(poller, { ...message, body }, isExample(message.tags)));
    if (shaped?.kind === "ended") {
      const failure = "error" in shaped && { attemptId: newId("atmpt", clock.now()), error: shaped.error };
      leftOut.push({ place, reason: shaped.reason, ...(failure && { failure }) });
    } else {
      data.push(present({ ...message, apiVersion: shaped?.apiVersion ?? message.apiVersion }, shaped?.body ?? null));
      bytes += shaped?.body.length ?? 0;
    }
  }
  if (whole) span.to = page.to;
  // These are recorded before the iterator exists, or sending it back would mark them as delivered.
  if (leftOut.length > 0) await store.feeds.leaveOut(poller.key, leftOut, clock.now());
  return { data, span, done: whole && page.done && !moreDue };
}
