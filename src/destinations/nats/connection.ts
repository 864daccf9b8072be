import { once } from "node:events";
import type { Socket } from "node:net";
import type {
  Authenticator,
  ConnectionOptions,
  NatsConnection,
  NatsConnectionImpl,
  Transport,
} from "@nats-io/transport-node";
import { KIB, SECOND } from "../../domain/quantities.js";
import type { BrokerConnection } from "../broker-connections.js";
import { BrokerSocket } from "../broker-socket.js";
import { loadClient } from "../client-packages.js";
import { SendFailure } from "../http/failures.js";
import type { Network, Server } from "../network.js";
import { type NatsConfig, serversOf } from "./config.js";

// The client's `connect` takes its sockets from a factory that the whole process shares with the host's own NATS code. So
// its connection is put together here, on a guarded socket. It never dials, and the addresses that a server advertises are ignored.

const PING_INTERVAL_MS = 10 * SECOND;
const MAX_LINE_BYTES = 128 * KIB;

type Core = typeof import("@nats-io/transport-node");
type JetStream = typeof import("@nats-io/jetstream");

export interface NatsLink extends BrokerConnection {
  client: NatsConnection;
  core: Core;
  jetstream: JetStream;
}

const notNats = (): Error => new SendFailure("invalid_response", "The server does not speak the NATS protocol.");

function authenticatorOf(core: Core, { user, password, token, nkey, creds }: NatsConfig): Authenticator[] {
  // A form's text area may have changed the ends of the lines, which the client is strict about.
  if (creds) return [core.credsAuthenticator(Buffer.from(`${creds.replaceAll("\r", "")}\n`))];
  if (nkey) return [core.nkeyAuthenticator(Buffer.from(nkey))];
  if (token) return [core.tokenAuthenticator(token)];
  return user ? [core.usernamePasswordAuthenticator(user, password)] : [];
}

/** Reads the line with which a server greets. What follows it is dropped, since it may have come before TLS. */
async function readGreeting(stream: Socket): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for (;;) {
    const chunk: Buffer | null = stream.read();
    if (chunk === null) {
      await once(stream, "readable");
      continue;
    }
    const end = chunk.indexOf("\n");
    if (end >= 0) return Buffer.concat([...chunks, chunk.subarray(0, end + 1)]);
    chunks.push(chunk);
  }
}

function offeredTls(core: Core, greeting: Buffer): { tls_required?: boolean; tls_available?: boolean } {
  try {
    return Object(JSON.parse(core.INFO.exec(String(greeting))?.[1] ?? ""));
  } catch {
    throw notNats();
  }
}

async function handshake(
  core: Core,
  config: NatsConfig,
  server: Server,
  socket: BrokerSocket,
): Promise<NatsConnection> {
  if (config.tlsFirst) await socket.startTls(config);
  const greeting = await readGreeting(socket.stream);
  const { tls_required, tls_available } = offeredTls(core, greeting);
  if (!config.tlsFirst && (server.encrypted || tls_required)) {
    if (!tls_required && !tls_available)
      throw new SendFailure("tls", "TLS is required, and the server does not offer it.");
    await socket.startTls(config);
  }

  const { stream } = socket;
  const options: ConnectionOptions = {
    name: "hookwright",
    authenticator: authenticatorOf(core, config),
    reconnect: false,
    resolve: false,
    ignoreClusterUpdates: true,
    noAsyncTraces: true,
    pingInterval: PING_INTERVAL_MS,
  };
  const client: NatsConnectionImpl = Reflect.construct(core.NatsConnectionImpl, [options]);
  const protocol = new core.ProtocolHandler(client.options, client);
  client.protocol = protocol;
  protocol.servers.selectServer();
  protocol.transport = {
    lang: "nats.js",
    version: "3",
    isEncrypted: () => "encrypted" in stream,
    send: (frame) => void stream.write(frame),
    disconnect: () => socket.end(protocol.lastError ?? new SendFailure("timeout", "The server stopped answering.")),
    close: async (error) => socket.end(error),
  } as Transport;
  socket.onEnd((reason) => void protocol.close(reason));

  function parse(bytes: Buffer): void {
    try {
      protocol.parser.parse(bytes);
      // The parser gathers a line byte by byte, so an endless one would take much of the process's time.
      if ((protocol.parser.argBuf?.length ?? 0) > MAX_LINE_BYTES) socket.end(notNats());
    } catch {
      socket.end(notNats());
    }
  }
  function read(): void {
    // Reading waits for writing, or else a server that pings and never reads would pile up our answers.
    while (!stream.writableNeedDrain && !socket.failure) {
      const chunk: Buffer | null = stream.read();
      if (chunk === null) return;
      parse(chunk);
    }
  }
  // A server says why before it hangs up.
  stream.prependListener("end", () => protocol.lastError && socket.end(protocol.lastError));

  const pong = core.deferred<void>();
  protocol.pongs.push(pong);
  protocol.connectError = pong.reject;
  parse(greeting);
  stream.on("readable", read).on("drain", read);
  read();
  await pong;
  if (socket.failure) throw socket.failure;
  protocol.connectError = undefined;
  protocol.connected = true;
  protocol.heartbeats.start();
  return client;
}

/** Connects to the first of the servers that answers. The connection ends when `signal` aborts, and does not come back. */
export async function connectNats(config: NatsConfig, network: Network, signal: AbortSignal): Promise<NatsLink> {
  const [core, jetstream] = await loadClient("@nats-io/transport-node@3.4 @nats-io/jetstream@3.4", () =>
    Promise.all([import("@nats-io/transport-node"), import("@nats-io/jetstream")]),
  );
  let failure: unknown;
  for (const server of serversOf(config)) {
    try {
      return await BrokerSocket.open(network, server, signal, async (socket) => {
        const client = await handshake(core, config, server, socket);
        const close = (): Promise<void> => socket.endAfter(client.flush());
        return { socket, client, core, jetstream, close };
      });
    } catch (error) {
      failure = error;
    }
  }
  throw failure;
}
