import { setTimeout as sleep } from "node:timers/promises";
import { HookwrightError } from "../../domain/errors.js";
import {
  awaitsOldNodes,
  isBehind,
  LEASE_POLL_MS,
  LONGEST_LEASE_MS,
  type StoredFormat,
  selectUsable,
  storedFormatOf,
} from "../formats.js";
import type { Connections, Query } from "./connections.js";
import { migrationSql } from "./schema.js";

// The key spells "hook" and "wrig" in ASCII, so that the application is unlikely to use the same one.
const LOCK = "pg_advisory_xact_lock(1752133483, 2003986791)";

async function storedFormat(query: Query): Promise<StoredFormat> {
  // This avoids to_regclass, whose cache would not see a table that was made while this transaction waited.
  const tables = await query("SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'hookwright' AND tablename = 'meta'");
  return storedFormatOf(tables.length === 0 ? [] : await query("SELECT name, value FROM hookwright.meta"));
}

export async function isUsable(query: Query): Promise<boolean> {
  return (await query(selectUsable("hookwright.meta"))).length > 0;
}

async function awaitOldNodes(query: Query): Promise<void> {
  async function latestEnd(): Promise<number | null> {
    const [row] = await query<{ end: number | null }>(`
      SELECT max(expires_at) AS end FROM hookwright.nodes
      WHERE expires_at - extract(epoch FROM clock_timestamp()) * 1000 BETWEEN 0 AND ${LONGEST_LEASE_MS}
        AND (SELECT value FROM hookwright.meta WHERE name = 'version') = '1'`);
    return row?.end ?? null;
  }
  const firstEnd = await latestEnd();
  while (awaitsOldNodes(firstEnd, await latestEnd())) await sleep(LEASE_POLL_MS);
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
  const found = await storedFormat(connections.query);
  if (!isBehind(found, mayMigrate)) return;
  await checkServer(connections.query);
  if (found.version === 1) await awaitOldNodes(connections.query);
  await connections.transaction(async (query) => {
    await query(`SET LOCAL lock_timeout = 0; SELECT ${LOCK}`);
    // Another process may have been first, so the format is read again under the lock.
    const stored = await storedFormat(query);
    if (isBehind(stored, true)) await query(migrationSql(stored.version));
  });
}
