import { once } from "node:events";
import type { Socket } from "node:net";
import { MIB, SECOND } from "../domain/quantities.js";
import { within } from "../runtime/deadline.js";
import { secureContextOf, secured, type TlsConfig } from "./broker-tls.js";
import { SendFailure } from "./http/failures.js";
import type { Network, Server } from "./network.js";

// The guarded socket that the clients of NATS and RabbitMQ are given, since neither may open its own.

const HANDSHAKE_TIMEOUT_MS = 7 * SECOND;
const MAX_HANDSHAKE_BYTES = MIB;
const MAX_GOODBYE_MS = 500;

/** One connection to a broker, which remembers why it ended. */
export class BrokerSocket {
  /** The socket is ended once it has read more than this, because the clients buffer whatever a server sends. */
  maxBytesRead = MAX_HANDSHAKE_BYTES;
  readonly #server: Server;
  readonly #ending = new AbortController();
  #stream: Socket | undefined;

  private constructor(server: Server) {
    this.#server = server;
  }

  /** Dials a server, and gives the socket to `handshake`, whose time is bounded. The socket ends when `signal` aborts. */
  static async open<Connection>(
    network: Network,
    server: Server,
    signal: AbortSignal,
    handshake: (socket: BrokerSocket) => Promise<Connection>,
  ): Promise<Connection> {
    signal.throwIfAborted();
    const socket = new BrokerSocket(server);
    const abort = (): void => socket.end();
    signal.addEventListener("abort", abort);
    socket.onEnd(() => signal.removeEventListener("abort", abort));
    const late = `Timed out: the server did not answer within ${HANDSHAKE_TIMEOUT_MS / SECOND} seconds.`;
    const timer = setTimeout(() => socket.end(new SendFailure("timeout", late)), HANDSHAKE_TIMEOUT_MS);
    const ended = new Promise<never>((_, reject) => socket.onEnd(reject));
    const opening = network.dial(server, socket.#ending.signal).then((stream) => {
      socket.#watch(stream.setNoDelay(true));
      return handshake(socket);
    });
    try {
      const connection = await Promise.race([opening, ended]);
      socket.maxBytesRead = Number.POSITIVE_INFINITY;
      return connection;
    } catch (error) {
      socket.end(error as Error);
      throw socket.failure;
    } finally {
      clearTimeout(timer);
    }
  }

  get stream(): Socket {
    return this.#stream as Socket;
  }

  /** Why it ended, or undefined while it is open. */
  get failure(): Error | undefined {
    return this.#ending.signal.reason;
  }

  /** Destroys the socket. The first reason is the one that is kept. */
  end(reason = new Error("The connection was closed.")): void {
    this.#ending.abort(reason);
    this.#stream?.destroy();
  }

  /** Waits a little for a client's goodbye, and then destroys the socket. It never rejects. */
  async endAfter(goodbye: Promise<unknown>): Promise<void> {
    await within(MAX_GOODBYE_MS, goodbye, () => {}).catch(() => {});
    this.end();
  }

  onEnd(listener: (reason: Error) => void): void {
    if (this.failure) listener(this.failure);
    else this.#ending.signal.addEventListener("abort", () => listener(this.failure as Error));
  }

  async startTls(config: TlsConfig): Promise<void> {
    const stream = secured(this.stream, this.#server.host, secureContextOf(config));
    this.#watch(stream);
    await once(stream, "secureConnect", { signal: this.#ending.signal });
  }

  #watch(stream: Socket): void {
    this.#stream = stream;
    stream.on("error", (error) => this.end(error));
    for (const event of ["end", "close"])
      stream.on(event, () => this.end(new SendFailure("connection_reset", "The server closed the connection.")));
    stream.on("readable", () => {
      if (stream.bytesRead > this.maxBytesRead)
        this.end(new SendFailure("invalid_response", "The server sent far more than it was asked for."));
    });
  }
}
