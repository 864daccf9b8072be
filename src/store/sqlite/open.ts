import { EventEmitter } from "node:events";
import { closedError, HookwrightError, hasCode } from "../../domain/errors.js";
import type { Store } from "../store.js";
import { type Call, invoke } from "./calls.js";
import { asUnavailable, openForReading } from "./connection.js";
import { createDatabaseFile } from "./files.js";
import { quickReads } from "./placement.js";
import { ThreadClient } from "./thread-client.js";

type Run = (call: Call) => Promise<unknown>;
type Group = { [Name in keyof Store]: Store[Name] extends (...args: never[]) => unknown ? never : Name }[keyof Store];

export async function openSqliteStore(path: string): Promise<Store> {
  createDatabaseFile(path);
  const events = new EventEmitter<{ changed: []; uncertain: [] }>();
  const writer = new ThreadClient({ path, role: "writer" }, (event) => events.emit(event));
  const reader = new ThreadClient({ path, role: "reader" }, () => {});
  try {
    await writer.call(["store", "open", []]);
  } catch (error) {
    await writer.close();
    throw hasCode(error, "store_unavailable")
      ? new HookwrightError(error.code, `${path} cannot be opened. ${error.message}`)
      : error;
  }

  const local = openForReading(path);
  const localReads = quickReads(local);
  const write: Run = (call) => writer.call(call);
  const scan: Run = (call) => reader.call(call);
  const read: Run = async (call) => {
    try {
      return await invoke(localReads, call);
    } catch (error) {
      throw local.open ? (asUnavailable(error) ?? error) : closedError();
    }
  };

  /** Typed so that an operation cannot be added to the store without a place to run. */
  function group<Name extends Group>(name: Name, places: Record<keyof Store[Name], Run>): Store[Name] {
    const methods = Object.entries<Run>(places).map(([method, run]) => [
      method,
      (...args: unknown[]) => run([name, method, args]),
    ]);
    return Object.fromEntries(methods) as Store[Name];
  }

  function listen(event: "changed" | "uncertain", listener: () => void): () => void {
    events.on(event, listener);
    return () => events.off(event, listener);
  }

  return {
    owners: group("owners", { get: read, list: read, create: write, update: write, remove: write }),
    endpoints: group("endpoints", {
      get: read,
      list: read,
      enabled: read,
      create: write,
      update: write,
      remove: write,
    }),
    eventTypes: group("eventTypes", { get: read, list: read, create: write, update: write, remove: write }),
    tokens: group("tokens", { idByHash: read, list: read, create: write, revoke: write }),
    keyCheck: group("keyCheck", { get: read, establish: write }),
    messages: group("messages", { accept: write, get: scan, list: scan }),
    deliveries: group("deliveries", { byEndpoint: scan, byMessage: scan, count: scan }),
    attempts: group("attempts", { list: scan, expungeResponse: write }),
    queue: group("queue", { claim: write, settle: write, survey: read }),
    nodes: group("nodes", { join: write, renew: write, leave: write, reclaim: write }),
    replays: group("replays", { resend: write, begin: write, step: write }),
    tasks: group("tasks", { get: read, list: read }),
    pruning: group("pruning", {
      messages: write,
      payloads: write,
      eventKeys: write,
      idempotencyKeys: write,
      tasks: write,
      deletedOwners: write,
      deletedEndpoints: write,
    }),
    ping: async () => void (await write(["store", "ping", []])),
    watch: (changed) => listen("changed", changed),
    onUncertainCommit: (uncertain) => listen("uncertain", uncertain),
    async close() {
      // The writer goes last, because the last connection to close folds the log into the file.
      await reader.close();
      local.close();
      await writer.close();
    },
  };
}
