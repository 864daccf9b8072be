import pg from "pg";

const CONNECT_TIMEOUT_MS = 5000;

/** The part of a `pg` client that Hookwright uses. It is spelled out so that users need no `@types/pg`. */
export interface PoolClient {
  query(config: {
    text: string;
    values?: unknown[] | undefined;
    types: object;
    query_timeout: number;
  }): Promise<{ rows: unknown[]; rowCount: number | null }>;
  release(destroy: boolean): void;
  on(event: "error", listener: () => void): unknown;
  off(event: "error", listener: () => void): unknown;
}

/** A `pg.Pool`. */
export interface Pool {
  readonly totalCount: number;
  connect(): Promise<PoolClient>;
}

export interface OwnPool extends Pool {
  end(): Promise<void>;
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
  return pool.on("error", () => {}) as unknown as OwnPool;
}

/** A host's pool, which by default lets a caller wait for a connection for ever. */
export function borrowPool(pool: Pool): Pick<Pool, "connect"> {
  return {
    connect: () =>
      new Promise((resolve, reject) => {
        let late = false;
        const timer = setTimeout(() => {
          late = true;
          reject(new Error("the pool gave no connection in time"));
        }, CONNECT_TIMEOUT_MS);
        pool
          .connect()
          .then((client) => (late ? client.release(false) : resolve(client)), reject)
          .finally(() => clearTimeout(timer));
      }),
  };
}
