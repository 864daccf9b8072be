import { createHmac, randomUUID } from "node:crypto";
import { withHooks } from "../harness/library.js";
import { untilNoRows, withSql } from "../harness/sql.js";
import { concurrently, expectCount, PAYLOAD } from "../harness/workload.js";

export const CONCURRENCY = 64;
/** The warm-up compiles the code on this many shops of its own, so that it leaves the others out of the cache. */
const WARM_UP_SHOPS = 100;
/** This step is a large prime, so that events visit every shop in an order unlike that of the shops' rows. */
const STRIDE = 1_000_003;
const MAX_STALL_MS = 60_000;

const secretOf = (uid) => `secret-of-${uid}`;
const names = (prefix, count) => Array.from({ length: count }, (_, i) => `${prefix}-${(i * STRIDE) % count}`);

/** Names the sources that get the measured events, and those that get the warm-up's. */
function shopsOf({ group, sources }) {
  if (!group) return { measured: ["shop"], warming: ["shop"] };
  return { measured: names("shop", sources), warming: names("warm-up", WARM_UP_SHOPS) };
}

export function addShops(database, workload) {
  const { measured, warming } = shopsOf(workload);
  const uids = [...new Set([...measured, ...warming])].sort();
  return withHooks(database, (hooks) =>
    concurrently(uids.length, (i) => {
      const uid = uids[i];
      const config = { secret: secretOf(uid) };
      return hooks.sources.create({ uid, type: "shopify", group: workload.group, metadata: { shop: uid }, config });
    }),
  );
}

/**
 * Makes a request as a host that has read the body hands it over. HTTP is left out, since its cost is the same for one
 * source as for many, and would flatter the ratio.
 */
function signedRequest(shop, order) {
  const rawBody = Buffer.from(JSON.stringify({ ...PAYLOAD, id: order, shop, updated_at: new Date().toISOString() }));
  const headers = {
    host: "127.0.0.1",
    "content-type": "application/json",
    "x-shopify-topic": "orders/updated",
    "x-shopify-webhook-id": randomUUID(),
    "x-shopify-shop-domain": `${shop}.myshopify.com`,
    "x-shopify-hmac-sha256": createHmac("sha256", secretOf(shop)).update(rawBody).digest("base64"),
  };
  return { method: "POST", url: `/${shop}`, headers, socket: {}, readableEnded: true, rawBody };
}

const response = {
  writeHead(status) {
    expectCount("a webhook's status", status, 200);
    return { end() {} };
  },
};

/** Starts a worker with one handler, and gives `use` the time that this took and a way to measure passes of events. */
export function withWorker({ database, workload }, use) {
  const { group, perSource } = workload;
  return withHooks(database, async (hooks) => {
    let [sent, handled, strays] = [0, 0, 0];
    let progress;
    function handler({ source, payload }) {
      if (source.metadata.shop !== payload.shop) strays++;
      handled++;
      progress();
    }
    const openedAt = performance.now();
    hooks.handle(group ? { group } : "shop", "orders/*", handler, { concurrency: CONCURRENCY, perSource });
    await hooks.start();
    const startMs = performance.now() - openedAt;
    const receiver = hooks.receiver(({ url }) => url.slice(url.lastIndexOf("/") + 1));

    /** Gives events a second, from the first request until the last handler has run. Each event has its own order. */
    async function pass(shops, count) {
      const requests = Array.from({ length: count }, (_, i) => signedRequest(shops[i % shops.length], ++sent));
      const allHandled = new Promise((resolve, reject) => {
        const stall = setTimeout(() => reject(new Error(`only ${handled} of ${sent} were handled`)), MAX_STALL_MS);
        progress = () => (handled < sent ? stall.refresh() : resolve(clearTimeout(stall)));
      });
      const startedAt = performance.now();
      await Promise.all([concurrently(count, (i) => receiver.node(requests[i], response)), allHandled]);
      const rate = count / ((performance.now() - startedAt) / 1000);
      await withSql(database, (sql) => untilNoRows(sql, "hookwright.pending"));
      expectCount("runs of the handler", handled, sent);
      expectCount("events that came with another shop's source", strays, 0);
      return rate;
    }
    return use({ startMs, pass, ...shopsOf(workload) });
  });
}

/** Measures a pass in which each shop's source has yet to be loaded, and then one in which all are cached. */
export function shops(input) {
  const { warmUp, sources, events } = input.workload;
  return withWorker(input, async ({ startMs, pass, measured, warming }) => {
    await pass(warming, warmUp);
    return { startMs, coldRate: await pass(measured, sources), rate: await pass(measured, events) };
  });
}
