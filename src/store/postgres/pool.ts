import pg from "pg";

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
    connectionTimeoutMillis: 5000,
    idleTimeoutMillis: 60_000,
    keepAlive: true,
    // A script that only publishes must be able to end.
    allowExitOnIdle: true,
  });
  // The pool drops an idle connection that has died, and the next call opens another.
  return pool.on("error", () => {}) as unknown as OwnPool;
}
