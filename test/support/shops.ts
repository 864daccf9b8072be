import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import type { Hookwright, Options, ReceivedEvent, SourceInput } from "../../src/index.js";
import { drain, manualClock, sampleRequest } from "../../src/testing/index.js";
import type { AtEnd } from "./folder.js";
import { openInstance } from "./instance.js";

/** An instance whose time stands still, and which works only when it is drained. */
export async function openStill(atEnd?: AtEnd, options: Options = {}) {
  const clock = manualClock();
  return { ...(await openInstance({ clock, ...options }, atEnd)), clock };
}

interface Order {
  /** The order's id. Without one, the event has no resource. */
  order?: number;
  version?: number;
  topic?: string;
  account?: string;
  more?: object;
}

/** A new group of Shopify sources. A shop's name is its source's `metadata.tenant`. */
export function newPlatform(hooks: Hookwright) {
  const group = randomUUID();
  const uidOf = (shop: string) => `${group}.${shop}`;
  const secretOf = (shop: string) => `the secret of ${shop}`;
  const ran: ReceivedEvent[] = [];

  async function send(
    shop: string,
    id: string,
    { order, version = 1, topic = "orders/updated", account, more }: Order = {},
    through = hooks,
  ) {
    const payload = { id: order, updated_at: new Date(1.7e12 + version * 1000), ...more };
    const sample = await sampleRequest({ type: "shopify", secret: secretOf(shop), id, eventType: topic, payload });
    sample.headers["x-shopify-shop-domain"] = account ?? `${shop}.myshopify.com`;
    expect((await through.receiver(uidOf(shop)).fetch(new Request(sample.url, sample))).status).toBe(200);
  }

  return {
    group,
    uidOf,
    send,
    ran,
    connect: (shop: string, more: Partial<SourceInput> = {}) =>
      hooks.sources.upsert({
        type: "shopify",
        group,
        metadata: { tenant: shop },
        config: { secret: secretOf(shop) },
        ...more,
        uid: uidOf(shop),
      }),
    /** Registers a handler for the group that notes each event, and then does `work`. */
    handle: (
      pattern: string,
      options: Parameters<Hookwright["handle"]>[3] = {},
      work?: (event: ReceivedEvent) => unknown,
      on = hooks,
    ) => on.handle({ group }, pattern, (event) => ran.push(event) && work?.(event), { retrySchedule: [], ...options }),
    /** Runs all that is due, and gives the ids of the events that have run since the last call, in order. */
    runs: (on = hooks) => drain(on).then(() => ran.splice(0).map(({ id }) => id)),
    message: (shop: string, id: string) => hooks.sources.messages.get(uidOf(shop), id),
    delivery: async (shop: string, id: string) =>
      (await hooks.sources.deliveries.listByMessage(uidOf(shop), id)).data[0],
  };
}
