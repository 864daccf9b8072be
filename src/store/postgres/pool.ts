import pg from "pg";

const CONNECT_TIMEOUT_MS = 5000;

/** The part of a `pg` client that Hookwright uses. It is spelled out so that users need no `@types/pg`. */
export interface PoolClient {
  /** Runs one statement. */
  query(config: {
    text: string;
    values?: unknown[] | undefined;
    types: object;
    query_timeout: number;
  }): Promise<{ rows: unknown[]; rowCount: number | null }>;
  /** Returns the connection to its pool, or closes it if `destroy` is true. */
  release(destroy: boolean): void;
  /** Listens for the connection's errors. */
  on(event: "error", listener: () => void): unknown;
  /** Stops listening for the connection's errors. */
  off(event: "error", listener: () => void): unknown;
}

/** The part of a `pg.Pool` that Hookwright uses. */
export interface Pool {
  readonly totalCount: number;
  /** Takes a connection from the pool. */
  connect(callback: (error: Error | undefined, client: PoolClient | undefined) => void): void;
}

/** Each client comes with `ignoreError` listening. Remove that listener before giving back a client that is sound. */
export interface Clients {
  connect(): Promise<PoolClient>;
}

export interface OwnPool extends Clients {
  end(): Promise<void>;
}

export const ignoreError = (): void => {};

/**
 * Takes a client, and listens for its errors at once, or a connection that died between two statements would crash the
 * process. A promise would add the listener too late: a server that is shutting down can say so in the very packet that
 * made the client ready.
 */
function checkOut(pool: Pool): Promise<PoolClient> {
  return new Promise((resolve, reject) =>
    pool.connect((error, client) => {
      if (!client) return reject(error);
      client.on("error", ignoreError);
      resolve(client);
    }),
  );
}

export function createPool(url: string, max: number): OwnPool {
  const pool = new pg.Pool({
    connectionString: url,
    fallback_application_name: "hookwright",
    max,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    idleTimeoutMillis: 60_000,
    keepAlive: true,
    // A script that only publishes must be able to end.
    allowExitOnIdle: true,
  });
  // The pool drops an idle connection that has died, and the next call opens another.
  pool.on("error", ignoreError);
  return { connect: () => checkOut(pool as unknown as Pool), end: () => pool.end() };
}

/** Adds a timeout to a host's pool, which by default lets a caller wait for a connection for ever. */
export function borrowPool(pool: Pool): Clients {
  return {
    connect: () =>
      new Promise((resolve, reject) => {
        let late = false;
        const timer = setTimeout(() => {
          late = true;
          reject(new Error("the pool gave no connection in time"));
        }, CONNECT_TIMEOUT_MS);
        checkOut(pool)
          .then((client) => {
            if (!late) return resolve(client);
            client.off("error", ignoreError);
            client.release(false);
          }, reject)
          .finally(() => clearTimeout(timer));
      }),
  };
}
