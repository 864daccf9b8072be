import { insertHandled } from "../stores/host-tables.js";

const ROLL_BACK = Symbol("roll back");

/** Opens the host's own tables, which are in Hookwright's file. */
export function openHostTables(build, database, hooks) {
  // The timeout is short, because waiting for the lock stops the event loop.
  const db = new (build.require("better-sqlite3"))(database, { timeout: 500 });

  const write = db.transaction(({ publish, handle, rollBack }, done) => {
    if (publish) {
      db.prepare("INSERT INTO drill_published (event) VALUES (?)").run(publish.id);
      done.id = hooks.publishSync(publish.app, publish.event, { tx: db }).id;
    }
    if (handle) {
      const [text, values] = insertHandled(handle.row, () => "?");
      db.prepare(text).run(values);
      handle.event.completeSync({ tx: db });
    }
    if (rollBack) throw ROLL_BACK;
  });

  return {
    transact(work) {
      const done = {};
      try {
        db.pragma("synchronous = FULL");
        write.immediate(work, done);
      } catch (error) {
        if (error !== ROLL_BACK) throw error;
      }
      return done;
    },
    isOutage: (error) => /^SQLITE_(BUSY|FULL|IOERR)/.test(error.code) || !db.open,
    close: () => db.close(),
  };
}
