import { createRequire } from "node:module";
import * as octokit from "@octokit/webhooks-methods";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";
import { Svix } from "svix";
import { messageInRaw, Svix as Svix2 } from "svix-v2";
import { expect, test } from "vitest";
import { serve } from "../support/cli.js";
import { tempDatabase } from "../support/database.js";
import { TOKEN } from "../support/http.js";
import { startReceiver } from "../support/receiver.js";

const definitions: { name: string; examples: object[] }[] = createRequire(import.meta.url)(
  "@octokit/webhooks-examples",
);

test("real GitHub payloads, sent with the official SDKs to the built CLI, arrive byte for byte and verify", async () => {
  const [{ url, call }, receiver] = await Promise.all([serve(await tempDatabase()), startReceiver()]);
  const [svix, svix2] = [new Svix(TOKEN, { serverUrl: url }), new Svix2(TOKEN, { serverUrl: url })];
  await svix.application.create({ uid: "acme", name: "Acme" });
  await svix.endpoint.create("acme", { uid: "standard", url: `${receiver.url}/standard` });
  for (const uid of ["stripe", "github"])
    await call("POST", "/app/acme/endpoint", { uid, url: `${receiver.url}/${uid}`, signatureScheme: uid });
  const [standard, stripe, github] = await Promise.all(
    ["standard", "stripe", "github"].map(async (uid) => (await svix2.endpoint.getSecret("acme", uid)).key),
  );

  const sent = new Map<string, { eventType: string; text: string }>();
  for (const { name: eventType, examples } of definitions) {
    await Promise.all(
      examples.map(async (payload) => {
        const indented = `${JSON.stringify(payload, null, 2)}\n`;
        sent.set((await svix.message.create("acme", { eventType, payload })).id, {
          eventType,
          text: JSON.stringify(payload),
        });
        sent.set((await svix2.message.create("acme", messageInRaw(eventType, indented))).id, {
          eventType,
          text: indented,
        });
      }),
    );
  }
  expect(sent.size).toBeGreaterThan(600);

  const arrivals = await receiver.received(3 * sent.size);
  expect(new Set(arrivals.map(({ path, id }) => path + id)).size).toBe(3 * sent.size);
  for (const { id, path, body, text, headers } of arrivals) {
    const original = sent.get(id)!;
    expect(body.equals(Buffer.from(original.text)), id).toBe(true);
    if (path === "/standard") new Webhook(standard).verify(body, headers);
    else if (path === "/stripe") Stripe.webhooks.constructEvent(body, headers["stripe-signature"], stripe);
    else
      expect([await octokit.verify(github, text, headers["x-hub-signature-256"]), headers["x-github-event"]]).toEqual([
        true,
        original.eventType,
      ]);
  }
});
