import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { ConsumeMessage } from "amqplib";
import type { Static } from "typebox";
import { TLS_PROPERTIES } from "../../../destinations/broker-tls.js";
import { addressOf, checkConfig, URI } from "../../../destinations/rabbitmq/config.js";
import { connectRabbit, type RabbitLink } from "../../../destinations/rabbitmq/connection.js";
import { SECOND } from "../../../domain/quantities.js";
import { within } from "../../../runtime/deadline.js";
import { defineInput, type InputKind, type InputRecord, type InputTools } from "../input-kind.js";
import { type Consumer, consume, KEY_HEADER } from "./consuming.js";

/** The server sends at most this many records that have not been acknowledged, which is all that is ever held in memory. */
const PREFETCH = 256;
const ANSWER_TIMEOUT_MS = 15 * SECOND;
const ACCEPT_AGAIN_MS = SECOND;
/** These headers change when a record is delivered again. */
const DELIVERY_COUNTS = ["x-delivery-count", "x-acquired-count"];

const CONFIG = {
  type: "object",
  properties: {
    uri: URI,
    queue: {
      type: "string",
      title: "Queue",
      description: "The classic or quorum queue to read. It must exist, and have no other consumer.",
      minLength: 1,
    },
    keyHeader: KEY_HEADER,
    ...TLS_PROPERTIES,
  },
  required: ["uri", "queue"],
} as const;

type Config = Static<typeof CONFIG>;

const textOf = (value: unknown): string =>
  typeof value === "object" && !Buffer.isBuffer(value) ? JSON.stringify(value) : String(value);

function recordOf(message: ConsumeMessage, { queue, keyHeader = KEY_HEADER.default }: Config): InputRecord {
  const { content, fields, properties } = message;
  const { messageId, type, contentType, correlationId, timestamp } = properties;
  const all = Object.entries({
    "content-type": contentType,
    ...properties.headers,
    "amqp-routing-key": fields.routingKey,
    "amqp-message-id": messageId,
    "amqp-correlation-id": correlationId,
    "amqp-type": type,
    "amqp-timestamp": timestamp,
  });
  const given = all.filter(([name, value]) => value !== undefined && value !== null && !DELIVERY_COUNTS.includes(name));
  const headers = new Map(given.map(([name, value]) => [name.toLowerCase(), textOf(value)]));
  // Nothing makes a producer's ids unique, so a record is a repeat only if all else about it is the same too.
  const digest = (): string =>
    createHash("sha256")
      .update(JSON.stringify([...headers].sort()))
      .update(content)
      .digest("base64url");
  return {
    id: messageId ? digest() : null,
    position: messageId ? `${queue}, message ${messageId}` : queue,
    body: content,
    headers: Object.fromEntries(headers),
    key: headers.get(keyHeader.toLowerCase()) || null,
  };
}

/** Heartbeats show only that the server is alive, and a queue can hang while it is. */
const inTime = <Result>(asking: Promise<Result>): Promise<Result> =>
  within(ANSWER_TIMEOUT_MS, asking, (): never => {
    throw new Error(`RabbitMQ did not answer within ${ANSWER_TIMEOUT_MS / SECOND} seconds.`);
  });

async function subscribe(link: RabbitLink, config: Config, tools: InputTools, arrived: () => void): Promise<Consumer> {
  const { client, socket } = link;
  const { queue } = config;
  const channel = await client.createChannel();
  channel.on("error", (error: Error) => socket.end(error));
  // A reader that has died still holds its records until the server notices, and newer ones would overtake them.
  if ((await channel.checkQueue(queue)).consumerCount > 0)
    throw new Error(`The queue ${queue} has another consumer. It will be read when that one has gone.`);
  await channel.prefetch(PREFETCH);
  const held: ConsumeMessage[] = [];
  await channel.consume(queue, (message) => {
    if (message) held.push(message);
    else socket.end(new Error(`RabbitMQ stopped delivering from the queue ${queue}, which may have been deleted.`));
    arrived();
  });

  async function accept(batch: ConsumeMessage[]): Promise<void> {
    const records = batch.map((message) => recordOf(message, config));
    // A quorum queue drops a record after some number of deliveries, which a long outage of the database would use up. So a
    // record whose deliveries are being counted is kept and tried here, and is not handed back.
    const counted = batch.some(({ properties }) => DELIVERY_COUNTS.some((name) => properties.headers?.[name] > 0));
    while (!socket.failure) {
      try {
        return await tools.accept(records);
      } catch (error) {
        if (!counted) throw error;
        await sleep(ACCEPT_AGAIN_MS, undefined, { signal: tools.signal });
      }
    }
    throw socket.failure;
  }

  return {
    async store() {
      const batch = held.splice(0);
      const last = batch.at(-1);
      if (!last) return false;
      await accept(batch);
      channel.ack(last, true);
      return true;
    },
    lag: async () => (await inTime(channel.checkQueue(queue))).messageCount + held.length,
  };
}

export const rabbitmqInput: InputKind = defineInput({
  kind: "rabbitmq",
  title: "RabbitMQ",
  config: CONFIG,
  exclusive: true,
  describe: (config) => addressOf(config, config.queue),
  check: (config, { network }) => checkConfig(config, network, { queue: config.queue }),

  read: (config, tools) =>
    consume(
      tools,
      (signal) => connectRabbit(config, tools.network, signal),
      (link, arrived) => inTime(subscribe(link, config, tools, arrived)),
    ),
});
