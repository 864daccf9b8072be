import Database from "better-sqlite3";
import { onTestFinished } from "vitest";

/** A connection of the test's own, as a host application would have. */
export function connect(database: string) {
  const db = new Database(database);
  onTestFinished(() => void db.close());
  return db;
}
