import { readFileSync } from "node:fs";
import Database from "better-sqlite3";

export function openCatalogue(path) {
  const db = new Database(path);
  // better-sqlite3 does not wait for the disk in WAL mode unless it is told to.
  db.pragma("synchronous = FULL");
  db.exec(readFileSync(new URL("schema.sql", import.meta.url), "utf8"));
  const insert = db.prepare(
    "INSERT INTO revisions (customer, shop, product, title, updated_at) VALUES (?, ?, ?, ?, ?)",
  );

  return {
    /** Commits the row together with the mark that the event is done, so that no crash can write it twice. */
    addRevision(event, row) {
      const transaction = db.transaction(() => {
        insert.run(row);
        event.completeSync({ tx: db });
      });
      // Hookwright writes to this file too, so take the lock at the start.
      transaction.immediate();
    },

    close: () => db.close(),
  };
}
