// A platform whose customers connect their Shopify shops, and which keeps a history of each product's title.
import { hash, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import express from "express";
import { Hookwright, HookwrightError } from "hookwright";

const {
  DATABASE = "./hookwright-data/platform.db",
  ENCRYPTION_KEY,
  PORT = "3000",
  PLATFORM_TOKEN,
  DEBOUNCE = "5s",
} = process.env;
if (!PLATFORM_TOKEN) throw new Error("Set PLATFORM_TOKEN.");

// Hookwright's tables are beside ours, so that one transaction can cover both.
const hooks = await Hookwright.open({ database: DATABASE, encryptionKey: ENCRYPTION_KEY });
const { openCatalogue } = await import(/^postgres(ql)?:/.test(DATABASE) ? "./postgres.js" : "./sqlite.js");
const catalogue = await openCatalogue(DATABASE);

// This one handler serves every shop, including those that connect later.
hooks.handle(
  { group: "shops" },
  "products/update",
  async (event) => {
    // The history already has a newer version of this product.
    if (event.stale) return;
    // The shop and the customer come from the source, because Shopify does not sign its headers.
    const { uid: shop, metadata } = event.source;
    const { id, title, updated_at } = event.payload;
    await catalogue.addRevision(event, [metadata.customer, shop, String(id), title, updated_at]);
  },
  { concurrency: 20, perSource: 2, debounce: { wait: DEBOUNCE } },
);
await hooks.start();

/** Stands for the platform's own sign-in. The texts are hashed, so that the comparison has equal lengths. */
function signedIn(request, response, next) {
  const digests = [request.get("authorization") ?? "", `Bearer ${PLATFORM_TOKEN}`].map((text) =>
    hash("sha256", text, "buffer"),
  );
  if (timingSafeEqual(...digests)) next();
  else response.sendStatus(401);
}

const app = express();

// The header only picks the source. The request is then verified with that shop's own secret.
app.post("/webhooks/shopify", hooks.receiver(({ headers }) => headers.get("x-shopify-shop-domain")).node);

app.put("/shops/:domain", signedIn, express.json(), async (request, response) => {
  const { customer, secret } = request.body ?? {};
  if (!customer || !secret) return response.status(422).json({ error: "Give the shop's customer and its secret." });
  try {
    const shop = { uid: request.params.domain, type: "shopify", group: "shops" };
    await hooks.sources.upsert({ ...shop, metadata: { customer }, config: { secret } });
    response.sendStatus(204);
  } catch (error) {
    if (!(error instanceof HookwrightError && error.code === "invalid_input")) throw error;
    response.status(422).json({ error: error.message });
  }
});

const server = app.listen(Number(PORT), "127.0.0.1");
await once(server, "listening");
console.log(`URL: http://127.0.0.1:${server.address().port}`);

await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
server.close();
await hooks.close();
await catalogue.close();
