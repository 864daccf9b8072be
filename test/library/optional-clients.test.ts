import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { launch, ROOT, serving } from "../support/cli.js";
import { sqliteFile } from "../support/database.js";
import { tempFolder } from "../support/folder.js";
import { listen, startReceiver } from "../support/receiver.js";
import { ON_SQLITE } from "../support/shared.js";

const { dependencies } = JSON.parse(readFileSync(`${ROOT}package.json`, "utf8"));

/** Gives a configuration for each kind, all for a server that hangs up. */
async function configurations() {
  const { port } = await listen(createServer((socket) => socket.destroy()));
  const host = `127.0.0.1:${port}`;
  const aws = {
    region: "us-east-1",
    accessKeyId: "test",
    secretAccessKey: "test-secret",
    endpointUrl: `http://${host}`,
  };
  const sqs = { ...aws, queueUrl: `http://${host}/123456789012/orders` };
  const kafka = { brokers: host, topic: "orders" };
  const uri = `amqp://${host}`;
  return {
    endpoints: {
      sqs,
      sns: { ...aws, topicArn: "arn:aws:sns:us-east-1:123456789012:orders" },
      eventbridge: { ...aws, eventBusName: "orders" },
      s3: { ...aws, bucket: "orders" },
      kafka,
      rabbitmq: { uri, routingKey: "orders" },
      nats: { servers: host, subject: "orders" },
    },
    inputs: { sqs, kafka, rabbitmq: { uri, queue: "orders" }, nats: { servers: host, stream: "ORDERS" } },
  };
}

async function runHost(folder: string, kinds: object) {
  const args = [folder, sqliteFile(), (await startReceiver()).url, JSON.stringify(kinds)];
  const { code, stdout, stderr } = await launch(process.execPath, [`${ROOT}test/support/hosts/clients.js`, ...args], {
    env: { AWS_EC2_METADATA_DISABLED: "true" },
  }).exited;
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

/** The built package beside only the packages that it requires, as npm installs it. */
function withoutClients() {
  const folder = tempFolder();
  cpSync(`${ROOT}package.json`, join(folder, "package.json"));
  cpSync(`${ROOT}dist`, join(folder, "dist"), { recursive: true, filter: (path) => !path.endsWith(".d.ts") });
  for (const path of Object.keys(dependencies).map((name) => `node_modules/${name}`)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    symlinkSync(ROOT + path, join(folder, path));
  }
  return folder;
}

test.runIf(ON_SQLITE)("delivering over HTTP loads no broker's client, and a kind loads only its own", async () => {
  const { rabbitmq } = (await configurations()).endpoints;
  expect(await runHost(ROOT, { endpoints: { rabbitmq }, inputs: {} })).toMatchObject({
    succeeded: true,
    loadedForHttp: [],
    loadedAtEnd: ["amqplib"],
  });
});

test.runIf(ON_SQLITE)(
  "with no client installed the server and HTTP work, and each kind's error has the install command",
  async () => {
    const folder = withoutClients();
    const [{ succeeded, endpoints, inputs }] = await Promise.all([
      runHost(folder, await configurations()),
      serving(launch(process.execPath, ["dist/cli/main.js", "serve", "--port", "0"], { cwd: folder })),
    ]);
    expect(succeeded).toBe(true);
    const packages = {
      sqs: "@aws-sdk/client-sqs",
      sns: "@aws-sdk/client-sns",
      eventbridge: "@aws-sdk/client-eventbridge",
      s3: "@aws-sdk/client-s3",
      kafka: "kafkajs",
      rabbitmq: "amqplib",
      nats: "@nats-io/jetstream",
    };
    for (const [kind, name] of Object.entries(packages)) {
      const message = expect.stringMatching(`npm install .*${name}`);
      expect(endpoints[kind], kind).toEqual({ code: "destination_error", message });
    }
    for (const kind of ["sqs", "kafka", "rabbitmq", "nats"] as const)
      expect(inputs[kind], kind).toMatch(new RegExp(`npm install .*${packages[kind]}`));
  },
);
