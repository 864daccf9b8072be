import { once } from "node:events";
import type { AddressInfo } from "node:net";
import express from "express";
import helmet from "helmet";
import { createApi } from "hookwright/server";
import { inTransaction, pool } from "./database.js";
import { hooks, PaidInvoice } from "./hooks.js";
import { markPaid } from "./invoices.js";
import { settings } from "./settings.js";
import { stripeReceiver } from "./stripe.js";
import { tracing } from "./tracing.js";

// In your application, this is the customer who has signed in.
const customer = "acme";
await hooks.apps.getOrCreate({ uid: customer, name: "Acme" });

const portal = await createApi(hooks, { basePath: "/webhooks" });

const app = express();
app.use(helmet());
// These two come before the body parser, because they need the bytes as they were sent.
app.post("/stripe", stripeReceiver.node);
app.use(portal.node);
app.use(express.json());

app.post("/invoices/:id/pay", async (request, response) => {
  const invoice = PaidInvoice.safeParse({ id: request.params.id, amount: request.body?.amount });
  if (!invoice.success) return response.status(422).json(invoice.error.issues);
  const paid = await inTransaction((tx) => markPaid(tx, customer, invoice.data));
  return response.sendStatus(paid ? 204 : 409);
});

app.get("/settings/webhooks", async (_, response) => {
  const { url } = await hooks.portal.access(customer);
  response.set("cache-control", "no-store");
  response.send(`<!doctype html><title>Settings</title><link rel="icon" href="data:,"><h1>Settings</h1>
    <iframe src="${url}" title="Webhooks" allow="clipboard-write" width="100%" height="800"></iframe>`);
});

await hooks.start();
const server = app.listen(settings.PORT, "127.0.0.1");
await once(server, "listening");
console.log(`URL: http://127.0.0.1:${(server.address() as AddressInfo).port}/settings/webhooks`);

await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
await once(server.close(), "close");
await portal.close();
await hooks.close();
await pool.end();
await tracing.shutdown();
