const ROLL_BACK = Symbol("roll back");

/** Opens the host's own tables, which are in Hookwright's file. */
export function openHostTables(build, database, hooks) {
  // The timeout is short, because waiting for the lock stops the event loop.
  const db = new (build.require("better-sqlite3"))(database, { timeout: 500 });

  const write = db.transaction(({ publish, handle, rollBack }, done) => {
    db.prepare("INSERT INTO drill_published (event) VALUES (?)").run(publish.id);
    done.id = hooks.publishSync(publish.app, publish.event, { tx: db }).id;
    if (handle) {
      db.prepare("INSERT INTO drill_handled (event, digest, resource, version, stale) VALUES (?, ?, ?, ?, ?)").run(
        handle.row,
      );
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
