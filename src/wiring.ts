import { type Access, createAccess } from "./access/access.js";
import { Mounts } from "./access/mounts.js";
import type { Destinations } from "./destinations/destinations.js";
import { createDestinations } from "./destinations/destinations.js";
import { HandlerRunner } from "./destinations/handler.js";
import { withReportKinds } from "./destinations/kinds.js";
import { createIds } from "./domain/ids.js";
import { type Principal, SYSTEM } from "./domain/principal.js";
import type { Vault } from "./domain/vault.js";
import { Acceptor } from "./engine/accepting/acceptor.js";
import type { ContractCache } from "./engine/accepting/contract-cache.js";
import type { Context } from "./engine/context.js";
import { createEngine, type Engine } from "./engine/engine.js";
import { FeedWatcher } from "./engine/feed-watcher.js";
import { SecretReads } from "./engine/secret-reads.js";
import { Timekeeper } from "./engine/timekeeper.js";
import { Worker } from "./engine/worker.js";
import { createTallier } from "./history/tallier.js";
import { createTaskRunner } from "./history/tasks/task-runner.js";
import { createHandlerWatch } from "./operations/alerts/handler-watch.js";
import { createOperations, type Operations } from "./operations/alerts/operational-webhooks.js";
import { createReporter } from "./operations/alerts/reports.js";
import { createHealthCheck, type Health } from "./operations/health.js";
import { Counters } from "./operations/metrics/counters.js";
import { createMetrics } from "./operations/metrics/metrics.js";
import { Recorder } from "./operations/metrics/recorder.js";
import { createPruner } from "./operations/retention.js";
import { createReceiving, type Receiving } from "./receiving/receiving.js";
import { BodyBudget } from "./runtime/bodies/budget.js";
import { steadyClock } from "./runtime/clock-jumps.js";
import { Diagnostics } from "./runtime/diagnostics.js";
import { createLog, withSafeErrors } from "./runtime/log.js";
import type { Logger } from "./runtime/logger.js";
import type { Loop } from "./runtime/loop.js";
import { createEventCheck, type EventCheck, NO_CHECK, type Origin } from "./sending/declared/checking.js";
import type { OwnType } from "./sending/declared/reading.js";
import { createSending, type Sending } from "./sending/sending.js";
import type { Options, Settings } from "./settings.js";
import type { Store } from "./store/store.js";

/** The parts of one running instance. */
export interface Parts {
  settings: Settings;
  log: Logger;
  context: Context;
  engine: Engine;
  acceptor: Acceptor;
  contractCache: ContractCache;
  senders: Destinations["senders"];
  recorder: Recorder;
  worker: Worker;
  taskLoop: Pick<Loop, "wake">;
  bodies: BodyBudget;
  sending: Sending;
  eventChecks: Record<Origin, EventCheck>;
  receiving: Receiving;
  access: Access;
  operationsFor(principal: Principal): Operations;
  health(): Promise<Health>;
  metrics(): Promise<string>;
  /** The server fills this in when it listens, if it was not given. */
  publicUrl: string | null;
  mounts: Mounts;
  closing: boolean;
}

/** Makes the parts, and hands each the others that it needs. */
export function wire(
  options: Options,
  settings: Settings,
  store: Store,
  vault: Vault,
  contractCache: ContractCache,
  declared: readonly OwnType[] | null,
): Parts {
  const { clock = steadyClock(store.clock), resolver } = options;
  const log = withSafeErrors(options.logger ?? createLog("warn"));
  const [diagnostics, bodies] = [new Diagnostics(), new BodyBudget()];
  const basics = { store, vault, clock, newId: createIds(), diagnostics };
  const counters = new Counters(clock);
  const timekeeper = new Timekeeper({
    timekeeping: store.timekeeping,
    clock,
    trustsJumps: options.clock !== undefined,
    log,
    onRewound: () => {
      scheduler.clockSteppedBack();
      receiving.reconciler.sourcesChanged();
    },
  });
  store.beforeWrite(timekeeper.beforeWrite);
  const { trustedTime } = timekeeper;
  const dashboardUrl = (): string | null => settings.dashboardUrl ?? mounts.urlOf("dashboard", parts.publicUrl);
  const kinds = withReportKinds(settings.kinds, createReporter(store, dashboardUrl), settings.smtp);
  const { senders, ...destinations } = createDestinations({
    vault,
    store,
    clock,
    settings: { ...settings, kinds },
    resolve: resolver,
  });
  const engine = createEngine({
    ...basics,
    ...destinations,
    trustedTime,
    log,
    settings,
    downgradesFor: (endpoint, message) => contractCache.downgradesFor(endpoint, message),
  });
  const { scheduler, scripts, shaper } = engine;
  const runner = new HandlerRunner({
    store,
    log,
    holds: (node) => scheduler.holds(node),
    closing: () => parts.closing,
  });
  const context: Context = {
    ...basics,
    kind: "app",
    principal: SYSTEM,
    sendTracestate: settings.sendTracestate,
    scheduler,
    scripts,
    shaper,
    feeds: new FeedWatcher(store, clock),
    secretReads: new SecretReads(store),
  };
  const acceptor = new Acceptor(store, scheduler, contractCache, context.feeds.notify, diagnostics);
  const taskLoop = createTaskRunner(context, log);
  const pruner = createPruner({ ...context, log, trustedTime, settings });
  const deps = { acceptor, contractCache, runner, taskLoop, pruner, log, settings };
  const intermittent = (): boolean => worker.intermittent;
  const sending = createSending(context, { ...deps, senders, intermittent });
  const mounts = new Mounts();
  const ingestBase = (): string | null => mounts.urlOf("ingest", parts.publicUrl);
  const receiving = createReceiving(
    { ...context, kind: "src" },
    { ...deps, bodies, sender: senders.operator, publicUrl: () => parts.publicUrl, ingestBase },
  );
  const { operationsFor, jobs } = createOperations(
    { ...context, kind: "ops" },
    {
      ...deps,
      signatureScheme: settings.signatureScheme,
      kinds,
      smtp: settings.smtp,
      network: senders.operator.network,
    },
  );

  const recorder = new Recorder(store, counters, diagnostics, log);
  const interruptibles = { requests: [senders.customer, senders.operator, ...engine.interruptibles], handlers: runner };
  const worker: Worker = new Worker(scheduler, interruptibles, [
    timekeeper,
    sending.relay,
    sending.inputRunner,
    taskLoop,
    pruner,
    createTallier(context, log),
    receiving.handlers,
    createHandlerWatch(context, {
      log,
      handlersReady: receiving.handlers.ready,
      intermittent,
    }),
    receiving.reconciler,
    recorder,
    ...jobs,
  ]);

  const checkFor = (origin: Origin): EventCheck => (declared ? createEventCheck(context, declared, origin) : NO_CHECK);

  const parts: Parts = {
    settings,
    log,
    context,
    engine,
    acceptor,
    contractCache,
    senders,
    recorder,
    worker,
    taskLoop,
    bodies,
    sending,
    eventChecks: { program: checkFor("program"), rest: checkFor("rest") },
    receiving,
    access: createAccess(context, () => mounts.urlOf("portal", parts.publicUrl)),
    operationsFor,
    health: createHealthCheck(store, worker.loops),
    metrics: createMetrics(context, counters, worker.loops, log),
    publicUrl: settings.publicUrl,
    mounts,
    closing: false,
  };
  return parts;
}
