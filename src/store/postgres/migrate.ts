import { HookwrightError } from "../../domain/errors.js";
import { isBehind } from "../formats.js";
import type { Connections, Query } from "./connections.js";
import { MIGRATIONS, migrationSql } from "./schema.js";

// "hook" and "wrig" in ASCII, so that it is unlikely to be a lock of the application's.
const LOCK = "pg_advisory_xact_lock(1752133483, 2003986791)";

async function storedVersion(query: Query): Promise<number> {
  // Not to_regclass, whose cache does not see a table that was made while this transaction waited.
  const tables = await query("SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'hookwright' AND tablename = 'meta'");
  if (tables.length === 0) return 0;
  return Number((await query<{ value: string }>("SELECT value FROM hookwright.meta WHERE name = 'version'"))[0]?.value);
}

async function checkServer(query: Query): Promise<void> {
  const [server] = await query<{ version: number; encoding: string }>(
    "SELECT current_setting('server_version_num')::integer AS version, current_setting('server_encoding') AS encoding",
  );
  if (!server || server.version < 150_000)
    throw new HookwrightError("store_unavailable", "Hookwright needs PostgreSQL 15 or later.");
  if (server.encoding !== "UTF8") {
    throw new HookwrightError(
      "store_unavailable",
      `Hookwright needs a database whose encoding is UTF8, and this one's is ${server.encoding}.`,
    );
  }
}

export async function migrate(connections: Connections, mayMigrate: boolean): Promise<void> {
  if (!isBehind(await storedVersion(connections.query), MIGRATIONS.length, mayMigrate)) return;
  await checkServer(connections.query);
  await connections.transaction(async (query) => {
    await query(`SET LOCAL lock_timeout = 0; SELECT ${LOCK}`);
    // Read again under the lock: another process may have been first.
    const version = await storedVersion(query);
    if (isBehind(version, MIGRATIONS.length, true)) await query(migrationSql(version));
  });
}
