import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { NestExpressApplication } from "@nestjs/platform-express";
import { Test } from "@nestjs/testing";
import { drain, recordingReceiver, sampleRequest } from "hookwright/testing";
import { AppModule } from "./app.module";
import { WebhooksService } from "./webhooks.service";

jest.setTimeout(120_000);

const folder = mkdtempSync(join(tmpdir(), "hookwright-test-"));
let app: NestExpressApplication;
let webhooks: WebhooksService;
let origin: string;

beforeAll(async () => {
  process.env.DATABASE_URL = join(folder, "hooks.db");
  const module = await Test.createTestingModule({ imports: [AppModule] }).compile();
  app = module.createNestApplication<NestExpressApplication>({ rawBody: true });
  webhooks = app.get(WebhooksService);
  // Here the parser runs first, which is the other order from that of main.ts.
  await app.useBodyParser("json").use(webhooks.api.node).listen(0, "127.0.0.1");
  origin = await app.getUrl();
});

afterAll(async () => {
  await app.close();
  rmSync(folder, { recursive: true });
});

test("a customer adds an endpoint in the mounted portal, and it is sent the application's event", async () => {
  const { hooks } = webhooks;
  const { url, token } = await hooks.portal.access("acme");
  expect(await (await fetch(new URL(url, origin))).text()).toContain("<html");

  const receiver = await recordingReceiver();
  const post = (path: string, body: object) =>
    fetch(origin + path, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify(body),
    });
  expect((await post("/webhooks/api/v1/app/acme/endpoint", { url: receiver.url })).status).toBe(201);
  expect((await post("/webhooks/api/v1/app/acme/endpoint", { url: 1 })).status).toBe(422);
  expect((await post("/shop", { amount: 1 })).status).toBe(201);
  await drain(hooks).finally(receiver.close);
  expect(receiver.requests.map((request) => request.json())).toMatchObject([{ data: { amount: 1 } }]);
});

test("a signed request is taken by api.node and by api.fetch", async () => {
  const { hooks, api, handled } = webhooks;
  const url = new URL((await hooks.sources.get("stripe")).ingestUrl, origin);
  expect((await fetch(url, await sampleRequest({ type: "stripe" }))).status).toBe(200);
  expect((await api.fetch(new Request(url, await sampleRequest({ type: "stripe" })))).status).toBe(200);
  await drain(hooks);
  expect(handled).toEqual(["invoice.paid", "invoice.paid"]);
});
