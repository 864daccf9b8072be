import type { Database } from "better-sqlite3";
import { Sweeper } from "../../../runtime/sweeper.js";
import { keepLooking } from "../../looking.js";
import { operationNamed } from "../../shared/assemble.js";
import { noteWriteSql } from "../../shared/timekeeping.js";
import { openForWriting } from "../connection.js";
import { kyselyOn } from "../kysely.js";
import { acceptOn, bodyOf, type RowAcceptance } from "../queue/accept.js";
import { claimOn } from "../queue/claim.js";
import { nodesOn } from "../queue/nodes.js";
import { closeHandlerRunOn, settleOn } from "../queue/settle.js";
import type { Role, Signal, StoreRequest } from "./calls.js";
import { checkpointBetweenBatches } from "./checkpointing.js";
import { createCommitter } from "./committer.js";
import { scrubLog } from "./scrubbing.js";

// Each body is copied to this thread, and twice more inside SQLite.
const COPIES = 3;
const LARGE_BATCH_BYTES = 256 * 1024;

/** `data_version` moves when any connection but this one commits. */
function watchOtherWriters(db: Database, changed: () => void): () => void {
  const dataVersion = db.prepare("PRAGMA data_version").pluck();
  let seen = dataVersion.get();
  return keepLooking(() => {
    const before = seen;
    seen = dataVersion.get();
    if (seen !== before) changed();
    return seen !== before;
  });
}

function bodyBytesIn(calls: StoreRequest[]): number {
  let bytes = 0;
  for (const [name, args] of calls)
    if (name === "messages.accept") for (const row of (args[0] as RowAcceptance).messages) bytes += bodyOf(row).length;
  return bytes;
}

/** These calls are SQLite's own. Each refuses before it writes, so none needs a savepoint. */
function ownCallsOn(db: Database) {
  const nodes = nodesOn(db);
  const ping = db.prepare("INSERT OR REPLACE INTO hookwright_meta VALUES ('ping', hex(randomblob(8)))");
  const noteWrite = db.prepare(noteWriteSql("hookwright_meta", "?"));
  return {
    "messages.accept": acceptOn(db),
    "queue.claim": claimOn(db),
    "queue.settle": settleOn(db),
    "queue.closeHandlerRun": closeHandlerRunOn(db),
    "nodes.join": nodes.join,
    "nodes.renew": nodes.renew,
    "nodes.leave": nodes.leave,
    "nodes.reclaim": nodes.reclaim,
    "timekeeping.noteWrite": (now: number): void => void noteWrite.run(String(now)),
    "store.open": (): void => {},
    "store.ping": (): void => void ping.run(),
  };
}

export type OwnCalls = ReturnType<typeof ownCallsOn>;

function invokerOn(db: Database): (call: StoreRequest) => unknown {
  const ownCalls = new Map(Object.entries(ownCallsOn(db)));
  const kysely = kyselyOn(db);

  /** The write is already inside its batch's transaction, so a savepoint is what undoes it alone. */
  async function write(name: string, args: unknown[]): Promise<unknown> {
    db.exec("SAVEPOINT operation");
    try {
      const result = await operationNamed(name).run(kysely, ...args);
      db.exec("RELEASE operation");
      return result;
    } catch (error) {
      // After a full disk SQLite has rolled back by itself, and a second error here would hide that one.
      if (db.inTransaction) db.exec("ROLLBACK TO operation; RELEASE operation");
      throw error;
    }
  }

  return ([name, args]) => {
    const own = ownCalls.get(name);
    return own ? Reflect.apply(own, undefined, args) : write(name, args);
  };
}

export function openWriter(path: string, mayMigrate: boolean, signal: (signal: Signal) => void): Role {
  const db = openForWriting(path, mayMigrate);
  const commit = createCommitter(db, invokerOn(db), () => signal("uncertain"));
  const stopWatching = watchOtherWriters(db, () => signal("changed"));
  const scrubber = scrubLog(db);
  const sweeper = new Sweeper();
  const checkpoint = checkpointBetweenBatches(db);

  /** This runs once the batch has been answered, when nothing refers to its bodies. */
  function afterLargeBatch(bytes: number): void {
    checkpoint(bytes);
    sweeper.note(bytes * COPIES);
  }

  return {
    run(calls, deadline) {
      scrubber.note(calls);
      const bytes = bodyBytesIn(calls);
      if (bytes >= LARGE_BATCH_BYTES) setImmediate(afterLargeBatch, bytes);
      return commit(calls, deadline);
    },
    close() {
      scrubber.stop();
      stopWatching();
      db.close();
    },
  };
}
