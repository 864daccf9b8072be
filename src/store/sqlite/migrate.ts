import type { Database } from "better-sqlite3";
import { isBehind } from "../formats.js";
import { MIGRATIONS, migrationSql } from "./schema.js";

// Not `user_version`, which belongs to the application that may share this file.
export function storedVersion(db: Database): number {
  if (!db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'hookwright_meta'").get()) return 0;
  return Number(db.prepare("SELECT value FROM hookwright_meta WHERE name = 'version'").pluck().get());
}

export function migrate(db: Database, mayMigrate: boolean): void {
  if (!isBehind(storedVersion(db), MIGRATIONS.length, mayMigrate)) return;
  db.transaction(() => {
    // Read again under the lock: another process may have been first.
    const version = storedVersion(db);
    if (isBehind(version, MIGRATIONS.length, true)) db.exec(migrationSql(version));
  }).immediate();
}
