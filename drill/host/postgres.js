import { setTimeout as sleep } from "node:timers/promises";
import { insertHandled } from "../stores/host-tables.js";

const ignore = () => {};

/** Opens the host's own tables, which are in Hookwright's database. */
export function openHostTables(build, database, hooks) {
  const pool = new (build.require("pg").Pool)({ connectionString: database, connectionTimeoutMillis: 5000 });
  pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));

  return {
    async transact({ publish, handle, holdMs, rollBack }) {
      const tx = await pool.connect();
      try {
        // The drill's server does not wait for the disk unless it is told to.
        await tx.query("BEGIN; SET LOCAL synchronous_commit = on");
        const done = {};
        if (publish) {
          await tx.query("INSERT INTO drill_published (event) VALUES ($1)", [publish.id]);
          done.id = (await hooks.publish(publish.app, publish.event, { tx })).id;
        }
        if (handle) {
          await tx.query(...insertHandled(handle.row, (n) => `$${n}`));
          await handle.event.complete({ tx });
        }
        // The wait makes outbox rows commit out of order, and lets faults find transactions open.
        await sleep(holdMs);
        await tx.query(rollBack ? "ROLLBACK" : "COMMIT");
        tx.release();
        return done;
      } catch (error) {
        tx.release(true);
        throw error;
      }
    },
    isOutage: (error) => /^(08|53|57|58|XX|E[A-Z]+$)/.test(error.code) || /connect|pool/i.test(error.message),
    close: () => pool.end(),
  };
}
