// AWS, played by moto. It is plain JavaScript, because the benchmark uses it too.
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { SQS } from "@aws-sdk/client-sqs";
import { freePort, startServer } from "./process.js";

process.env.AWS_EC2_METADATA_DISABLED = "true";

const KEY = { accessKeyId: "AKIADUMMYDUMMYDUMMY0", secretAccessKey: "dummy-secret-for-moto" };
const REGION = "us-east-1";
const BATCH_SIZE = 10;
const POLL_INTERVAL_MS = 100;

/**
 * Makes a listener that passes requests to moto one at a time, since its queues lose and reorder messages under
 * concurrent calls. A long poll would then hold up every other call, so it is made of short ones.
 */
function forwarder(port) {
  let last = Promise.resolve();
  async function exchange({ method, url: path, headers: given }, body) {
    const { expect: _, ...headers } = { ...given, "content-length": body.length };
    const request = http.request({ host: "127.0.0.1", port, method, path, headers, agent: false }).end(body);
    const [answer] = await once(request, "response");
    const { connection: __, "transfer-encoding": ___, ...kept } = answer.headers;
    return { status: answer.statusCode, headers: kept, body: await buffer(answer) };
  }
  function inTurn(request, body) {
    const turn = last.then(() => (request.socket.destroyed ? Promise.reject() : exchange(request, body)));
    last = turn.catch(() => {});
    return turn;
  }
  async function answerTo(request) {
    const body = await buffer(request);
    if (request.headers["x-amz-target"] !== "AmazonSQS.ReceiveMessage") return inTurn(request, body);
    const asked = JSON.parse(body);
    const shortPoll = Buffer.from(JSON.stringify({ ...asked, WaitTimeSeconds: 0 }));
    for (const end = Date.now() + (asked.WaitTimeSeconds ?? 0) * 1000; ; await sleep(POLL_INTERVAL_MS)) {
      const answer = await inTurn(request, shortPoll);
      if (answer.status !== 200 || JSON.parse(answer.body).Messages?.length > 0 || Date.now() >= end) return answer;
    }
  }
  return (request, response) =>
    answerTo(request).then(
      ({ status, headers, body }) => response.writeHead(status, headers).end(body),
      () => response.destroy(),
    );
}

async function listen(listener, port = 0) {
  const server = http.createServer({ keepAliveTimeout: 60_000 }, listener);
  await once(server.listen(port, "127.0.0.1"), "listening");
  return server;
}

const urlOf = (server) => `http://127.0.0.1:${server.address().port}`;

function drop(server) {
  server.close();
  server.closeAllConnections();
}

const entryOf = ({ id, key, body, headers = {} }, index) => ({
  Id: String(index),
  MessageBody: String(body),
  MessageGroupId: key ?? id,
  MessageDeduplicationId: id,
  MessageAttributes: Object.fromEntries(
    Object.entries(headers).map(([name, StringValue]) => [name, { DataType: "String", StringValue }]),
  ),
});

async function sendBatch(sqs, QueueUrl, records) {
  const { Failed = [] } = await sqs.sendMessageBatch({ QueueUrl, Entries: records.map(entryOf) });
  if (Failed.length > 0) throw new Error(Failed[0].Message);
}

export async function start() {
  const motoPort = await freePort();
  const moto = await startServer("moto_server", ["-H", "127.0.0.1", "-p", String(motoPort)], {
    port: motoPort,
    env: { PYTHONPATH: fileURLToPath(new URL("moto", import.meta.url)), PYTHONDONTWRITEBYTECODE: "1" },
  });
  const listener = forwarder(motoPort);
  // Hookwright uses the front door, which `kill` closes. The test's own calls use the back door, which stays open.
  let front = await listen(listener);
  const back = await listen(listener);
  const { port } = front.address();
  const access = { region: REGION, ...KEY, endpointUrl: urlOf(front) };
  const clientOptions = { region: REGION, credentials: { ...KEY }, endpoint: urlOf(back), maxAttempts: 1 };
  const sqs = new SQS(clientOptions);

  async function createQueue(name, Attributes = { FifoQueue: "true" }) {
    const QueueName = name.replace(/[^\w-]/g, "-") + (Attributes.FifoQueue ? ".fifo" : "");
    const { QueueUrl } = await sqs.createQueue({ QueueName, Attributes });
    return access.endpointUrl + new URL(QueueUrl).pathname;
  }

  /** Gives a function that takes what is new from a queue, and returns all that it has taken. */
  function reader(QueueUrl) {
    const taken = [];
    let reading = Promise.resolve();
    async function takeAll() {
      for (;;) {
        const { Messages = [] } = await sqs.receiveMessage({
          QueueUrl,
          MaxNumberOfMessages: BATCH_SIZE,
          VisibilityTimeout: 600,
          MessageAttributeNames: ["All"],
          MessageSystemAttributeNames: ["All"],
        });
        if (Messages.length === 0) return [...taken];
        for (const { MessageId: id, Body, MessageAttributes = {}, Attributes } of Messages) {
          const headers = Object.entries(MessageAttributes).map(([name, { StringValue }]) => [name, StringValue]);
          taken.push({
            id,
            key: Attributes.MessageGroupId,
            body: Buffer.from(Body),
            headers: Object.fromEntries(headers),
          });
        }
        const Entries = Messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
        await sqs.deleteMessageBatch({ QueueUrl, Entries });
      }
    }
    return () => (reading = reading.then(takeAll));
  }

  /** Gives a function that sends one record, in a batch with those of the same turn of the event loop. */
  function bareSender(queueUrl) {
    let open;
    return (record) => {
      if (!open || open.records.length === BATCH_SIZE) {
        const batch = { records: [] };
        batch.sent = new Promise(setImmediate).then(() => {
          if (open === batch) open = undefined;
          return sendBatch(sqs, queueUrl, batch.records);
        });
        open = batch;
      }
      open.records.push(record);
      return open.sent;
    };
  }

  return {
    /** The fields of an endpoint's `config` that reach this server, and the options with which an SDK's client does. */
    access,
    clientOptions,
    kill: async () => drop(front),
    async restart() {
      drop(front);
      front = await listen(listener, port);
    },
    async stop() {
      sqs.destroy();
      drop(front);
      drop(back);
      await moto.kill();
    },

    /** `attributes` are the queue's. Without them it is FIFO. */
    async target(name, attributes) {
      const queueUrl = await createQueue(name, attributes);
      return { kind: "sqs", config: { queueUrl, ...access }, read: reader(queueUrl), sendBare: bareSender(queueUrl) };
    },

    async source(name, attributes) {
      const queueUrl = await createQueue(name, attributes);
      return {
        kind: "sqs",
        config: { queueUrl, ...access, visibilityTimeoutSeconds: 10 },
        async produce(records) {
          for (let at = 0; at < records.length; at += BATCH_SIZE)
            await sendBatch(sqs, queueUrl, records.slice(at, at + BATCH_SIZE));
        },
        async unacknowledged() {
          const { Attributes } = await sqs.getQueueAttributes({ QueueUrl: queueUrl, AttributeNames: ["All"] });
          return (
            Number(Attributes.ApproximateNumberOfMessages) + Number(Attributes.ApproximateNumberOfMessagesNotVisible)
          );
        },
      };
    },
  };
}
