import type { EventEmitter } from "node:events";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { promisify } from "node:util";
import type { ChannelModel } from "amqplib";
import type { BrokerConnection } from "../broker-connections.js";
import { BrokerSocket } from "../broker-socket.js";
import { loadClient } from "../client-packages.js";
import { SendFailure } from "../http/failures.js";
import type { Network } from "../network.js";
import { parseUri, type RabbitConfig } from "./config.js";

// amqplib's `connect` opens its own socket. So the two classes that it puts on that socket are put on a guarded one here.

const HEARTBEAT_SECONDS = 10;
const MAX_FRAME_BYTES = 131_072;

interface AmqpConnection extends EventEmitter {
  /** It is set once the server has greeted. */
  serverProperties?: object;
  open(fields: object, done: (error: Error | null) => void): void;
  onSocketError(error: Error): void;
}

interface Amqplib {
  Connection: new (stream: Socket) => AmqpConnection;
  ChannelModel: new (connection: AmqpConnection) => ChannelModel;
}

export interface RabbitLink extends BrokerConnection {
  client: ChannelModel;
}

async function loadAmqplib(): Promise<Amqplib> {
  const inPackage = createRequire(createRequire(import.meta.url).resolve("amqplib"));
  return { ...inPackage("./lib/connection.js"), ...inPackage("./lib/channel_model.js") };
}

function openingFields({ uri, identity }: RabbitConfig): object {
  const { user, password, virtualHost } = parseUri(uri);
  const capabilities = [
    "publisher_confirms",
    "basic.nack",
    "consumer_cancel_notify",
    "connection.blocked",
    "authentication_failure_close",
  ];
  // With no login, the server knows us by our certificate, or else as its default user.
  const external = !user && !password && identity;
  const login = user || password ? `\0${user}\0${password}` : "\0guest\0guest";
  return {
    clientProperties: {
      product: "amqplib",
      connection_name: "hookwright",
      capabilities: Object.fromEntries(capabilities.map((name) => [name, true])),
    },
    mechanism: external ? "EXTERNAL" : "PLAIN",
    response: Buffer.from(external ? "" : login),
    locale: "en_US",
    channelMax: 0,
    frameMax: MAX_FRAME_BYTES,
    heartbeat: HEARTBEAT_SECONDS,
    virtualHost,
    capabilities: "",
    insist: 0,
  };
}

function explainRefusal(error: Error, { serverProperties }: AmqpConnection): Error {
  if (!serverProperties) return new SendFailure("invalid_response", "The server does not speak AMQP 0-9-1.");
  // The client drops the server's reason when it is the virtual host that is refused.
  if (error.message.includes("ConnectionOpenOk"))
    return new Error("RabbitMQ refused the virtual host: it does not exist, or the user has no access to it.");
  return error;
}

/** Connects and signs in. The connection ends when `signal` aborts, and does not come back. */
export async function connectRabbit(config: RabbitConfig, network: Network, signal: AbortSignal): Promise<RabbitLink> {
  const amqplib = await loadClient("amqplib", loadAmqplib);
  const server = parseUri(config.uri);
  return BrokerSocket.open(network, server, signal, async (socket) => {
    if (server.encrypted) await socket.startTls(config);
    const connection = new amqplib.Connection(socket.stream);
    const client = new amqplib.ChannelModel(connection);
    client.on("error", (error) => socket.end(error)).on("close", (error) => socket.end(error));
    // The client is told later, because it may be in the middle of closing. It does not notice a destroyed socket by itself.
    socket.onEnd((reason) => queueMicrotask(() => connection.onSocketError(reason)));
    await promisify(connection.open)
      .call(connection, openingFields(config))
      .catch((error: Error) => Promise.reject(explainRefusal(error, connection)));
    if (socket.failure) throw socket.failure;
    return { socket, client, close: () => socket.endAfter(client.close()) };
  });
}
