import type Stripe from "stripe";
import { inTransaction } from "./database.js";
import { hooks } from "./hooks.js";
import { markPaid } from "./invoices.js";
import { settings } from "./settings.js";

await hooks.sources.upsert({ uid: "stripe", type: "stripe", config: { secret: settings.STRIPE_WEBHOOK_SECRET } });

hooks.from<Stripe.Event>("stripe").handle("payment_intent.succeeded", async (event) => {
  const { metadata, amount_received: amount } = event.payload.data.object;
  const { customer, invoice: id } = metadata;
  // The application names both when it starts a payment, so any other payment is not for an invoice.
  if (!customer || !id) return;
  await inTransaction(async (tx) => {
    await markPaid(tx, customer, { id, amount });
    // The event is marked as done in the same commit, so no crash can make it count twice.
    await event.complete({ tx });
  });
});

export const stripeReceiver = hooks.receiver("stripe");
