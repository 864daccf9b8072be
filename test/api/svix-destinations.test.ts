import { Svix } from "svix-v2";
import { expect, test } from "vitest";
import { TOKEN } from "../support/http.js";
import { startReceiver } from "../support/receiver.js";
import { ON_SQLITE, shareServer } from "../support/shared.js";

const server = shareServer({ publicUrl: "http://127.0.0.1", customerKinds: ["http", "sqs"] });
const SECRET = "a-secret-that-no-reply-has";
const KEYS = { region: "eu-west-1", accessKeyId: "AKIAFIRSTKEY00000000", secretAccessKey: SECRET };
const ROLE = "arn:aws:iam::123456789012:role/webhooks";
// A test that publishes to one of these disables it first, so nothing is sent.
const LOOPBACK = { ...KEYS, endpointUrl: "http://127.0.0.1:1" };
const CONFIGS = {
  sqs: { ...LOOPBACK, queueUrl: "http://127.0.0.1:1/123456789012/orders" },
  sns: { ...LOOPBACK, topicArn: "arn:aws:sns:eu-west-1:123456789012:orders" },
  eventBridge: { ...KEYS, eventBusName: "orders" },
  amazonS3: { ...LOOPBACK, bucket: "orders" },
  rabbitMq: { uri: `amqp://user:${SECRET}@127.0.0.1:1`, routingKey: "orders" },
};
const QUEUE = { type: "sqs", config: CONFIGS.sqs } as const;

async function setUp() {
  const { id: app } = await server.hooks.apps.create({ name: "Acme" });
  return { ...server, app, destination: new Svix(TOKEN, { serverUrl: server.url }).destination };
}

const refusal = (code: number, words: string) => ({
  code,
  body: expect.toSatisfy((body) => JSON.stringify(body).includes(words)),
});

test.each([
  ["sqs", "sqs", { queueUrl: "http://127.0.0.1:1/123456789012/other" }],
  ["sns", "sns", { topicArn: "arn:aws:sns:eu-west-1:123456789012:other" }],
  ["eventBridge", "eventbridge", { detailType: "other" }],
  ["amazonS3", "s3", { bucket: "other" }],
  ["rabbitMq", "rabbitmq", { routingKey: "other" }],
] as [any, string, any][])("the SDK manages a destination of the type %s", async (type, kind, change) => {
  const { hooks, call, app, destination } = await setUp();
  const config = CONFIGS[type as "sqs"] as any;
  const { secretAccessKey, uri, ...shown } = config;
  // The SDK's model of a topic's reply lacks this field.
  if (type === "sns") delete shown.endpointUrl;
  const fields = { type, uid: "d", eventTypes: ["a"], metadata: { a: "b" } };
  const made = await destination.create(app, { ...fields, config, batchSize: 100, maxWaitSecs: 5 });
  expect(made).toMatchObject({ ...fields, config: shown, status: "enabled", batchSize: 1, maxWaitSecs: 0 });
  expect(await hooks.endpoints.get(app, "d")).toMatchObject({ id: made.id, kind, ordered: true });
  expect([await destination.get(app, "d"), ...(await destination.list(app)).data]).toEqual([made, made]);

  const patched = await destination.patch(app, "d", { type, config: change, status: "disabled" as any });
  expect(patched).toMatchObject({ ...fields, config: { ...shown, ...change }, status: "disabled" });
  const { text, json } = await call("GET", `/app/${app}/destination/d`);
  expect(text).not.toContain(SECRET);
  expect((await call("PATCH", `/app/${app}/destination/d`, { type, config: json.config })).status).toBe(200);
  expect(JSON.stringify((await hooks.endpoints.credentials(app, made.id)).config?.secrets)).toContain(SECRET);

  const replaced = await destination.upsert(app, "d", { type, config });
  expect(replaced).toMatchObject({ id: made.id, config: made.config, status: "enabled", eventTypes: null });
  await destination.delete(app, made.id);
  await expect(destination.get(app, "d")).rejects.toMatchObject({ code: 404 });
});

test("a list pages through every type, and leaves out other endpoints", async () => {
  const { hooks, app, destination } = await setUp();
  const ids: string[] = [];
  for (const input of [QUEUE, { type: "pollingEndpoint" }, { type: "rabbitMq", config: CONFIGS.rabbitMq }] as const) {
    ids.unshift((await destination.create(app, input)).id);
    await hooks.endpoints.create(app, { url: "http://127.0.0.1:1" });
  }
  const first = await destination.list(app, { limit: 2 });
  const second = await destination.list(app, { limit: 2, iterator: first.iterator });
  expect([[...first.data, ...second.data].map(({ id }) => id), second.done]).toEqual([ids, true]);
});

test("events wait while a destination is disabled, and then keep their order through a failure", async () => {
  const { hooks, app, destination } = await setUp();
  const receiver = await startReceiver(
    ({ response }, index) => response.setHeader("etag", '"a"') && (index === 0 ? 500 : 200),
  );
  const bucket = { type: "amazonS3", config: { ...CONFIGS.amazonS3, endpointUrl: receiver.url } } as const;
  await destination.upsert(app, "d", { ...bucket, status: "disabled" as any });
  await hooks.endpoints.update(app, "d", { retrySchedule: ["1ms"], config: { key: "mine/{id}" } });
  for (const rawPayload of ["1", "2", "3"]) await hooks.publish(app, { type: "a", rawPayload });
  await destination.upsert(app, "d", bucket);
  const arrivals = await receiver.received(4);
  expect(arrivals.map(({ text }) => text)).toEqual(["1", "1", "2", "3"]);
  expect(arrivals[0].path).toContain("/orders/mine/");
});

test.runIf(ON_SQLITE)("a role has our external id, and a PUT replaces a key with it", async () => {
  const { hooks, call, app, destination } = await setUp();
  const kinds = (await call("GET", `/app/${app}/endpoint-kind`)).json.data;
  const [externalId] = Object.values<string>(kinds.find(({ kind }: any) => kind === "sqs").setup);
  const { accessKeyId, secretAccessKey, ...target } = CONFIGS.sqs;
  const put = (more: object) => destination.upsert(app, "d", { type: "sqs", config: { ...target, ...more } });

  expect((await put({ accessKeyId, secretAccessKey })).config).toMatchObject({ externalId: null });
  await expect(put({ roleArn: ROLE, externalId: "mine" })).rejects.toMatchObject(refusal(422, externalId));
  for (const config of [{ roleArn: ROLE }, { roleArn: ROLE, externalId }])
    expect((await put(config)).config).toMatchObject({ roleArn: ROLE, externalId, accessKeyId: null });
  expect((await hooks.endpoints.get(app, "d")).configSecrets).toEqual([]);
  await expect(put({})).rejects.toMatchObject({ code: 422 });
});

test.runIf(ON_SQLITE)("what cannot be done is refused, and says why", async () => {
  const { call, app, destination } = await setUp();
  await destination.create(app, { ...QUEUE, uid: "d" });
  for (const [method, body, status, words] of [
    ["POST", { type: "bigQuery", config: {} }, 400, "sqs, sns, eventBridge, amazonS3, rabbitMq"],
    ["POST", { type: "sqs" }, 422, "queueUrl"],
    ["POST", { type: "sqs", config: { ...CONFIGS.sqs, bucket: "a" } }, 422, "not a known field"],
    ["POST", { type: "rabbitMq", config: { ...CONFIGS.rabbitMq, mandatory: false } }, 422, "must be true"],
    ["PATCH", { type: "sns", config: {} }, 422, "this is sqs"],
    ["PUT", { type: "sns", config: CONFIGS.sns }, 422, "this is sqs"],
  ] as const) {
    const reply = await call(method, `/app/${app}/destination${method === "POST" ? "" : "/d"}`, body);
    expect([reply.status, reply.text]).toEqual([status, expect.stringContaining(words)]);
  }
});

test.runIf(ON_SQLITE)("a portal token may add and change only the kinds that customers are offered", async () => {
  const { hooks, url, app, destination } = await setUp();
  const customer = async (readOnly: boolean) =>
    new Svix((await hooks.portal.access(app, { readOnly })).token, { serverUrl: url }).destination;
  const [full, viewer] = [await customer(false), await customer(true)];
  const topic = { type: "sns", config: CONFIGS.sns } as const;
  await destination.create(app, { ...topic, uid: "theirs" });
  const { id } = await full.create(app, QUEUE);

  const notOffered = refusal(403, "http, sqs");
  await expect(full.create(app, topic)).rejects.toMatchObject(notOffered);
  await expect(full.upsert(app, "new", { type: "pollingEndpoint" })).rejects.toMatchObject(notOffered);
  await expect(full.patch(app, "theirs", { type: "sns", config: { region: "us-east-1" } })).rejects.toMatchObject(
    notOffered,
  );
  await expect(viewer.create(app, QUEUE)).rejects.toMatchObject({ code: 403 });
  expect((await viewer.list(app)).data).toHaveLength(2);
  await full.delete(app, id);
});

test.runIf(ON_SQLITE)("a script for batches runs on one event at a time", async () => {
  const { hooks, app, destination } = await setUp();
  await destination.create(app, { ...QUEUE, uid: "d", status: "disabled" as any });
  const { id } = await hooks.publish(app, { type: "a", payload: { n: 1 } });
  const sent = (text: string) => ({ outcome: "send", body: Buffer.from(text) });
  const failed = (words: string) => ({ outcome: "error", error: expect.stringContaining(words) });
  for (const [result, expected] of [
    ["{ messages: events.map((payload) => ({ payload })) }", sent('{"payload":{"n":1},"eventType":"a"}')],
    ["{ payloads: events.map((event) => JSON.stringify(event.payload)) }", sent('{"n":1}')],
    ['{ config: { format: "json" }, data: events.map((event) => event.eventType) }', sent('["a"]')],
    ["{ payloads: [] }", { outcome: "cancel" }],
    ['{ payloads: ["a", "b"] }', failed("at most one")],
    ['{ messages: [{ payload: "a", subject: "b" }] }', failed("subject")],
    ["undefined", failed("must return")],
  ] as const) {
    const code = `function handler({ events }) { return ${result}; } // A comment ends it.`;
    await destination.transformation.patch(app, "d", { code });
    expect(await destination.transformation.get(app, "d")).toEqual({ code, enabled: true });
    expect(await hooks.endpoints.tryTransformation(app, "d", id)).toMatchObject(expected);
  }
  await expect(destination.transformation.patch(app, "d", { code: "1" })).rejects.toMatchObject(
    refusal(422, "handler"),
  );
  await destination.transformation.patch(app, "d", { code: null });
  expect(await destination.transformation.get(app, "d")).toEqual({ code: null, enabled: false });

  const bucket = await destination.create(app, { type: "amazonS3", config: CONFIGS.amazonS3 });
  await expect(destination.transformation.patch(app, bucket.id, { code: "1" })).rejects.toMatchObject({ code: 400 });
});

test("rotating a destination's or an endpoint's secret gives the new one, to a caller who may read it", async () => {
  const { hooks, url, call, app, destination } = await setUp();
  const { id } = await destination.create(app, QUEUE);
  const before = await hooks.endpoints.getSecret(app, id);
  const { key } = await destination.rotateSecret(app, id);
  expect(key).not.toBe(before);
  expect(await hooks.endpoints.getSecret(app, id)).toBe(key);
  expect(await destination.rotateSecret(app, id, { key: before })).toEqual({ key: before });
  expect((await hooks.audit.list({ app, action: "endpoint.secret.rotate" })).data).toHaveLength(2);

  const http = await hooks.endpoints.create(app, { url: "http://127.0.0.1:1" });
  await expect(destination.rotateSecret(app, http.id)).rejects.toMatchObject({ code: 404 });
  const client = (token: string) => new Svix(token, { serverUrl: url });
  const rotated = await client(TOKEN).endpoint.rotateSecret(app, http.id);
  expect(rotated).toEqual({ key: await hooks.endpoints.getSecret(app, http.id) });
  expect((await call("POST", `/app/${app}/endpoint/${http.id}/secret/rotate`, {})).status).toBe(204);

  const poller = await destination.create(app, { type: "pollingEndpoint" });
  expect((await destination.rotateSecret(app, poller.id)).key).toMatch(/^hwp_/);
  const blind = client((await hooks.tokens.create({ name: "t", scopes: ["secrets"] })).token);
  expect(await blind.destination.rotateSecret(app, poller.id)).toEqual({ key: "" });
  const customer = client(
    (await hooks.portal.access(app, { capabilities: ["ViewBase", "ManageEndpointSecret"] })).token,
  );
  expect((await customer.destination.rotateSecret(app, id)).key).toBe(await hooks.endpoints.getSecret(app, id));
});

test.runIf(ON_SQLITE)("an endpoint's deprecated version is kept", async () => {
  const { call, app } = await setUp();
  expect((await call("POST", `/app/${app}/endpoint`, { url: "http://127.0.0.1:1", version: 2 })).json.version).toBe(2);
});
