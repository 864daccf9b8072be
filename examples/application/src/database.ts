import pg from "pg";
import { settings } from "./settings.js";

export const pool = new pg.Pool({ connectionString: settings.DATABASE_URL });
// Without a listener, a connection that breaks ends the process. The pool hears only those that are idle.
pool.on("error", () => {});
pool.on("connect", (client) => client.on("error", (error) => console.error(error.message)));

await pool.query(`CREATE TABLE IF NOT EXISTS paid_invoices (
  id text PRIMARY KEY,
  customer text NOT NULL,
  amount integer NOT NULL
)`);

export async function inTransaction<Result>(work: (tx: pg.PoolClient) => Promise<Result>): Promise<Result> {
  const tx = await pool.connect();
  try {
    await tx.query("BEGIN");
    const result = await work(tx);
    await tx.query("COMMIT");
    return result;
  } catch (error) {
    await tx.query("ROLLBACK");
    throw error;
  } finally {
    tx.release();
  }
}
