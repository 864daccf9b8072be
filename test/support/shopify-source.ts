import { randomUUID } from "node:crypto";
import { expect, vi } from "vitest";
import type { Hookwright } from "../../src/index.js";
import { addSource } from "./sources.js";

/** A Shopify source in a group, whose account is `<uid>.myshopify.com`. */
export async function addShop(hooks: Hookwright, uid: string, group: string | null) {
  const source = await addSource(hooks, "shopify", { uid, name: `Shop ${uid}`, group });
  let count = 0;
  return {
    ...source,
    /** Sends a newer version of an order, or else a new order, and gives the message's id. */
    async order({ order = 1000 + count, eventId = randomUUID() as string } = {}) {
      const payload = { id: order, updated_at: new Date(1000 * ++count).toISOString() };
      await source.send({ id: eventId, payload }, { "x-shopify-shop-domain": `${uid}.myshopify.com` });
      return (await hooks.sources.messages.get(source.id, eventId)).id;
    },
    reaches: (id: string, state: string) =>
      vi.waitFor(async () => expect((await hooks.sources.messages.get(source.id, id)).state).toBe(state), 20_000),
  };
}
