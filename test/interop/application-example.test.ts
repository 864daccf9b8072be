import { cpSync } from "node:fs";
import { chromium } from "playwright-core";
import Stripe from "stripe";
import { Webhook } from "svix";
import { expect, onTestFinished, test } from "vitest";
import { openPage } from "../support/browser.js";
import { launch, ROOT, serving } from "../support/cli.js";
import { count, KEY } from "../support/database.js";
import { tempFolder } from "../support/folder.js";
import { startPostgres, THROWAWAY } from "../support/postgres-server.js";
import { findProgram } from "../support/programs.js";
import { startReceiver } from "../support/receiver.js";
import { installTarball } from "./tarball.js";

const STRIPE_WEBHOOK_SECRET = "whsec_a_secret_for_tests";

test("the example application, built from the tarball, publishes, shows the portal, handles Stripe and has one trace", async () => {
  const cwd = tempFolder();
  cpSync(`${ROOT}examples/application`, cwd, { recursive: true });
  await installTarball(cwd);
  expect(await launch("npm", ["run", "--silent", "build"], { cwd }).exited).toMatchObject({ code: 0, stdout: "" });

  const postgres = await startPostgres(THROWAWAY);
  onTestFinished(postgres.stop);
  const [receiver, collector] = [await startReceiver(), await startReceiver(() => 200)];
  const env = {
    DATABASE_URL: postgres.url,
    ENCRYPTION_KEY: KEY,
    STRIPE_WEBHOOK_SECRET,
    ALLOW_NETWORK: "127.0.0.1",
    PORT: "0",
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: collector.url,
  };
  const app = await serving(
    launch(process.execPath, ["--import", "./dist/tracing.js", "dist/server.js"], { cwd, env }),
  );

  const browser = await chromium.launch({ executablePath: findProgram("chromium") });
  onTestFinished(() => browser.close());
  const page = await openPage(browser, app.url);
  const portal = page.frameLocator("iframe");
  await portal.getByRole("link", { name: "Add endpoint" }).first().click();
  await portal.getByLabel("Endpoint URL").fill(receiver.url);
  await portal.getByText("An invoice was paid.").waitFor();
  await portal.getByRole("button", { name: "Add endpoint" }).click();
  await portal.getByRole("link", { name: "Signing", exact: true }).click();
  await portal.getByRole("button", { name: "Reveal" }).click();
  const webhook = new Webhook((await portal.getByText(/^whsec_/).textContent())!);
  await page.close();

  const post = async (path: string, body: string, headers = {}) => {
    const init = { method: "POST", body, headers: { "content-type": "application/json", ...headers } };
    return (await fetch(new URL(path, app.url), init)).status;
  };
  const pay = (id: string, amount: unknown) => post(`/invoices/${id}/pay`, JSON.stringify({ amount }));
  expect([await pay("in_1", 1900), await pay("in_1", 1900), await pay("in_2", "a lot")]).toEqual([204, 409, 422]);
  await receiver.received(1);

  const object = { id: "pi_1", amount_received: 500, metadata: { customer: "acme", invoice: "in_3" } };
  const payload = JSON.stringify({ id: "evt_1", type: "payment_intent.succeeded", created: 1, data: { object } });
  const fromStripe = (secret: string) =>
    post("/stripe", payload, { "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload, secret }) });
  for (const _ of ["first", "repeat"]) expect(await fromStripe(STRIPE_WEBHOOK_SECRET)).toBe(200);
  expect(await fromStripe("whsec_another_secret")).toBe(401);

  const arrivals = await receiver.received(2);
  for (const { text, headers } of arrivals) webhook.verify(text, headers as never);
  expect(arrivals.map(({ text }) => JSON.parse(text).data)).toEqual([
    { id: "in_1", amount: 1900 },
    { id: "in_3", amount: 500 },
  ]);
  app.child.kill("SIGTERM");
  expect(await app.exited).toMatchObject({ code: 0, stderr: "" });
  expect(await count(postgres.url, "hookwright.messages")).toBe(3);

  const spans = collector.arrivals.flatMap(({ text }) =>
    JSON.parse(text).resourceSpans.flatMap((each: any) => each.scopeSpans.flatMap((scope: any) => scope.spans)),
  );
  const pathTo = (id?: string): string[] => {
    const span = spans.find(({ spanId }) => spanId === id);
    return span ? [...pathTo(span.parentSpanId), span.name] : [];
  };
  expect(arrivals.map(({ headers }) => pathTo(String(headers.traceparent).split("-")[2]))).toEqual([
    ["POST", "publish invoice.paid", "deliver invoice.paid"],
    ["POST", "receive stripe", "process payment_intent.succeeded", "publish invoice.paid", "deliver invoice.paid"],
  ]);
});
