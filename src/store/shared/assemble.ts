import type { Store } from "../store.js";
import type { StoreRequest } from "./operations.js";

export type Run = (call: StoreRequest) => Promise<unknown>;

/** How a store runs each kind of operation. */
export interface Runners {
  /** A lookup by index, which publishing may be waiting for. */
  read: Run;
  /** A read whose filter may walk a million rows. */
  scan: Run;
  /** A scan that is bounded only as long as it keeps to its indexes, whatever the statistics say. */
  browse: Run;
  write: Run;
  /** What every message goes through, for which each store has SQL of its own. */
  hot: Run;
}

type Groups = Omit<Store, "clock" | "callerTransactions" | "ping" | "watch" | "onUncertainCommit" | "close">;

export function assemble({ read, scan, browse, write, hot }: Runners): Groups {
  /** Typed so that an operation cannot be added to the store without a way to run it. */
  function group<Name extends keyof Groups>(name: Name, runs: Record<keyof Groups[Name], Run>): Groups[Name] {
    const methods = Object.entries<Run>(runs).map(([method, run]) => [
      method,
      (...args: unknown[]) => run([name, method, args]),
    ]);
    return Object.fromEntries(methods) as Groups[Name];
  }

  return {
    owners: group("owners", {
      get: read,
      list: read,
      search: scan,
      create: write,
      update: write,
      revise: write,
      remove: write,
    }),
    endpoints: group("endpoints", {
      get: read,
      list: read,
      enabled: read,
      create: write,
      update: write,
      remove: write,
    }),
    imports: group("imports", { get: read, save: write }),
    eventTypes: group("eventTypes", {
      get: read,
      list: read,
      create: write,
      update: write,
      retire: write,
      merge: write,
      remove: write,
    }),
    catalogue: group("catalogue", { stamp: read, versioned: read, scanSubscribers: scan, raise: write }),
    tokens: group("tokens", { idByHash: read, list: read, page: read, create: write, revoke: write }),
    portalTokens: group("portalTokens", { byHash: read, create: write, remove: write, expire: write }),
    preferences: group("preferences", { get: read, set: write }),
    keyCheck: group("keyCheck", { get: read, establish: write, rekey: write }),
    messages: group("messages", { accept: hot, findByDedupeKey: read, get: scan, list: browse }),
    deliveries: group("deliveries", { byEndpoint: browse, byMessage: scan, count: scan }),
    feeds: group("feeds", {
      states: read,
      consumer: read,
      page: scan,
      locate: scan,
      acknowledge: write,
      seek: write,
      leaveOut: write,
      release: write,
    }),
    attempts: group("attempts", { list: browse, expungeResponse: write }),
    queue: group("queue", { claim: hot, settle: hot, closeHandlerRun: hot, listBacklogs: hot }),
    nodes: group("nodes", { join: hot, renew: hot, leave: hot, reclaim: hot }),
    replays: group("replays", { resend: write, begin: write, step: write, cancel: write }),
    erasure: group("erasure", { expunge: write, begin: write, step: write, sweep: write, needsSweep: read }),
    routing: group("routing", { facts: read, isExempt: read }),
    blocks: group("blocks", { list: scan, cancel: write }),
    tasks: group("tasks", { get: read, list: read, canStep: read }),
    outbox: group("outbox", {
      lastWaiting: read,
      waiting: read,
      refused: scan,
      refuse: write,
      drop: write,
      retryRefused: write,
      deleteRefused: write,
    }),
    sourceLogs: group("sourceLogs", {
      rejections: read,
      reconciliations: read,
      reconciler: read,
      noteNonce: write,
      noteRejection: write,
      noteReconciliation: write,
    }),
    notices: group("notices", { peek: read, waiting: scan, consume: write }),
    alerts: group("alerts", { due: read, freeze: write, markSent: write }),
    endpointAlerts: group("endpointAlerts", { listChanges: scan, mark: write }),
    rollups: group("rollups", { series: browse, hasFailures: read, add: write }),
    backlog: group("backlog", { get: browse, gauges: browse, sizes: scan }),
    attention: group("attention", { list: browse }),
    messageSearch: group("messageSearch", { list: browse }),
    timekeeping: group("timekeeping", { note: write, rewindLimits: write, rewindDeliveries: write }),
    leaderLeases: group("leaderLeases", { take: write, release: write }),
    pruning: group("pruning", {
      messages: write,
      payloads: write,
      refusedRows: write,
      eventKeys: write,
      idempotencyKeys: write,
      portalTokens: write,
      tasks: write,
      taskItems: write,
      resources: write,
      rejections: write,
      rollups: write,
      deletedOwners: write,
      deletedEndpoints: write,
    }),
  };
}
