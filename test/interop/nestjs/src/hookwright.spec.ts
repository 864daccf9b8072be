import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { HookwrightError, PermanentError, RetryAfter, rawJson } from "hookwright";
import { VerificationError, verify } from "hookwright/signatures";
import { recordingReceiver, sampleRequest, sampleSecret, type TestInstance, testInstance } from "hookwright/testing";

// Jest's default of five seconds is too short for a machine that is running other tests.
jest.setTimeout(120_000);

let instance: TestInstance<Record<string, unknown>>;
beforeAll(async () => {
  instance = await testInstance({ logger: { info() {}, warn() {}, error() {} } });
});
afterAll(() => instance.close());

/** Publishes one event to a new endpoint, and gives its attempt. */
async function attempt(fields: object, payload: unknown = {}, transformation?: string) {
  const { hooks, drain } = instance;
  const app = await hooks.apps.create({ name: "Acme" });
  const endpoint = await hooks.endpoints.create(app.id, fields);
  if (transformation)
    await hooks.endpoints.patchTransformation(app.id, endpoint.id, { enabled: true, code: transformation });
  const { id } = await hooks.publish(app.id, { type: "invoice.paid", payload });
  await drain();
  return { endpoint, ...(await hooks.attempts.listByMessage(app.id, id)).data[0] };
}

async function listening(server = createServer((socket) => socket.destroy())) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => once(server.close(), "close") };
}

test("every entry of the package loads", () => {
  const entries = Object.keys(require("hookwright/package.json").exports);
  expect(entries.length).toBeGreaterThan(4);
  for (const entry of entries) expect(Object.keys(require(`hookwright${entry.slice(1)}`))).not.toEqual([]);
});

test("a published event arrives with its bytes and a good signature", async () => {
  const receiver = await recordingReceiver();
  const { endpoint } = await attempt({ url: receiver.url }, rawJson('{ "n": 1.0 }')).finally(receiver.close);
  const [{ body, headers }] = receiver.requests;
  expect(body.toString()).toBe('{ "n": 1.0 }');
  const request = {
    scheme: "standard",
    secret: endpoint.secret,
    headers,
    now: new Date(instance.clock.now()),
  } as const;
  await verify({ ...request, body });
  await expect(verify({ ...request, body: "{}" })).rejects.toThrow(VerificationError);
});

test("a transformation runs in its sandbox", async () => {
  const receiver = await recordingReceiver();
  const code = "function handler(webhook) { webhook.payload = { twice: webhook.payload.n * 2 }; return webhook; }";
  await attempt({ url: receiver.url }, { n: 21 }, code).finally(receiver.close);
  expect(receiver.requests[0].json()).toEqual({ twice: 42 });
});

test("a received event is handled, and the handler's errors are understood", async () => {
  const { hooks, clock, drain } = instance;
  await hooks.sources.upsert({ uid: "stripe", type: "stripe", config: { secret: sampleSecret("stripe") } });
  const handler = jest.fn().mockRejectedValueOnce(new RetryAfter("1h")).mockRejectedValue(new PermanentError("No."));
  hooks.handle("stripe", "*", handler);
  const sample = await sampleRequest({ type: "stripe", now: clock.now() });
  expect((await hooks.receiver("stripe").fetch(new Request(sample.url, sample))).status).toBe(200);
  await drain();
  clock.advance("61m");
  await drain();

  expect(handler.mock.calls[0][0].payload).toStrictEqual(JSON.parse(sample.body));
  const [{ id }] = (await hooks.sources.messages.list("stripe")).data;
  const { data } = await hooks.sources.attempts.listByMessage("stripe", id);
  expect(data.map(({ error }) => error?.code)).toEqual(["permanent_error", "retry_after"]);
});

test("what comes from the database's thread has Jest's own classes", async () => {
  const { apps } = instance.hooks;
  await apps.create({ uid: "twice", name: "Twice", metadata: { plan: "pro" } });
  const { metadata, createdAt } = await apps.get("twice");
  expect({ metadata, createdAt }).toStrictEqual({ metadata: { plan: "pro" }, createdAt: expect.any(Date) });
  await expect(apps.create({ uid: "twice", name: "Twice" })).rejects.toThrow(HookwrightError);
});

test("the packages for schemas and for YAML load at their first use", async () => {
  const { hooks } = instance;
  const specRaw = "openapi: 3.1.0\nwebhooks:\n  order.made:\n    post:\n      description: An order was made";
  await hooks.eventTypes.importOpenapi({ specRaw });
  expect((await hooks.eventTypes.get("order.made")).description).toBe("An order was made");

  await hooks.eventTypes.upsert({
    name: "order.paid",
    versions: [{ version: "2026-01", schema: { required: ["id"] } }],
  });
  const app = await hooks.apps.create({ name: "Acme" });
  await hooks.publish(app.id, { type: "order.paid", apiVersion: "2026-01", data: { id: 1 } });
  await expect(hooks.publish(app.id, { type: "order.paid", apiVersion: "2026-01", data: {} })).rejects.toThrow(
    /data\.id/,
  );
});

test("an error that Node makes, outside Jest's realm, keeps its meaning", async () => {
  const server = await listening();
  await server.close();
  for (const fields of [
    { url: `http://${server.host}` },
    { kind: "rabbitmq", config: { uri: `amqp://${server.host}`, routingKey: "a" } },
  ])
    expect((await attempt(fields)).error?.code).toBe("connection_refused");
});

test("a broker's client loads at its first use, and a missing one is named", async () => {
  const server = await listening();
  const { host } = server;
  const aws = { region: "us-east-1", accessKeyId: "test", secretAccessKey: "test", endpointUrl: `http://${host}` };
  const errorOf = async (kind: string, config: object) => (await attempt({ kind, config })).error;
  const errors = {
    kafka: await errorOf("kafka", { brokers: host, topic: "a" }),
    nats: await errorOf("nats", { servers: host, subject: "a" }),
    sqs: await errorOf("sqs", { ...aws, queueUrl: `http://${host}/123456789012/a` }),
    s3: await errorOf("s3", { ...aws, bucket: "orders" }),
  };
  await server.close();
  const hungUp = { code: "connection_reset" };
  const missing = { message: expect.stringContaining("npm install @aws-sdk/client-s3") };
  expect(errors).toMatchObject({ kafka: hungUp, nats: hungUp, sqs: hungUp, s3: missing });
});
