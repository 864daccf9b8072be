import { hash } from "node:crypto";
import { type Static, Type } from "typebox";
import { itemsUnder, membersOf } from "../../../domain/json/json-text.js";
import { MAX_PAGE_SIZE } from "../../../domain/paging.js";
import { HOUR, MIB } from "../../../domain/quantities.js";
import { closed, Instant, Name, nullable } from "../../../domain/schemas.js";
import { checker } from "../../../domain/validation.js";
import { sleep } from "../../../runtime/api-calls.js";
import type { ReconciledEvent, ReconcileJob, ReconcileRun } from "../job.js";
import { ask, BaseUrl, checkBaseUrl, type ProviderApi, ProviderError, parseReply } from "./provider-api.js";

/** A reply must fit the largest payload, as raw text in which every byte is escaped. */
const MAX_RESPONSE_BYTES = 256 * MIB;
/** A message that is dated further ahead is not waited for, or a wrong clock would hold the feed up. */
const MAX_SKEW_MS = HOUR;

export const HookwrightFeedOptions = closed({
  url: BaseUrl,
  app: Name,
  poller: Name,
  token: Type.String({ pattern: "^[!-~]{1,500}$", "x-expected": "must be the poller's token, with no spaces" }),
  consumer: Type.Optional(Name),
});
/** Says where to read: the sender's `url`, the `app` and `poller` there (ids or uids), and the poller's `token`. */
export type HookwrightFeedOptions = Static<typeof HookwrightFeedOptions>;
const checkOptions = checker(HookwrightFeedOptions);

const Item = Type.Object({
  id: Type.String(),
  eventType: Type.String(),
  payload: Type.Unknown(),
  payloadBase64: Type.Optional(Type.String()),
  format: Type.String(),
  contentType: Type.String(),
  expired: Type.Boolean(),
  timestamp: Instant,
  deliverAt: nullable(Instant),
});
type Item = Static<typeof Item>;
const checkPage = checker(Type.Object({ data: Type.Array(Item), iterator: Type.String(), done: Type.Boolean() }));

const ADVICE: Record<number, string> = {
  401: "Check app, poller and token",
  404: "Check url, app and poller",
  409: "The poller is disabled",
  422: "Its consumer may have to seek, or the poller has too many",
};

/** Rebuilds the webhook that an item would have been. `text` is the item's JSON as it came, which keeps the exact payload. */
function asWebhook(item: Item, text: string): ReconciledEvent {
  const { id, eventType, payload, payloadBase64, format, contentType } = item;
  const bytes =
    payloadBase64 === undefined
      ? Buffer.from(format === "raw" ? String(payload) : (membersOf(text).get("payload") as string))
      : Buffer.from(payloadBase64, "base64");
  return { payload: bytes, headers: { "content-type": contentType }, sentAs: { id, type: eventType } };
}

/** Whether an item's webhook may still be on its way. */
function isRecent({ timestamp, deliverAt }: Item, { until, now }: ReconcileRun): boolean {
  const sentAt = Math.max(new Date(timestamp).getTime(), new Date(deliverAt ?? 0).getTime());
  return sentAt > until.getTime() && sentAt < now.getTime() + MAX_SKEW_MS;
}

/**
 * Makes a job that fills a source's gaps from a poller of the Hookwright that sends to it. It reads as a consumer, whose
 * position the sender keeps, because a cursor in time would miss a message that was committed long after its timestamp.
 *
 * @example
 * const feed = hookwrightFeed({ url: "https://hooks.example.com", app: "acme", poller: "feed", token });
 * hooks.reconcile("billing", { every: "5m" }, feed);
 */
export function hookwrightFeed(options: HookwrightFeedOptions): ReconcileJob {
  const { url, app, poller, token, consumer } = checkOptions(options);
  const api: Omit<ProviderApi, "run"> = {
    name: "The sending Hookwright",
    baseUrl: checkBaseUrl(url, "url"),
    maxResponseBytes: MAX_RESPONSE_BYTES,
    wait: sleep,
    headers: () => ({ authorization: `Bearer ${token}` }),
    retryInMs: ({ status }) => (status === 429 || status >= 500 ? 0 : undefined),
  };

  return async function* (run) {
    const name = consumer ?? `reconcile-${hash("sha256", run.jobId).slice(0, 24)}`;
    const path = `/api/v1/app/${app}/poller/${poller}/consumer/${name}`;
    // The sender heeds `after` only for a consumer that it does not know yet.
    let from: Record<string, string> = { after: run.since.toISOString() };
    let [limit, caughtUp, lost] = [MAX_PAGE_SIZE, false, 0];
    for (;;) {
      // This request acknowledges the page before, all of which the source has stored by now.
      const reply = await ask({ ...api, run }, { path, query: { ...from, limit: String(caughtUp ? 1 : limit) } });
      if (reply.status !== 200) {
        const advice = ADVICE[reply.status] ?? "Its log may have the cause";
        throw new ProviderError("refused", `${api.name} answered ${reply.status}. ${advice}.`);
      }
      const { data, iterator, done } = parseReply(api, reply, checkPage, "url");
      const recent = data.findIndex((item) => isRecent(item, run));
      if (caughtUp || recent === 0) break;
      // A page is acknowledged whole, so it is asked for again without the items that must wait.
      if (recent > 0) {
        limit = recent;
        continue;
      }
      const texts = itemsUnder(reply.text, "data");
      for (const [index, item] of data.entries()) {
        if (!item.expired) yield asWebhook(item, texts[index] as string);
        else if (!(await run.has(item.id))) lost++;
      }
      [from, limit, caughtUp] = [{ iterator }, MAX_PAGE_SIZE, done];
    }
    if (lost > 0)
      throw new ProviderError("refused", `${api.name} no longer has the payload of ${lost} of the missed messages.`);
  };
}
