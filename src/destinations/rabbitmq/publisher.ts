import type { ConfirmChannel, Message, Options } from "amqplib";
import { messageOf, PermanentError } from "../../domain/errors.js";
import { KIB, SECOND } from "../../domain/quantities.js";
import type { BrokerConnection } from "../broker-connections.js";
import type { BrokerSocket } from "../broker-socket.js";
import type { OutgoingMessage } from "../destination-kind.js";
import { MAX_NAME_BYTES } from "./config.js";
import type { RabbitLink } from "./connection.js";

/** An alarm that lasts this long fails the sends that wait, so that the attempt log names it before they time out. */
const MAX_BLOCKED_MS = 3 * SECOND;
/** The client encodes headers in a buffer of 64 KiB. */
const MAX_HEADER_BYTES = 60 * KIB;
/** RabbitMQ acts on these headers, so a provider's forwarded ones are left out. */
const BROKERS_HEADER = /^x-(death|first-death-.*|last-death-.*|delivery-count|acquired-count|stream-.*|delay)$/;

/** A message that waits for its confirmation. */
interface Unconfirmed {
  id: string;
  returned?: boolean;
  fail(error: Error): void;
}

interface Channel {
  amqp: ConfirmChannel;
  published: number;
  unconfirmed: Set<Unconfirmed>;
  /** Why the server closed it. */
  failure?: Error;
  /** Whether that was for a message that was too large. */
  overLimit?: boolean;
}

const fitting = (text: string): string | undefined => (Buffer.byteLength(text) > MAX_NAME_BYTES ? undefined : text);

export const headerBytesOf = ({ headers }: OutgoingMessage): number =>
  Object.entries(headers).reduce((sum, [name, value]) => sum + name.length + Buffer.byteLength(value) + 6, 0);

function propertiesOf({ id, type, time, contentType, headers }: OutgoingMessage): Options.Publish {
  return {
    persistent: true,
    mandatory: true,
    messageId: id,
    type: fitting(type),
    contentType: fitting(contentType),
    timestamp: Math.max(0, Math.floor(time.getTime() / SECOND)),
    headers: Object.fromEntries(
      Object.entries(headers).filter(([name]) => fitting(name) && !BROKERS_HEADER.test(name)),
    ),
  };
}

/** Publishes over one connection, on a confirm channel that is opened again when the server has closed it. */
export class Publisher implements BrokerConnection {
  readonly link: RabbitLink;
  readonly socket: BrokerSocket;
  #opening: Promise<Channel> | undefined;
  #channel: Channel | undefined;
  /** The server names its limit only by closing a channel over it. */
  #maxBodyBytes = Number.POSITIVE_INFINITY;
  #alarm: Error | undefined;

  constructor(link: RabbitLink) {
    this.link = link;
    this.socket = link.socket;
    let timer: NodeJS.Timeout | undefined;
    const unblock = (): void => {
      clearTimeout(timer);
      timer = this.#alarm = undefined;
    };
    link.client.on("unblocked", unblock).on("blocked", (reason: string) => {
      timer ??= setTimeout(() => {
        this.#alarm = new Error(`RabbitMQ has blocked publishers, because it is ${reason}.`);
        for (const { fail } of this.#channel?.unconfirmed ?? []) fail(this.#alarm);
      }, MAX_BLOCKED_MS);
    });
    link.socket.onEnd(unblock);
  }

  close(): Promise<void> {
    return this.link.close();
  }

  /** Resolves once the server has confirmed the message, and has routed it to a queue. */
  async publish(exchange: string, routingKey: string, message: OutgoingMessage, signal: AbortSignal): Promise<void> {
    if (headerBytesOf(message) > MAX_HEADER_BYTES)
      throw new PermanentError(`The message's headers are too large: the limit is ${MAX_HEADER_BYTES} bytes.`);
    if (Buffer.byteLength(routingKey) > MAX_NAME_BYTES)
      throw new PermanentError(`The routing key is too long: the limit is ${MAX_NAME_BYTES} bytes.`);
    // A message that was too large takes the others on its channel with it, so they get a second go on the next.
    for (let isLast = false; ; isLast = true) {
      this.#opening ??= this.#openChannel();
      const channel = await this.#opening;
      signal.throwIfAborted();
      if (this.#alarm) throw this.#alarm;
      const { length } = message.body;
      if (length > this.#maxBodyBytes)
        throw new PermanentError(
          `The message is too large: it has ${length} bytes, and the server's max_message_size is ${this.#maxBodyBytes}.`,
        );
      try {
        return await this.#confirmed(channel, exchange, routingKey, message);
      } catch (error) {
        if (isLast || !channel.overLimit) throw this.socket.failure ?? channel.failure ?? error;
      }
    }
  }

  #confirmed(channel: Channel, exchange: string, routingKey: string, message: OutgoingMessage): Promise<void> {
    return new Promise((resolve, reject) => {
      const waiting: Unconfirmed = { id: message.id, fail: reject };
      channel.amqp.publish(exchange, routingKey, message.body, propertiesOf(message), (error: unknown) => {
        channel.unconfirmed.delete(waiting);
        const where = exchange ? `is bound to the exchange ${exchange} for the routing key` : "has the name";
        if (waiting.returned) reject(new Error(`The message was not routed: no queue ${where} ${routingKey}.`));
        else if (error)
          reject(new Error(`RabbitMQ did not take the message, as when a queue is full: ${messageOf(error)}.`));
        else resolve();
      });
      channel.published++;
      channel.unconfirmed.add(waiting);
    });
  }

  async #openChannel(): Promise<Channel> {
    const amqp = await this.link.client.createConfirmChannel().catch((error: Error) => {
      this.socket.end(error);
      throw this.socket.failure;
    });
    const channel: Channel = { amqp, published: 0, unconfirmed: new Set() };
    amqp.on("close", () => (this.#opening = undefined));
    amqp.on("error", (error: Error) => {
      channel.failure = error;
      // The server has no code of its own for this, and gives the limit only in its words.
      const [, limit] = /message size \d+ is larger than \D*(\d+)/.exec(error.message) ?? [];
      if (limit) [this.#maxBodyBytes, channel.overLimit] = [Number(limit), true];
    });
    // A return comes before its message's confirmation, and has only the message to be known by.
    amqp.on("return", ({ properties }: Message) => {
      for (const waiting of channel.unconfirmed) waiting.returned ||= waiting.id === properties.messageId;
    });
    // The client would stretch an array to any number that the server names, and later walk all of it.
    for (const event of ["ack", "nack"])
      amqp.prependListener(event, ({ deliveryTag }: { deliveryTag: number }) => {
        if (deliveryTag > channel.published) throw new Error("The server confirmed a message that was never sent.");
      });
    this.#channel = channel;
    return channel;
  }
}
