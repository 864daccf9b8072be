import { Svix } from "svix-v2";
import { expect, onTestFinished, test } from "vitest";
import { importSvix } from "../../src/svix-import/import-svix.js";
import type { ImportReport } from "../../src/svix-import/report.js";
import { count, tablesHolding } from "../support/database.js";
import { startReceiver } from "../support/receiver.js";
import { emptied, ON_SQLITE, sharedInstance } from "../support/shared.js";
import { SVIX_TOKEN, startSvix } from "../support/svix-api.js";

const shared = emptied(sharedInstance());
const [KEY, NEW_KEY, SECRET] = ["AKIAFIRSTKEY00000000", "AKIASECONDKEY0000000", "the-secret-that-was-given-here"];
const ROLE = "arn:aws:iam::123456789012:role/webhooks";

async function setUp() {
  const [svix, receiver] = await Promise.all([
    startSvix(),
    startReceiver(({ response }) => response.setHeader("etag", '"a"') && 200),
  ]);
  onTestFinished(svix.close);
  const app = svix.addApp();
  const aws = { region: "eu-west-1", accessKeyId: KEY, endpointUrl: receiver.url };
  const configs: Record<string, object> = {
    sqs: { ...aws, queueUrl: `${receiver.url}/123456789012/orders` },
    sns: { ...aws, topicArn: "arn:aws:sns:eu-west-1:123456789012:orders" },
    eventBridge: { region: aws.region, accessKeyId: KEY, eventBusName: "orders", detailType: "order" },
    amazonS3: { ...aws, bucket: "orders" },
    rabbitMq: { routingKey: "orders" },
  };
  return {
    hooks: shared.hooks,
    ...{ svix, receiver, app, configs },
    add: (type: string, fields: any = {}) =>
      svix.addDestination(app, { type, ...fields, config: { ...configs[type], ...fields.config } }),
    get: ({ id, uid }: any) => shared.hooks.endpoints.get(app.id, uid ?? id),
    run: (options = {}) => importSvix(shared.hooks.importTarget, { url: svix.url, token: SVIX_TOKEN, ...options }),
  };
}

const about = (report: ImportReport, { id }: any) =>
  report.findings.filter(({ destination }) => destination === id).map(({ level, code }) => `${level} ${code}`);

test("each type that we have arrives paused and in order, and the report names the others", async () => {
  const { hooks, svix, app, configs, add, get, run } = await setUp();
  const fields = { uid: "orders", eventTypes: ["a"], channels: ["eu"], metadata: { a: "b" } };
  const all = Object.keys(configs).map((type) => add(type, type === "sqs" ? fields : {}));
  const lacked = add("bigQuery");
  expect((await new Svix(SVIX_TOKEN, { serverUrl: svix.url }).destination.list(app.id)).data).toHaveLength(2);

  const before = await count(shared.database, "hookwright.endpoints");
  const dry = await run({ dryRun: true });
  expect(await count(shared.database, "hookwright.endpoints")).toBe(before);
  const report = await run();
  expect(report).toEqual({ ...dry, dryRun: false });
  expect(report).toMatchObject({ status: "needs_action", endpoints: { created: 5, failed: 0 } });
  for (const row of all) {
    expect(about(report, row)).toContain("action destination_secret");
    expect(await get(row)).toMatchObject({ paused: true, ordered: true, config: row.config, configSecrets: [] });
  }
  expect(await get(all[0])).toMatchObject({ ...fields, kind: "sqs", createdAt: new Date(all[0].createdAt) });
  expect((await get(all[2])).config).toMatchObject({ source: `svix-webhooks-${app.id}` });
  expect(await get(all[4])).toMatchObject({ url: "rabbitmq:" });
  expect(report.findings).toContainEqual(
    expect.objectContaining({ code: "not_imported", problem: expect.stringContaining(`${lacked.id} (bigQuery)`) }),
  );
  expect(await run()).toMatchObject({ endpoints: { unchanged: 5, updated: 0 } });

  await hooks.endpoints.update(app.id, all[4].id, { config: { uri: "amqp://a:b@127.0.0.1:1" } });
  expect(about(await run(), all[4])).toEqual(["action still_paused"]);
});

test("events wait for the secret, then arrive in order and in Svix's form, and a second import changes nothing", async () => {
  const { hooks, receiver, app, add, get, run } = await setUp();
  const bucket = add("amazonS3");
  const { findings } = await run();
  expect(findings[0].remedy).toContain('{"config": {"secretAccessKey": "…"}}');
  const id = findings[0].endpoint as string;
  await hooks.publish(app.id, { type: "a", rawPayload: '{"n":9007199254740993}' });
  await hooks.publish(app.id, { type: "b", rawPayload: "a;b" });

  for (const changes of [{ paused: false }, { paused: false, config: { region: "us-east-1" } }])
    await expect(hooks.endpoints.update(app.id, id, changes)).rejects.toThrow(/secretAccessKey/);
  await expect(hooks.endpoints.testConnection(app.id, { endpoint: id })).rejects.toThrow(/secretAccessKey/);
  bucket.metadata = { changed: "while it is incomplete" };
  expect(await run()).toMatchObject({ endpoints: { updated: 1 } });
  await expect(hooks.endpoints.update(app.id, id, { paused: false })).rejects.toThrow(/secretAccessKey/);

  await hooks.endpoints.update(app.id, id, { config: { secretAccessKey: SECRET }, paused: false });
  const arrivals = await receiver.received(2);
  expect(arrivals.map(({ text }) => text)).toEqual([
    '{"payload":{"n":9007199254740993},"eventType":"a"}',
    '{"payload":"a;b","eventType":"b"}',
  ]);
  expect(arrivals[0].headers.authorization).toContain(`Credential=${KEY}/`);
  expect(await tablesHolding(shared.database, SECRET)).toEqual([]);
  expect(await run()).toMatchObject({ status: "complete", endpoints: { unchanged: 1 } });

  Object.assign(bucket.config, { bucket: "moved", accessKeyId: NEW_KEY });
  const last = await run();
  expect([last.status, about(last, bucket)]).toEqual([
    "complete",
    ["note object_layout", "note changed_on_both_sides"],
  ]);
  expect(await get(bucket)).toMatchObject({ paused: false, config: { bucket: "moved", accessKeyId: KEY } });
  expect((await hooks.endpoints.credentials(app.id, id)).config?.secrets).toEqual({ secretAccessKey: SECRET });
});

test("a role waits for the customer to trust us, and is paused again if it gives way to a key", async () => {
  const { hooks, app, add, get, run } = await setUp();
  const queue = add("sqs", { config: { accessKeyId: null, roleArn: ROLE, externalId: "chosen-at-svix" } });
  const report = await run();
  const { setup } = (await hooks.endpoints.listKinds(app.id)).find(({ kind }) => kind === "sqs")!;
  expect(report.findings).toMatchObject([
    { code: "aws_role", remedy: expect.stringContaining(Object.values(setup)[0]) },
  ]);
  expect(await get(queue)).toMatchObject({ paused: true, config: { roleArn: ROLE } });

  await hooks.endpoints.update(app.id, queue.id, { paused: false });
  expect([(await run()).status, (await get(queue)).paused]).toEqual(["complete", false]);
  Object.assign(queue.config, { accessKeyId: KEY, roleArn: null });
  expect(about(await run(), queue)).toEqual(["action destination_secret"]);
  expect(await get(queue)).toMatchObject({ paused: true, configSecrets: [] });
  expect((await get(queue)).config).not.toHaveProperty("roleArn");
});

test("a destination that is disabled or deleted at Svix is paused, and one that is only hidden is not", async () => {
  const { hooks, svix, app, add, get, run } = await setUp();
  const all = [add("sqs"), add("sqs"), add("sqs")];
  await run();
  for (const { id } of all)
    await hooks.endpoints.update(app.id, id, { config: { secretAccessKey: SECRET }, paused: false });
  const paused = async () => (await Promise.all(all.map(get))).map((endpoint) => endpoint.paused);

  svix.inject({ status: 403 }, 1, ({ path }) => path.endsWith("/destination"));
  expect((await run()).findings).toMatchObject([{ code: "not_checked" }]);
  expect(await paused()).toEqual([false, false, false]);

  all[1].status = "disabled";
  app.destinations.pop();
  expect((await run()).findings).toMatchObject([
    { level: "action", code: "deleted_at_svix" },
    { level: "note", code: "disabled_at_svix" },
  ]);
  expect(await paused()).toEqual([false, true, true]);
});

test.runIf(ON_SQLITE)("a destination keeps its script, and what we refuse is reported by itself", async () => {
  const { hooks, app, add, run } = await setUp();
  const code = "function handler(input) { return { messages: input.events.map((e) => ({ payload: e.eventType })) }; }";
  const scripted = add("sqs", { transformation: { enabled: true, code } });
  const broken = add("sqs", { transformation: { enabled: true, code: "function handler() {" } });
  // The instance allows only 127.0.0.1.
  const refused = add("amazonS3", { config: { endpointUrl: "https://127.0.0.2" } });
  const report = await run();
  expect([scripted, broken, refused].map((row) => about(report, row))).toEqual([
    ["action destination_secret"],
    ["action destination_secret", "action transformation"],
    ["action address_refused"],
  ]);
  const { id } = await hooks.publish(app.id, { type: "a.b", payload: {} });
  expect(await hooks.endpoints.tryTransformation(app.id, scripted.id, id)).toMatchObject({ body: Buffer.from("a.b") });
});
