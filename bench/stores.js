import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Database from "better-sqlite3";
import pg from "pg";
import { startPostgres } from "../test/support/postgres-server.js";

// Each lends a new, empty database: the options that open it, and a connection of the benchmark's own.

const common = { encryptionKey: randomBytes(32).toString("base64"), allowNetwork: ["127.0.0.1"] };

export async function withSqlite(use) {
  const folder = mkdtempSync(join(tmpdir(), "hookwright-bench-"));
  const database = join(folder, "bench.db");
  const db = new Database(database);
  async function sql(text) {
    const statement = db.prepare(text.replaceAll("hookwright.", "hookwright_"));
    return statement.reader ? statement.all() : statement.run();
  }
  try {
    return await use({ options: { database, ...common }, sql });
  } finally {
    db.close();
    rmSync(folder, { recursive: true });
  }
}

/** A server with PostgreSQL's default settings, fsync included. */
export async function withPostgres(use) {
  const server = await startPostgres();
  const client = new pg.Client(server.url);
  try {
    await client.connect();
    return await use({
      options: { database: server.url, ...common },
      sql: async (text) => (await client.query(text)).rows,
    });
  } finally {
    await client.end();
    await server.stop();
  }
}
