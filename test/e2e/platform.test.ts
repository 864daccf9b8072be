import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { launch, ROOT, serving } from "../support/cli.js";
import { count, keyFor, sql, tempDatabase } from "../support/database.js";

const PLATFORM_TOKEN = "platform-token";
const PRODUCTS = [1, 2];
const domainOf = (shop: string) => `${shop}.myshopify.com`;
const timeOf = (version: number) => new Date(Date.UTC(2026, 0, 1, 0, 0, version)).toISOString();

const rowsOf = (shop: string, versions: number[]) =>
  PRODUCTS.flatMap((product) =>
    versions.map((version) => ({
      customer: `customer-${shop}`,
      shop: domainOf(shop),
      product: String(product),
      title: `${shop} ${version}`,
      updated_at: timeOf(version),
    })),
  );

test("the platform example writes the newest update of each burst once, for shops that connect while it runs", async () => {
  const database = await tempDatabase();
  const env = { DATABASE: database, ENCRYPTION_KEY: keyFor(database), PORT: "0", PLATFORM_TOKEN, DEBOUNCE: "2s" };
  const start = () => serving(launch(process.execPath, [`${ROOT}examples/platform/server.js`], { env }));
  let platform = await start();

  async function connect(shop: string, token = PLATFORM_TOKEN, secret: unknown = `secret-${shop}`) {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const body = JSON.stringify({ customer: `customer-${shop}`, secret });
    return (await fetch(`${platform.url}/shops/${domainOf(shop)}`, { method: "PUT", headers, body })).status;
  }
  // Every shop uses the same ids for its products and its webhooks, so nothing but the source keeps them apart.
  async function update(shop: string, id: number, version: number, signer = shop) {
    const body = JSON.stringify({ id, title: `${shop} ${version}`, updated_at: timeOf(version) });
    const headers = {
      "content-type": "application/json",
      "x-shopify-topic": "products/update",
      "x-shopify-shop-domain": domainOf(shop),
      "x-shopify-webhook-id": `${id}-${version}`,
      "x-shopify-hmac-sha256": createHmac("sha256", `secret-${signer}`).update(body).digest("base64"),
    };
    return (await fetch(`${platform.url}/webhooks/shopify`, { method: "POST", headers, body })).status;
  }
  /** Sends the versions together, so that a slow machine cannot part a burst. */
  async function burst(shops: string[], versions: number[]) {
    const sent = versions.flatMap((version) =>
      shops.flatMap((shop) => PRODUCTS.map((id) => update(shop, id, version))),
    );
    expect(new Set(await Promise.all(sent))).toEqual(new Set([200]));
  }
  async function revisions() {
    await expect.poll(() => count(database, "hookwright.pending")).toBe(0);
    return sql(database, "SELECT * FROM revisions ORDER BY shop, product, updated_at");
  }

  expect([await connect("ash", "wrong"), await connect("ash", PLATFORM_TOKEN, 7)]).toEqual([401, 422]);
  expect(await update("ash", 1, 1)).toBe(404);
  expect([await connect("ash"), await connect("birch")]).toEqual([204, 204]);
  expect(await update("ash", 1, 50, "birch")).toBe(401);
  await burst(["ash", "birch"], [3, 5, 2, 5, 4, 3]);
  expect(await revisions()).toEqual([...rowsOf("ash", [5]), ...rowsOf("birch", [5])]);

  // The process dies while these bursts wait. Birch's is only a late update, which is older than what was written.
  expect(await connect("cedar")).toBe(204);
  await Promise.all([burst(["ash", "cedar"], [7, 9, 6, 8]), burst(["birch"], [1])]);
  platform.child.kill("SIGKILL");
  await platform.exited;
  expect(await count(database, "hookwright.pending")).toBeGreaterThan(0);
  platform = await start();
  await burst(["ash"], [9, 5]);
  expect(await revisions()).toEqual([...rowsOf("ash", [5, 9]), ...rowsOf("birch", [5]), ...rowsOf("cedar", [9])]);

  platform.child.kill("SIGTERM");
  expect((await platform.exited).code).toBe(0);
});
