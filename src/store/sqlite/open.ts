import { EventEmitter } from "node:events";
import { closedError, HookwrightError, hasCode } from "../../domain/errors.js";
import { systemClock } from "../../runtime/clock.js";
import { assemble, type Run } from "../shared/assemble.js";
import { guardFormat } from "../shared/format-guard.js";
import { invoke } from "../shared/operations.js";
import type { Store } from "../store.js";
import { callerTransactionsOn } from "./caller-transactions.js";
import { asUnavailable, openForReading } from "./connection.js";
import { createDatabaseFile } from "./files.js";
import { usableCheck } from "./migrate.js";
import { reads } from "./operations.js";
import type { Signal } from "./threads/calls.js";
import { ThreadClient } from "./threads/thread-client.js";

export async function openSqliteStore(path: string, mayMigrate: boolean): Promise<Store> {
  createDatabaseFile(path);
  const events = new EventEmitter<{ changed: []; uncertain: [] }>();
  const writer = new ThreadClient({ path, role: "writer", mayMigrate }, (event) => events.emit(event));
  const reader = new ThreadClient({ path, role: "reader", mayMigrate }, () => {});
  try {
    await writer.call(["store", "open", []]);
  } catch (error) {
    await writer.close();
    throw hasCode(error, "store_unavailable")
      ? new HookwrightError(error.code, `${path} cannot be opened. ${error.message}`)
      : error;
  }

  const local = openForReading(path);
  const localReads = reads(local);
  const selectStamp = local.prepare<[], string>("SELECT value FROM hookwright_meta WHERE name = 'catalogue'").pluck();
  const write: Run = (call) => writer.call(call);
  const scan: Run = (call) => reader.call(call);
  const read: Run = (call) => locally(() => invoke(localReads, call));
  const hot: Run = (call) => (call[1] === "listBacklogs" ? read(call) : write(call));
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

  return {
    ...assemble(guardFormat({ read, scan, browse: scan, write, hot }, () => locally(isUsable))),
    clock: systemClock,
    callerTransactions: {
      ...callerTransactionsOn(path),
      catalogueStampSync: () => (local.open ? Number(selectStamp.get() ?? 0) : undefined),
    },
    ping: async () => void (await write(["store", "ping", []])),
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
