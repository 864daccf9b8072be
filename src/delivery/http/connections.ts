import { type buildConnector, Client } from "undici";

const MAX_IDLE_SOCKETS = 1024;
// Servers that give no Keep-Alive hint mostly wait longer than this. One that does not costs only a new connection.
const KEEP_ALIVE_MS = 30_000;

/** One socket. */
export interface Connection {
  origin: string;
  client: Client;
  /** Whether it has carried a request before, and so may have been closed by its peer since. */
  used: boolean;
}

/**
 * Kept-alive connections by origin. undici's own pools bound sockets by origin, which would make endpoints on one
 * host share a cap and leave the total unbounded. Here the scheduler bounds busy sockets, and this bounds idle ones.
 */
export class Connections {
  readonly #connect: buildConnector.connector;
  readonly #maxIdle: number;
  readonly #idleByOrigin = new Map<string, Connection[]>();
  /** Longest idle first. */
  readonly #idle = new Set<Connection>();

  constructor(connect: buildConnector.connector, maxIdle = MAX_IDLE_SOCKETS) {
    this.#connect = connect;
    this.#maxIdle = maxIdle;
  }

  take(origin: string): Connection {
    const connection = this.#idleByOrigin.get(origin)?.at(-1);
    if (!connection) return this.open(origin);
    this.#forget(connection);
    return connection;
  }

  open(origin: string): Connection {
    // The sender's one deadline covers the whole exchange.
    const timeouts = {
      headersTimeout: 0,
      bodyTimeout: 0,
      keepAliveTimeout: KEEP_ALIVE_MS,
      keepAliveMaxTimeout: KEEP_ALIVE_MS,
    };
    const connection = { origin, client: new Client(origin, { connect: this.#connect, ...timeouts }), used: false };
    connection.client.on("disconnect", () => {
      if (this.#idle.has(connection)) this.discard(connection);
    });
    return connection;
  }

  keep(connection: Connection): void {
    connection.used = true;
    this.#idle.add(connection);
    const peers = this.#idleByOrigin.get(connection.origin);
    if (peers) peers.push(connection);
    else this.#idleByOrigin.set(connection.origin, [connection]);
    if (this.#idle.size > this.#maxIdle) this.discard(this.#idle.values().next().value as Connection);
  }

  discard(connection: Connection): void {
    this.#forget(connection);
    connection.client.destroy(() => {});
  }

  close(): void {
    for (const connection of this.#idle) this.discard(connection);
  }

  #forget(connection: Connection): void {
    const peers = this.#idle.delete(connection) && this.#idleByOrigin.get(connection.origin);
    if (!peers) return;
    peers.splice(peers.lastIndexOf(connection), 1);
    if (peers.length === 0) this.#idleByOrigin.delete(connection.origin);
  }
}
