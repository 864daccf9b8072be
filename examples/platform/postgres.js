import { readFileSync } from "node:fs";
import pg from "pg";

const INSERT = "INSERT INTO revisions (customer, shop, product, title, updated_at) VALUES ($1, $2, $3, $4, $5)";

export async function openCatalogue(url) {
  const pool = new pg.Pool({ connectionString: url });
  // Without a listener, a connection that breaks ends the process. The pool hears only those that are idle.
  pool.on("error", () => {});
  pool.on("connect", (client) => client.on("error", (error) => console.error(error.message)));
  await pool.query(readFileSync(new URL("schema.sql", import.meta.url), "utf8"));

  return {
    /** Commits the row together with the mark that the event is done, so that no crash can write it twice. */
    async addRevision(event, row) {
      const tx = await pool.connect();
      try {
        await tx.query("BEGIN");
        await tx.query(INSERT, row);
        await event.complete({ tx });
        await tx.query("COMMIT");
      } catch (error) {
        await tx.query("ROLLBACK");
        throw error;
      } finally {
        tx.release();
      }
    },

    close: () => pool.end(),
  };
}
