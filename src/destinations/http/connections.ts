import type { Socket } from "node:net";
import { Client } from "undici";
import type { AttemptError } from "../../domain/attempts/attempt.js";
import type { ClientTls } from "./client-tls.js";
import type { Dial } from "./connector.js";
import { MAX_HEAD_BYTES, StatusWatch } from "./status-watch.js";

const MAX_IDLE_SOCKETS = 1024;
// Most servers that give no Keep-Alive hint wait longer than this. One that does not costs only a new connection.
const KEEP_ALIVE_MS = 30_000;

export interface Carried {
  abort(error: AttemptError): void;
}

/** One socket, with the undici client that speaks on it. */
export interface Connection {
  /** Its origin, and its TLS if that is an endpoint's own. It carries only requests that have the same. */
  pool: string;
  client: Client;
  socket: Socket | undefined;
  watch: StatusWatch;
  /** Whether it has carried a request before, and so may have been closed by its peer since. */
  used: boolean;
  /** The request that it is carrying, or null while it is idle. */
  carrying: Carried | null;
}

/** Where a request goes, and as whom. */
export interface Peer {
  origin: string;
  tls?: ClientTls | undefined;
}

const poolOf = ({ origin, tls }: Peer): string => (tls ? `${origin} ${tls.id}` : origin);

/** Destroys a socket with an error, because only an error ends a connector's wait for it. */
function abandon(socket: Socket | undefined): void {
  socket?.on("error", () => {}).destroy(new Error("The connection is no longer wanted."));
}

/**
 * Kept-alive connections by origin and TLS. undici's own pools bound sockets by origin, which would make endpoints on one
 * host share a cap and leave the total unbounded. Here the scheduler bounds busy sockets, and this bounds idle ones.
 */
export class Connections {
  readonly #dial: Dial;
  readonly #maxIdle: number;
  // Reusing a socket changes neither of these collections. A set that churns keeps its old members alive until a full
  // garbage collection.
  readonly #all = new Set<Connection>();
  readonly #pools = new Map<string, { idle: Connection[]; count: number }>();
  #idleCount = 0;

  constructor(dial: Dial, maxIdle = MAX_IDLE_SOCKETS) {
    this.#dial = dial;
    this.#maxIdle = maxIdle;
  }

  take(peer: Peer, carrying: Carried): Connection {
    const connection = this.#pools.get(poolOf(peer))?.idle.pop();
    if (!connection) return this.open(peer, carrying);
    this.#idleCount--;
    connection.carrying = carrying;
    connection.watch.expectAnswer();
    return connection;
  }

  open(peer: Peer, carrying: Carried): Connection {
    // The connection must not keep the request, and with it the body, alive.
    const [pool, { origin, tls }] = [poolOf(peer), peer];
    const track = (socket: Socket): void => {
      connection.socket = socket;
      if (!this.#all.has(connection)) abandon(socket);
    };
    const watch = new StatusWatch();
    const client = new Client(origin, {
      connect: (target, done) => {
        const connected: typeof done = (...result) => {
          if (result[1]) watch.attach(result[1]);
          done(...result);
        };
        this.#dial(target, connected, track, tls);
      },
      maxHeaderSize: MAX_HEAD_BYTES,
      keepAliveTimeout: KEEP_ALIVE_MS,
      keepAliveMaxTimeout: KEEP_ALIVE_MS,
      // undici's timeouts are off, because each exchange has one deadline of its own.
      headersTimeout: 0,
      bodyTimeout: 0,
    });
    const connection: Connection = { pool, client, socket: undefined, watch, used: false, carrying };
    client.on("disconnect", () => {
      if (connection.carrying === null) this.discard(connection);
    });
    const peers = this.#pools.get(pool) ?? { idle: [], count: 0 };
    peers.count++;
    this.#pools.set(pool, peers);
    this.#all.add(connection);
    return connection;
  }

  keep(connection: Connection): void {
    connection.used = true;
    connection.carrying = null;
    this.#pools.get(connection.pool)?.idle.push(connection);
    if (++this.#idleCount <= this.#maxIdle) return;
    for (const oldest of this.#all) {
      if (oldest.carrying !== null) continue;
      this.discard(oldest);
      return;
    }
  }

  discard(connection: Connection): void {
    const peers = this.#all.delete(connection) && this.#pools.get(connection.pool);
    if (!peers) return;
    if (connection.carrying === null) {
      peers.idle.splice(peers.idle.indexOf(connection), 1);
      this.#idleCount--;
    }
    if (--peers.count === 0) this.#pools.delete(connection.pool);
    connection.client.destroy(() => {});
    abandon(connection.socket);
  }

  close(error: AttemptError): void {
    for (const connection of this.#all) {
      connection.carrying?.abort(error);
      this.discard(connection);
    }
  }
}
