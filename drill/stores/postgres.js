import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startPostgres, unprivileged } from "../../test/support/postgres-server.js";
import { startProxy } from "../faults/proxy.js";
import { until } from "../waiting.js";
import { createHostTables, KEY_TABLES } from "./host-tables.js";

// With these settings, a commit that Hookwright did not make synchronous itself can be lost in a crash.
const CARELESS = { synchronous_commit: "off", wal_writer_delay: "10s" };
const SMALL = { min_wal_size: "32MB", max_wal_size: "64MB" };

const SIZES = `SELECT relname AS name, pg_total_relation_size(oid)::float AS bytes FROM pg_class
  WHERE relkind = 'r' AND relnamespace = 'hookwright'::regnamespace`;

function readIfThere(path) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

export async function openStore({ build, disk, options, atEnd }) {
  // A soak must see many rounds of vacuuming. From 20 minutes on, this is PostgreSQL's default.
  const naptime = options.soak ? Math.min(60, Math.ceil(options.seconds / 20)) : 60;
  const server = await startPostgres({ ...CARELESS, ...SMALL, autovacuum_naptime: naptime }, disk.folder);
  atEnd(server.stop);
  const proxies = [];

  async function query(text) {
    const client = new (build.require("pg").Client)({ connectionString: server.url, connectionTimeoutMillis: 5000 });
    await client.on("error", () => {}).connect();
    try {
      return (await client.query(text)).rows;
    } finally {
      await client.end();
    }
  }
  const succeeds = (promise) =>
    promise.then(
      () => true,
      () => false,
    );

  return {
    database: server.url,
    version: `PostgreSQL ${(await query("SHOW server_version"))[0].server_version.split(" ")[0]}`,
    server,
    proxies,
    query,
    createHostTables: () => query(`SET synchronous_commit = on; ${createHostTables("serial")}`),
    damage: async () => [],

    /** Each node gets a proxy of its own to the server, which can be cut alone. */
    async databaseFor() {
      if (options.soak) return server.url;
      const proxy = await startProxy(server.port);
      atEnd(proxy.close);
      proxies.push(proxy);
      return server.url.replace(`:${server.port}/`, `:${proxy.port}/`);
    },

    /** Lists the server's processes, the parent first. */
    writers() {
      const parent = Number.parseInt(readIfThere(join(server.folder, "data/postmaster.pid")), 10);
      const parentOf = (pid) => Number(/^PPid:\s+(\d+)/m.exec(readIfThere(`/proc/${pid}/status`))?.[1]);
      const children = readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && parentOf(pid) === parent);
      return parent ? [parent, ...children.map(Number)] : [];
    },
    user: unprivileged(),

    /** Brings the server back. One that cannot write its log stops, and may or may not restart by itself. */
    async revive() {
      const isUp = async () => (await succeeds(query("SELECT 1"))) || succeeds(server.start());
      if (!(await until(isUp, 60_000, 250))) throw new Error("PostgreSQL did not start again.");
    },

    async sizes() {
      const sizes = { keys: 0, rest: 0 };
      for (const { name, bytes } of await query(SIZES)) sizes[KEY_TABLES.includes(name) ? "keys" : "rest"] += bytes;
      return sizes;
    },
  };
}
