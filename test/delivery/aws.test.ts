import { createHmac, hash } from "node:crypto";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { chooseHeaders } from "../../src/destinations/aws/attributes.js";
import { checkKeyTemplate, objectKey } from "../../src/destinations/aws/object-key.js";
import { queueMessage } from "../../src/destinations/aws/queue-message.js";
import { EVENT, openInstance } from "../support/instance.js";
import { type Arrival, startReceiver } from "../support/receiver.js";
import { ON_SQLITE, sharedInstance } from "../support/shared.js";

// These tests play AWS with a few canned answers. test/interop/aws.test.ts has the tests that need its services.

const KEY = { accessKeyId: "AKIACUSTOMER", secretAccessKey: "dummy-secret-of-the-customer" };
const ROLE = "arn:aws:iam::123456789012:role/webhooks";
const HOST_KEY = "AKIAHOST";

const message = (fields: object = {}): any => ({
  id: "msg_1",
  type: "order.paid",
  time: new Date("2026-03-04T05:06:07Z"),
  orderingKey: null,
  body: Buffer.from("{}"),
  headers: { "webhook-id": "msg_1", "webhook-signature": "v1,abc", "hookwright-event-type": "order.paid" },
  deduplicationId: "msg_1",
  ...fields,
});

const signerOf = ({ headers }: Arrival) => /Credential=(\w+)\/\d+\/([\w-]+)/.exec(headers.authorization!)!.slice(1);

/** Works out a request's Signature Version 4 from what has arrived, since moto checks none. */
function signatureOf({ response, path, headers, body }: Arrival) {
  const [, scope, names] = /Credential=\w+\/(\S+), SignedHeaders=(\S+),/.exec(headers.authorization!)!;
  const [pathname, query = ""] = path.split("?");
  const lines = names!.split(";").map((name) => `${name}:${headers[name]}\n`);
  const sorted = query.split("&").sort().join("&");
  const request = [response.req.method, pathname, sorted, lines.join(""), names, hash("sha256", body)].join("\n");
  const text = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hash("sha256", request)].join("\n");
  let key = Buffer.from(`AWS4${KEY.secretAccessKey}`);
  for (const part of [...scope!.split("/"), text]) key = createHmac("sha256", key).update(part).digest();
  return key.toString("hex");
}

function refuse({ response }: Arrival, code: string, words: string) {
  response.writeHead(400).end(JSON.stringify({ __type: `com.amazonaws.sqs#${code}`, message: words }));
}

/** Answers a batch as SQS does. `failure` gives the code with which an entry is refused. */
function answerBatch({ text, response }: Arrival, failure = (_body: string): string | false => false) {
  const answer: any = { Successful: [], Failed: [] };
  for (const { Id, MessageBody } of JSON.parse(text).Entries.reverse()) {
    const Code = failure(MessageBody);
    if (Code) answer.Failed.push({ Id, Code, Message: "Not this one." });
    else answer.Successful.push({ Id, MessageId: `id ${MessageBody}`, MD5OfMessageBody: hash("md5", MessageBody) });
  }
  response.end(JSON.stringify(answer));
}

/** Plays STS for the role `ROLE`, whose trust policy is `trusts`. */
async function startSts(trusts: (externalId: string) => boolean, lastsMs = 900_000) {
  const sts = await startReceiver(({ text, response }) => {
    const asked = new URLSearchParams(text);
    const words = "Not authorized to perform sts:AssumeRole\nx-amz-security-token:token-of-the-host";
    if (asked.get("RoleArn") !== ROLE || !trusts(asked.get("ExternalId")!))
      return response
        .writeHead(403)
        .end(`<ErrorResponse><Error><Code>AccessDenied</Code><Message>${words}</Message></Error></ErrorResponse>`);
    const credentials = `<AccessKeyId>ASIAROLE</AccessKeyId><SecretAccessKey>dummy</SecretAccessKey>
      <SessionToken>token</SessionToken><Expiration>${new Date(Date.now() + lastsMs).toISOString()}</Expiration>`;
    return response.end(
      `<AssumeRoleResponse><AssumeRoleResult><Credentials>${credentials}</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
    );
  });
  vi.stubEnv("AWS_ENDPOINT_URL_STS", sts.url);
  return sts;
}

describe.runIf(ON_SQLITE)("an AWS endpoint", () => {
  const instance = sharedInstance();

  beforeEach(() => {
    const host = {
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
      AWS_PROFILE: undefined,
      AWS_REGION: "eu-north-1",
      AWS_ACCESS_KEY_ID: HOST_KEY,
      AWS_SECRET_ACCESS_KEY: "dummy-secret-of-the-host",
    };
    for (const [name, value] of Object.entries(host)) vi.stubEnv(name, value);
  });
  afterEach(() => void vi.unstubAllEnvs());

  /** Makes an application. `add` gives it the endpoint `main`, whose queue is a server that answers with `answer`. */
  async function customer(answer: (arrival: Arrival) => unknown = (arrival) => answerBatch(arrival)) {
    const { hooks } = instance;
    const queue = await startReceiver(answer);
    const queueUrl = `${queue.url}/123456789012/orders`;
    const { id: app } = await hooks.apps.create({ name: "Acme" });
    const attemptsOf = async (id: string) => (await hooks.attempts.listByMessage(app, id)).data;
    return {
      app,
      queue,
      queueUrl,
      externalId: (await hooks.endpoints.listKinds(app)).find(({ kind }) => kind === "sqs")!.setup["External ID"]!,
      add: (config: object = KEY, fields = {}) =>
        hooks.endpoints.create(app, { uid: "main", kind: "sqs", config: { queueUrl, ...config }, ...fields }),
      test: async (config: object, kind = "sqs") =>
        (await hooks.endpoints.testConnection(app, { kind, config: { ...config } })).error,
      /** Publishes the payloads together, and gives what the first attempt of each led to. */
      async send(...payloads: unknown[]) {
        const messages = await hooks.publishBatch(app, payloads.map((payload) => ({ ...EVENT, payload })) as any);
        for (const { id } of messages) await expect.poll(() => attemptsOf(id), { timeout: 30_000 }).not.toEqual([]);
        return Promise.all(
          messages.map(async ({ id }) => {
            const { response, error } = (await attemptsOf(id)).at(-1)!;
            const { reason } = (await hooks.deliveries.listByMessage(app, id)).data[0]!;
            return error ? `${reason ?? "retried"}: ${error.message}` : response;
          }),
        );
      },
    };
  }

  test("is refused when it is saved, with the field and the cause, if its configuration cannot work", async () => {
    const { app, queueUrl } = await customer();
    const topicArn = "arn:aws:sns:eu-west-1:123456789012:orders";
    const bucket = { bucket: "archive", region: "eu-west-1", ...KEY };
    const cases: [string, object, string][] = [
      ["sqs", { queueUrl }, "accessKeyId: is required, unless roleArn is given"],
      ["sqs", { queueUrl, accessKeyId: "AKIA" }, "secretAccessKey: is required"],
      ["sqs", { queueUrl, ...KEY, roleArn: ROLE }, "roleArn: cannot be given together"],
      ["sqs", { queueUrl, roleArn: "webhooks" }, "roleArn: must be a role's ARN"],
      ["sqs", { queueUrl, roleArn: ROLE, externalId: "mine" }, "externalId: is not a known field"],
      ["sqs", { queueUrl: "orders", ...KEY }, "queueUrl: must be a URL"],
      ["sqs", { queueUrl: "https://127.0.0.2/1/orders", ...KEY }, "queueUrl: 127.0.0.2 is not a public address"],
      ["sqs", { queueUrl, endpointUrl: "https://127.0.0.2", ...KEY }, "endpointUrl: 127.0.0.2 is not a public"],
      ["sqs", { queueUrl, endpointUrl: "https://a:b@127.0.0.1", ...KEY }, "endpointUrl: must have no login"],
      [
        "sqs",
        { queueUrl: "https://sqs.eu-west-1.amazonaws.com/1/q", region: "us-east-1", ...KEY },
        "region: must be eu",
      ],
      ["sns", { topicArn: "orders", ...KEY }, "topicArn: must be a topic's ARN"],
      ["sns", { topicArn, region: "us-east-1", ...KEY }, "region: must be eu-west-1"],
      ["eventbridge", { eventBusName: "default", ...KEY }, "region: is required"],
      ["eventbridge", { eventBusName: "default", source: "aws.s3", ...KEY }, "source: must not start"],
      ["s3", { ...bucket, region: "example.com/" }, "region: must be the name of a region"],
      ["s3", { ...bucket, bucket: "s3://archive" }, "bucket: must be the name of a bucket"],
      ["s3", { ...bucket, key: "{type}.json" }, "key: must contain {id}"],
    ];
    for (const [kind, config, words] of cases)
      await expect(instance.hooks.endpoints.create(app, { kind, config: { ...config } })).rejects.toThrow(
        `config.${words}`,
      );
  });

  test("of a customer takes nothing from the host's AWS settings, and its requests pass the guard", async () => {
    const elsewhere = await startReceiver();
    const host = { AWS_ENDPOINT_URL: elsewhere.url, AWS_MAX_ATTEMPTS: "5", AWS_USE_FIPS_ENDPOINT: "true" };
    const lambda = { AWS_LAMBDA_FUNCTION_NAME: "host", _X_AMZN_TRACE_ID: "Root=1" };
    for (const [name, value] of Object.entries({ ...host, ...lambda })) vi.stubEnv(name, value);
    const { add, send, queue, test } = await customer(() => 500);
    await add();
    expect(await send(1)).toEqual(["retried: HTTP 500: The server did not answer as this AWS service does."]);
    expect(queue.arrivals.map(signerOf)).toEqual([[KEY.accessKeyId, "us-east-1"]]);
    expect(queue.arrivals[0]!.headers).not.toHaveProperty("x-amzn-trace-id");

    // Only the instance's own resolver, which knows no name, gives this error.
    const hosts = {
      "sns.eu-west-1.amazonaws.com": test({ topicArn: "arn:aws:sns:eu-west-1:123456789012:orders", ...KEY }, "sns"),
      "events.eu-west-1.amazonaws.com": test({ eventBusName: "default", region: "eu-west-1", ...KEY }, "eventbridge"),
      "archive.s3.eu-west-1.amazonaws.com": test({ bucket: "archive", region: "eu-west-1", ...KEY }, "s3"),
    };
    for (const [name, error] of Object.entries(hosts))
      expect((await error)?.message).toBe(`The DNS lookup of ${name} failed: there is no such name.`);
    expect(elsewhere.arrivals).toEqual([]);
  });

  test("sends each request as it was signed", async () => {
    const { app, add, send, queue, test } = await customer(() => 200);
    const bucket = { bucket: "archive", key: "é +%?#/{id}", endpointUrl: queue.url, ...KEY };
    await add();
    await send("é");
    await instance.hooks.endpoints.delete(app, "main");
    await add(KEY, { kind: "s3", config: bucket });
    await send("é");
    await test(bucket, "s3");
    await test({ topicArn: "arn:aws:sns:eu-west-1:123456789012:orders", endpointUrl: queue.url, ...KEY }, "sns");
    expect(queue.arrivals.length).toBeGreaterThanOrEqual(4);
    for (const arrival of queue.arrivals)
      expect(arrival.headers.authorization).toContain(`Signature=${signatureOf(arrival)}`);
  });

  test("of the operator may sign with the host's credentials", async () => {
    const { queue, queueUrl } = await customer(({ response }) => response.end('{"Attributes":{}}'));
    const { id } = await instance.hooks.sources.create({
      name: "shop",
      type: "github",
      config: { secret: "dummy-secret" },
    });
    const tested = await instance.hooks.sources.endpoints.testConnection(id, { kind: "sqs", config: { queueUrl } });
    expect([tested.error, signerOf(queue.arrivals[0]!)[0]]).toEqual([null, HOST_KEY]);
  });

  test("with a role sends the host's signature only to the host's STS, and keeps the session", async () => {
    const { app, add, send, queue, externalId } = await customer();
    const sts = await startSts((id) => id === externalId);
    await add({ roleArn: ROLE, region: "ap-south-1", endpointUrl: queue.url });
    expect(await send(1, 2)).toEqual(["id 1", "id 2"]);
    const asked = sts.arrivals.length;
    await instance.hooks.endpoints.update(app, "main", { config: { region: "ap-east-1" } });
    await send(3);
    expect(sts.arrivals.map(signerOf)).toEqual(Array(asked).fill([HOST_KEY, "eu-north-1"]));
    expect(queue.arrivals.map(signerOf)).toEqual([
      ["ASIAROLE", "ap-south-1"],
      ["ASIAROLE", "ap-east-1"],
    ]);

    const other = await customer();
    expect((await other.test({ queueUrl: `${queue.url}/1/orders`, roleArn: ROLE }))?.message).toBe(
      `The role could not be assumed with the external ID ${other.externalId}. AccessDenied: Not authorized to perform sts:AssumeRole`,
    );
    expect(queue.arrivals).toHaveLength(2);
  });

  test("with a role reaches an STS in a private network, though its own requests cannot", async () => {
    const { hooks } = await openInstance({ allowNetwork: [], resolver: async () => ["127.0.0.1"] });
    const { id } = await hooks.apps.create({ name: "Acme" });
    const sts = await startSts((externalId) => externalId.endsWith(id));
    const config = { queueUrl: `https://queue.test:${sts.port}/1/orders`, roleArn: ROLE };
    const { error } = await hooks.endpoints.testConnection(id, { kind: "sqs", config });
    expect(error).toMatchObject({ code: "blocked_address", message: expect.stringContaining("queue.test") });
    expect(sts.arrivals.length).toBeGreaterThan(0);
  });

  test("with a role renews a session that is near its end", async () => {
    const { add, send, externalId } = await customer();
    const sts = await startSts((id) => id === externalId, 60_000);
    await add({ roleArn: ROLE });
    await send(1);
    const asked = sts.arrivals.length;
    expect(await send(2)).toEqual(["id 2"]);
    expect(sts.arrivals.length).toBeGreaterThan(asked);
  });

  test("does not use a role that would admit any customer", async () => {
    const { test, queue, queueUrl } = await customer();
    await startSts((id) => id.startsWith("hookwright-"));
    expect((await test({ queueUrl, roleArn: ROLE }))?.message).toMatch(/does not require the external ID/);
    expect(queue.arrivals).toEqual([]);
  });

  test("sends batches within the limits, in which each entry has its own fate", async () => {
    const codes: any = { 1: "InternalError", 2: "InvalidMessageContents" };
    const { add, send, queue } = await customer((arrival) => answerBatch(arrival, (body) => codes[body]));
    await add();
    await send(0);
    const fates = await send(...Array(12).keys());
    expect(fates.slice(0, 4)).toEqual([
      "id 0",
      "retried: InternalError: Not this one.",
      "rejected: InvalidMessageContents: Not this one.",
      "id 3",
    ]);
    const sizes = () => queue.arrivals.splice(0).map(({ text }) => JSON.parse(text).Entries.length);
    expect(Math.max(...sizes())).toSatisfy((most: number) => most > 1 && most <= 10);
    await send("a".repeat(600_000), "b".repeat(600_000));
    expect(sizes()).toEqual([1, 1]);
  });

  test("fails a message for good only if the message is at fault", async () => {
    const { add, send, queue } = await customer((arrival) => refuse(arrival, "InvalidParameterValue", "Wrong queue."));
    await add();
    expect(await send("x".repeat(2 ** 20 - 100), "\uffff")).toEqual([
      expect.stringMatching(/^rejected: The message is too large for SQS: it has \d+ bytes/),
      "rejected: SQS cannot carry this message: its body has the character U+FFFF.",
    ]);
    expect(queue.arrivals).toEqual([]);
    expect(await send(1, 2)).toEqual(Array(2).fill("retried: InvalidParameterValue: Wrong queue."));
  });

  test("counts nothing as delivered that a server has only answered 200 to, and reads a bounded answer", async () => {
    const { app, add, send, queue, queueUrl, test } = await customer(() => 200);
    await add();
    expect(await send(1)).toEqual(["retried: The answer left this message out."]);
    expect((await test({ queueUrl, ...KEY }))?.message).toMatch(/did not answer as/);

    await instance.hooks.endpoints.delete(app, "main");
    await add(KEY, { uid: "bucket", kind: "s3", config: { bucket: "archive", endpointUrl: queue.url, ...KEY } });
    expect(await send(1)).toEqual([expect.stringMatching(/^retried: .* no ETag/)]);
    const { path, headers } = queue.arrivals.at(-1)!;
    expect(path).toMatch(/^\/archive\/msg_\w+/);
    expect(Object.keys(headers).filter((name) => /checksum|trailer|expect/.test(name))).toEqual([]);

    queue.answer = ({ response }) => response.end(" ".repeat(300_000));
    expect(await test({ queueUrl, ...KEY })).toMatchObject({ code: "invalid_response" });
  });

  test("passes its connection test with a policy that allows only sending, but not with a wrong key", async () => {
    const { queue, queueUrl, test } = await customer((arrival) => refuse(arrival, "AccessDenied", "No."));
    expect(await test({ queueUrl, ...KEY })).toBeNull();
    queue.answer = (arrival) => refuse(arrival, "InvalidClientTokenId", "The token is invalid.");
    expect((await test({ queueUrl, ...KEY }))?.message).toBe("InvalidClientTokenId: The token is invalid.");
    expect(queue.arrivals.map(({ headers }) => headers["x-amz-target"])).toEqual(
      Array(2).fill("AmazonSQS.GetQueueAttributes"),
    );
  });

  test("is also an input, which reads though it may not see the lag, and shows why a message could not be deleted", async () => {
    const { hooks } = instance;
    const { app, queue, queueUrl } = await customer();
    const Body = JSON.stringify({ app, ...EVENT });
    queue.answer = (arrival) => {
      const { headers, text, response } = arrival;
      if (headers["x-amz-target"] === "AmazonSQS.GetQueueAttributes") return refuse(arrival, "AccessDenied", "No.");
      if (headers["x-amz-target"] === "AmazonSQS.DeleteMessageBatch")
        return response.end(JSON.stringify({ Failed: [{ Id: "0", Code: "InternalError", Message: "Not now." }] }));
      const Messages = [{ MessageId: "m1", ReceiptHandle: "r1", Body, MD5OfBody: hash("md5", Body) }];
      if (JSON.parse(text).WaitTimeSeconds === 0) response.end(JSON.stringify({ Messages }));
    };
    await hooks.inputs.create({ name: "orders", kind: "sqs", config: { queueUrl } });
    const deletes = () => queue.arrivals.filter(({ text }) => text.includes("ReceiptHandle")).length;
    await expect.poll(deletes).toBeGreaterThan(1);
    expect(JSON.stringify((await hooks.inputs.get("orders")).lastError)).toContain("InternalError: Not now.");
    await hooks.inputs.delete("orders");
    await expect.poll(async () => (await hooks.messages.list(app)).data.length).toBe(1);
    expect(signerOf(queue.arrivals[0]!)[0]).toBe(HOST_KEY);
  });
});

describe.runIf(ON_SQLITE)("a message for AWS", () => {
  const target = { service: "SQS", fifo: true, endpointId: "ep_1" };

  test("has the first ten attributes that SQS allows, and never goes without its signature", () => {
    const extra = Array.from({ length: 12 }, (_, n) => [`x-${n}`, "1"]);
    const headers = { ...message().headers, "aws.x": "1", "a!b": "1", empty: "", ...Object.fromEntries(extra) };
    expect(Object.keys(queueMessage(message({ headers }), target).fields.MessageAttributes)).toEqual([
      ...Object.keys(message().headers),
      ...extra.slice(0, 7).map(([name]) => name),
    ]);
    expect(() => chooseHeaders(message(), { maxCount: 1, maxBytes: 99, allows: () => true })).toThrow(
      "cannot carry the header webhook-signature",
    );
  });

  test("is refused if a queue would change its bytes", () => {
    const sending = (...bytes: number[]) => queueMessage(message({ body: Buffer.from(bytes) }), target);
    expect(() => sending()).toThrow("is empty");
    expect(() => sending(0xff)).toThrow("is not UTF-8");
    expect(() => sending(0)).toThrow("U+0000");
  });

  test("gets a valid FIFO group for any key, and different keys get different groups", () => {
    const keys = ["a b", "a  b", "é", "x".repeat(129), "x".repeat(130), ""];
    const groups = keys.map((orderingKey) => queueMessage(message({ orderingKey }), target).fields.MessageGroupId);
    expect([...new Set(groups)]).toEqual(keys.map(() => expect.stringMatching(/^[!-~]{1,128}$/)));
  });

  test("gets an object key that its type and ordering key cannot take out of the prefix", () => {
    expect(objectKey("{year}/{month}/{day}/{hour}/{type}/{id}", message())).toBe("2026/03/04/05/order.paid/msg_1");
    for (const orderingKey of [".", "..", "../../x", "/", "\\", "%2e%2e", "a?b#c", "{id}", "\ud800", null]) {
      const key = objectKey("in/{orderingKey}/{id}", message({ orderingKey }));
      expect(key).toMatch(/^in\/[\w%-][\w.%-]*\/msg_1$/);
    }
    expect(() => objectKey("{orderingKey}{id}", message({ orderingKey: "é".repeat(200) }))).toThrow("1024 bytes");
    for (const template of ["../{id}", "/{id}", "a//{id}", "{id}/", "{name}/{id}", "{{id}}", "a\\{id}"])
      expect(() => checkKeyTemplate(template)).toThrow("config.key");
  });
});
