import { EventEmitter } from "node:events";
import { closedError, HookwrightError, hasCode } from "../../domain/errors.js";
import { systemClock } from "../../runtime/clock.js";
import { assemble, type Runners } from "../shared/assemble.js";
import type { QueueOperations, Store } from "../store.js";
import { callerTransactionsOn } from "./caller-transactions.js";
import { asUnavailable, openForReading } from "./connection.js";
import { createDatabaseFile } from "./files.js";
import { kyselyOn } from "./kysely.js";
import { usableCheck } from "./migrate.js";
import { listBacklogsOn } from "./queue/backlogs.js";
import type { Signal } from "./threads/calls.js";
import { ThreadClient } from "./threads/thread-client.js";
import type { OwnCalls } from "./threads/writer.js";

/**
 * Writes run on a thread of their own, so that a transaction never waits for the host's event loop, where it could
 * deadlock with one of the host's. Scans run on a second thread, and lookups on the host's, so no scan holds up a publish.
 */
export async function openSqliteStore(path: string, mayMigrate: boolean): Promise<Store> {
  createDatabaseFile(path);
  const events = new EventEmitter<{ changed: []; uncertain: [] }>();
  const writer = new ThreadClient({ path, role: "writer", mayMigrate }, (event) => events.emit(event));
  const reader = new ThreadClient({ path, role: "reader", mayMigrate }, () => {});
  const onWriter =
    <Name extends keyof OwnCalls>(name: Name) =>
    (...args: unknown[]) =>
      writer.call(name, args) as Promise<Awaited<ReturnType<OwnCalls[Name]>>>;
  try {
    await onWriter("store.open")();
  } catch (error) {
    await writer.close();
    throw hasCode(error, "store_unavailable")
      ? new HookwrightError(error.code, `${path} cannot be opened. ${error.message}`)
      : error;
  }

  const local = openForReading(path);
  const kysely = kyselyOn(local);
  const listBacklogs = listBacklogsOn(local);
  const selectStamp = local.prepare<[], string>("SELECT value FROM hookwright_meta WHERE name = 'catalogue'").pluck();
  const isUsable = usableCheck(local);

  async function locally<Result>(work: () => Result): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      throw local.open ? (asUnavailable(error) ?? error) : closedError();
    }
  }

  function listen(event: Signal, listener: () => void): () => void {
    events.on(event, listener);
    return () => events.off(event, listener);
  }

  const runners: Runners = {
    lookup: ({ run }, args) => locally(() => run(kysely, ...args)),
    scan: ({ name }, args) => reader.call(name, args),
    indexedScan: ({ name }, args) => reader.call(name, args),
    write: ({ name }, args) => writer.call(name, args),
  };
  const queueOperations: QueueOperations = {
    messages: { accept: onWriter("messages.accept") },
    queue: {
      claim: onWriter("queue.claim"),
      settle: onWriter("queue.settle"),
      closeHandlerRun: onWriter("queue.closeHandlerRun"),
      listBacklogs: (request) => locally(() => listBacklogs(request)),
    },
    nodes: {
      join: onWriter("nodes.join"),
      renew: onWriter("nodes.renew"),
      leave: onWriter("nodes.leave"),
      reclaim: onWriter("nodes.reclaim"),
    },
    timekeeping: { noteWrite: onWriter("timekeeping.noteWrite") },
  };

  return {
    ...assemble(runners, queueOperations, () => locally(isUsable)),
    clock: systemClock,
    callerTransactions: {
      ...callerTransactionsOn(path),
      catalogueStampSync: () => (local.open ? Number(selectStamp.get() ?? 0) : undefined),
    },
    ping: onWriter("store.ping"),
    watch: (_what, changed) => listen("changed", changed),
    onUncertainCommit: (uncertain) => listen("uncertain", uncertain),
    async close() {
      // The writer goes last, because the last connection to close folds the log into the file.
      await reader.close();
      local.close();
      await writer.close();
    },
  };
}
