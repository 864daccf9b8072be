import Database from "better-sqlite3";
import { onTestFinished } from "vitest";

/** A connection of the test's own, as a host application would have. */
export function connect(database: string) {
  const db = new Database(database);
  onTestFinished(() => void db.close());
  return db;
}

/** The tables in which any value contains this text. */
export function tablesHolding(database: string, text: string) {
  const db = new Database(database, { readonly: true });
  try {
    const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all() as string[];
    const valuesOf = (table: string) => db.prepare(`SELECT * FROM ${table}`).raw().all().flat();
    return tables.filter((table) => valuesOf(table).some((value) => String(value).includes(text)));
  } finally {
    db.close();
  }
}
