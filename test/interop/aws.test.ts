import { EventBridge } from "@aws-sdk/client-eventbridge";
import { S3 } from "@aws-sdk/client-s3";
import { SNS } from "@aws-sdk/client-sns";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { OPERATOR_POLICY } from "../../src/destinations/address-guard.js";
import { createSender } from "../../src/destinations/http/sender.js";
import { sqsInput } from "../../src/sending/inputs/kinds/sqs.js";
import { verify } from "../../src/signatures/index.js";
import { EVENT } from "../support/instance.js";
import { share, sharedInstance } from "../support/shared.js";
import { start } from "./brokers/aws.js";

vi.setConfig({ hookTimeout: 240_000, testTimeout: 180_000 });
const PATIENTLY = { timeout: 90_000, interval: 100 };

const aws: any = share(async (atEnd) => {
  const broker = await start();
  atEnd(() => broker.stop());
  return broker;
});
const instance = sharedInstance();
afterEach(() => void vi.unstubAllEnvs());

const arnOf = ({ config }: any) => `arn:aws:sqs:us-east-1:123456789012:${config.queueUrl.split("/").at(-1)}`;

/** Makes an application whose endpoint `main` has this kind and configuration. */
async function appWith({ kind, config }: any) {
  const { hooks } = instance;
  const { id: app } = await hooks.apps.create({ name: kind });
  await hooks.endpoints.create(app, { uid: "main", kind, config, requestTimeout: "60s" });
  const attemptsOf = async (id: string) => (await hooks.attempts.listByMessage(app, id)).data;
  return {
    app,
    secret: await hooks.endpoints.getSecret(app, "main"),
    /** Publishes the events together, and gives each one's first attempt. */
    async send(...events: object[]) {
      const messages = await hooks.publishBatch(
        app,
        events.map((event) => ({ ...EVENT, ...event })),
      );
      for (const { id } of messages) await expect.poll(() => attemptsOf(id), PATIENTLY).not.toEqual([]);
      return Promise.all(messages.map(async ({ id }) => ({ ...(await attemptsOf(id)).at(-1), id }) as any));
    },
    fate: async (id: string) => (await hooks.deliveries.listByMessage(app, id)).data[0],
    test: async (config = {}) => (await hooks.endpoints.testConnection(app, { endpoint: "main", config })).error,
  };
}

test("a standard queue gets the exact bytes with a signature that verifies, and the log has SQS's id", async () => {
  const target = await aws.target("standard", {});
  const { endpointUrl: _, region: __, ...config } = target.config;
  const { send, secret, test } = await appWith({ kind: "sqs", config });
  expect(await test()).toBeNull();
  expect((await test({ queueUrl: `${config.queueUrl}-missing` }))?.message).toMatch(/^QueueDoesNotExist: /);
  const payload = { note: 'é 😀 <&> "\\' };
  const [attempt] = await send({ payload });
  const [stored, ...others] = await target.read();
  expect(others).toEqual([]);
  expect(String(stored.body)).toBe(JSON.stringify(payload));
  expect(attempt).toMatchObject({ succeeded: true, response: stored.id });
  await verify({ scheme: "standard", secret, ...stored });
});

test("a FIFO queue's groups follow the ordering keys, and two endpoints on it each get their copy", async () => {
  const target = await aws.target("shared");
  const { app, send } = await appWith(target);
  await instance.hooks.endpoints.create(app, { kind: "sqs", config: target.config });
  const sent = await send({ orderingKey: "order-1" }, { orderingKey: "commande-n°1" }, {}, {});
  for (const { id } of sent)
    await expect
      .poll(async () => (await instance.hooks.attempts.listByMessage(app, id)).data.length, PATIENTLY)
      .toBe(2);
  const stored = await target.read();
  const groups = sent.map(({ id }) =>
    stored.filter(({ headers }: any) => headers["webhook-id"] === id).map(({ key }: any) => key),
  );
  const expected = ["order-1", expect.stringMatching(/^sha256:\w{64}$/), sent[2].id, sent[3].id];
  expect(groups).toEqual(expected.map((group) => [group, group]));
});

test("a message over the queue's own limit fails at once and alone, though SQS refuses its whole batch", async () => {
  const target = await aws.target("small", { MaximumMessageSize: "2048" });
  const { send, fate } = await appWith(target);
  const sent = await send({}, { payload: { text: "x".repeat(3000) } }, {});
  expect(sent.map(({ succeeded }) => succeeded)).toEqual([true, false, true]);
  expect(sent[1].error.message).toMatch(/too large.*InvalidParameterValue.*2048/);
  expect(await fate(sent[1].id)).toMatchObject({ status: "failed", reason: "rejected" });
  expect(await target.read()).toHaveLength(2);
});

test.each([
  ["standard", "", {}],
  ["FIFO", ".fifo", { FifoTopic: "true" }],
])("a %s topic passes on the bytes and the signature, and too large a message fails alone", async (_, end, more) => {
  const sns = new SNS(aws.clientOptions);
  const queue = await aws.target("subscriber", end ? undefined : {});
  const { TopicArn } = await sns.createTopic({ Name: `events${end}`, Attributes: more });
  await sns.subscribe({
    TopicArn,
    Protocol: "sqs",
    Endpoint: arnOf(queue),
    Attributes: { RawMessageDelivery: "true" },
  });
  const { send, secret, fate, test } = await appWith({ kind: "sns", config: { topicArn: TopicArn, ...aws.access } });
  expect(await test()).toBeNull();
  expect((await test({ topicArn: "arn:aws:sns:us-east-1:123456789012:missing" }))?.message).toMatch(/^NotFound/);
  const payload = { note: "a+b=c&d é" };
  const [small, large] = await send({ payload, orderingKey: "k" }, { payload: { text: "x".repeat(300_000) } });
  expect(small.succeeded).toBe(true);
  expect(large.error.message).toMatch(/too large/);
  expect(await fate(large.id)).toMatchObject({ reason: "rejected" });
  const [stored, ...others] = await queue.read();
  expect(others).toEqual([]);
  expect(String(stored.body)).toBe(JSON.stringify(payload));
  if (end) expect(stored.key).toBe("k");
  await verify({ scheme: "standard", secret, ...stored });
});

test("an event bus gets the body as its detail, and a body that is no object fails alone", async () => {
  const events = new EventBridge(aws.clientOptions);
  const queue = await aws.target("rule", {});
  const rule = { EventBusName: "orders", EventPattern: JSON.stringify({ source: ["hookwright"] }) };
  await events.createEventBus({ Name: "orders" });
  await events.putRule({ ...rule, Name: "all" });
  await events.putTargets({ EventBusName: "orders", Rule: "all", Targets: [{ Id: "q", Arn: arnOf(queue) }] });
  const { send, fate, test } = await appWith({
    kind: "eventbridge",
    config: { eventBusName: "orders", ...aws.access },
  });
  expect(await test()).toBeNull();
  expect((await test({ eventBusName: "missing" }))?.message).toMatch(/^ResourceNotFoundException: /);
  const [object, list] = await send({}, { payload: [1] });
  expect(list.error.message).toMatch(/not a JSON object/);
  expect(await fate(list.id)).toMatchObject({ reason: "rejected" });
  expect((await queue.read()).map(({ body }: any) => JSON.parse(body))).toMatchObject([
    {
      id: object.response,
      "detail-type": EVENT.type,
      detail: EVENT.payload,
      resources: expect.arrayContaining([`webhook-id=${object.id}`]),
    },
  ]);
});

test("a bucket gets one object for each message under its prefix, with the signature, and a replay overwrites it", async () => {
  const s3 = new S3({ ...aws.clientOptions, forcePathStyle: true });
  const Bucket = "archive";
  await s3.createBucket({ Bucket });
  const config = { bucket: Bucket, key: "in box/{orderingKey}/{type}/{id}.json", ...aws.access };
  const { app, send, secret, test } = await appWith({ kind: "s3", config });
  expect(await test()).toBeNull();
  expect((await test({ bucket: "missing" }))?.message).toMatch(/^NoSuchBucket: /);
  const [{ id, response }] = await send({ orderingKey: ".." });
  const Key = `in box/%2E./invoice.paid/${id}.json`;
  expect(response).toBe(Key);
  await instance.hooks.deliveries.resend(app, id, "main");
  await expect
    .poll(async () => (await instance.hooks.attempts.listByMessage(app, id)).data, PATIENTLY)
    .toMatchObject([{ succeeded: true }, { succeeded: true }]);
  expect((await s3.listObjectsV2({ Bucket })).Contents).toMatchObject([{ Key }]);
  const { Body, Metadata, ContentType } = await s3.getObject({ Bucket, Key });
  const body = Buffer.from(await Body!.transformToByteArray());
  expect([String(body), ContentType]).toEqual([JSON.stringify(EVENT.payload), "application/json"]);
  await verify({ scheme: "standard", secret, body, headers: Metadata! });
});

test("an endpoint with a role delivers to the role's own account", async () => {
  vi.stubEnv("AWS_ENDPOINT_URL_STS", aws.access.endpointUrl);
  vi.stubEnv("AWS_PROFILE", undefined);
  vi.stubEnv("AWS_ACCESS_KEY_ID", "AKIAHOSTHOSTHOSTHOST");
  vi.stubEnv("AWS_SECRET_ACCESS_KEY", "dummy-secret-of-the-host");
  const target = await aws.target("role");
  const { queueUrl } = target.config;
  const roleOf = (account: string) => `arn:aws:iam::${account}:role/webhooks`;
  const { send, test } = await appWith({ kind: "sqs", config: { queueUrl, roleArn: roleOf("123456789012") } });
  const [{ response }] = await send({});
  expect(await target.read()).toMatchObject([{ id: response }]);
  expect((await test({ roleArn: roleOf("210987654321") }))?.message).toMatch(/^QueueDoesNotExist: /);
});

/** Reads a queue as one node would, until the test ends. */
function reading(config: any, accept: (records: any[]) => Promise<unknown>) {
  const sender = createSender({ policy: OPERATOR_POLICY, proxy: null });
  const ending = new AbortController();
  const lags: (number | null)[] = [];
  const done = sqsInput.read(config, {
    inputId: "in_1",
    network: sender.network,
    signal: ending.signal,
    accept: async (records) => void (await accept(records)),
    report: (lag) => void lags.push(lag),
  });
  const stop = () => {
    ending.abort();
    return done;
  };
  onTestFinished(() => stop().then(sender.close, sender.close));
  return { done, lags, stop };
}

const numbered = (count: number, keys: number) =>
  Array.from({ length: count }, (_, n) => ({ id: `r${n}`, key: `k${n % keys}`, body: `${n}`, headers: { N: `${n}` } }));

test("the input deletes a message only once it is stored, and one that comes again has the same id", async () => {
  const source = await aws.source("careful");
  await source.produce(numbered(2, 1));
  const given: any[] = [];
  const config = { ...source.config, visibilityTimeoutSeconds: 1 };
  const failing = reading(config, (records) => Promise.reject(new Error(`no room for ${given.push(...records)}`)));
  await expect(failing.done).rejects.toThrow("no room for 2");
  expect(await source.unacknowledged()).toBe(2);
  expect(given[0]).toMatchObject({ body: Buffer.from("0"), key: "k0", headers: { n: "0" } });

  const again: any[] = [];
  const working = reading(source.config, async (records) => again.push(...records));
  await expect.poll(source.unacknowledged, PATIENTLY).toBe(0);
  expect(again).toEqual(given);
  await expect(working.stop()).resolves.toBeUndefined();
});

test("two nodes share a FIFO queue, and keep each group's order", async () => {
  const source = await aws.source("ordered");
  await source.produce(numbered(150, 30));
  const stored: any[] = [];
  const counts = [0, 0];
  for (const node of [0, 1])
    reading({ ...source.config, visibilityTimeoutSeconds: 120 }, async (records) => {
      counts[node]! += records.length;
      // A slow commit gives the other receivers their chance to overtake.
      await source.unacknowledged();
      stored.push(...records);
    });
  await expect.poll(source.unacknowledged, PATIENTLY).toBe(0);
  const byKey = (records: any[]) =>
    records.map(({ key, body }) => [key, String(body)]).sort(([a], [b]) => a.localeCompare(b));
  expect(byKey(stored)).toEqual(byKey(numbered(150, 30)));
  expect(Math.min(...counts)).toBeGreaterThan(0);
});

test("an input whose commits are stuck holds a bounded number of messages, and reports the backlog", async () => {
  const source = await aws.source("backlog", {});
  await source.produce(numbered(120, 120).map((record) => ({ ...record, id: undefined })));
  const held: any[] = [];
  let release = () => {};
  const stuck = new Promise<void>((resolve) => (release = resolve));
  const { lags } = reading({ ...source.config, visibilityTimeoutSeconds: 120 }, (records) => {
    held.push(...records);
    return stuck;
  });
  onTestFinished(() => release());
  await expect.poll(() => held.length >= 80 && lags.length >= 2, PATIENTLY).toBe(true);
  expect([held.length, lags.at(-1), held[0].key]).toEqual([80, 120, null]);
  release();
  await expect.poll(source.unacknowledged, PATIENTLY).toBe(0);
  expect(held).toHaveLength(120);
});
