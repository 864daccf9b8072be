import pg from "pg";
import { onTestFinished } from "vitest";

/** A pool of the test's own, as a host application would have. */
export function poolOn(url: string, config: pg.PoolConfig = {}) {
  const pool = new pg.Pool({ connectionString: url, ...config }).on("error", () => {});
  onTestFinished(() => pool.end());
  return pool;
}

/** A connection in an open transaction. */
export async function begin(url: string) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  onTestFinished(() => client.end());
  await client.query("BEGIN");
  return client;
}
