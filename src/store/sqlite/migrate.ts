import type { Database } from "better-sqlite3";
import { HookwrightError } from "../../domain/errors.js";
import { MIGRATIONS } from "./schema.js";

// Not `user_version`, which belongs to the application that may share this file.
function storedVersion(db: Database): number {
  if (!db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'hookwright_meta'").get()) return 0;
  const version = Number(db.prepare("SELECT value FROM hookwright_meta WHERE name = 'version'").pluck().get());
  if (version <= MIGRATIONS.length) return version;
  throw new HookwrightError(
    "newer_database",
    `This database has format ${version}, and this Hookwright knows formats up to ${MIGRATIONS.length}. Upgrade Hookwright.`,
  );
}

export function migrate(db: Database): void {
  if (storedVersion(db) === MIGRATIONS.length) return;
  db.transaction(() => {
    // Read again under the lock: another process may have been first.
    const version = storedVersion(db);
    db.exec("CREATE TABLE IF NOT EXISTS hookwright_meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT");
    for (const migration of MIGRATIONS.slice(version)) db.exec(migration);
    db.prepare("INSERT OR REPLACE INTO hookwright_meta VALUES ('version', ?)").run(String(MIGRATIONS.length));
  }).immediate();
}
