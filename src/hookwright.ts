import { type BrandingCalls, createBranding } from "./access/branding.js";
import { createPortal, type Portal } from "./access/portal.js";
import { createTokens, type Tokens } from "./access/tokens.js";
import { createDestinations } from "./destinations/destinations.js";
import { HandlerRunner } from "./destinations/handler.js";
import { createIds } from "./domain/ids.js";
import { HOUR, parseDuration, SECOND } from "./domain/quantities.js";
import { checkRef, parsing } from "./domain/validation.js";
import type { Vault } from "./domain/vault.js";
import type { HandlerOptions } from "./endpoints/handlers/handlers.js";
import { Acceptor } from "./engine/accepting/acceptor.js";
import { ContractCache } from "./engine/accepting/contract-cache.js";
import type { Context } from "./engine/context.js";
import { createEngine, type Engine } from "./engine/engine.js";
import { FeedWatcher } from "./engine/feed-watcher.js";
import { Timekeeper } from "./engine/timekeeper.js";
import { Worker } from "./engine/worker.js";
import type { Message } from "./history/messages.js";
import type { OwnedResources } from "./history/resources.js";
import { createTaskRunner } from "./history/tasks/task-runner.js";
import { createTasks, type Tasks } from "./history/tasks/tasks.js";
import { createOperations, type Operations } from "./operations/alerts/operational-webhooks.js";
import { createHealthCheck, type Health } from "./operations/health.js";
import { Counters } from "./operations/metrics/counters.js";
import { createMetrics } from "./operations/metrics/metrics.js";
import { createOverview, type OverviewCalls } from "./operations/metrics/overview.js";
import { Recorder } from "./operations/metrics/recorder.js";
import { createPruner } from "./operations/retention.js";
import type { ReceivedEvent } from "./receiving/handlers/event.js";
import type { Ingest } from "./receiving/ingest/ingest.js";
import { createReceiver, type Receiver } from "./receiving/ingest/receiver.js";
import { createReceiving, type Receiving, type Sources } from "./receiving/receiving.js";
import type { ReconcileJob } from "./receiving/reconciling/job.js";
import type { ReconcileOptions } from "./receiving/reconciling/schedule.js";
import { BodyBudget } from "./runtime/bodies/budget.js";
import { steadyClock } from "./runtime/clock-jumps.js";
import { Diagnostics } from "./runtime/diagnostics.js";
import { createLog, withSafeErrors } from "./runtime/log.js";
import type { Applications } from "./sending/applications.js";
import type { Event } from "./sending/event.js";
import type { EventTypes } from "./sending/event-types.js";
import type { Enlisted, TxOptions } from "./sending/outbox/enlist.js";
import type { Outbox } from "./sending/outbox/refused.js";
import type { PublishOptions } from "./sending/publisher.js";
import { type AppEndpoints, type AppMessages, createSending, type Sending } from "./sending/sending.js";
import { type Options, parseSettings, type Settings } from "./settings.js";
import type { SqliteTransaction, Transaction } from "./store/caller-transactions.js";
import { openStore } from "./store/open.js";
import type { Store } from "./store/store.js";
import type { ImportTarget } from "./svix-import/target.js";

/**
 * Sends and receives webhooks, with one database. `Events` maps each event type to the type of its data.
 *
 * @example
 * import { Hookwright } from "hookwright";
 *
 * const hooks = await Hookwright.open({ database: "hooks.db" });
 * await hooks.apps.create({ uid: "acme", name: "Acme" });
 * await hooks.endpoints.create("acme", { url: "https://acme.example/webhooks" });
 * await hooks.start();
 * await hooks.publish("acme", { type: "invoice.paid", data: { amount: 19_900 } });
 */
export class Hookwright<Events = Record<string, unknown>> {
  /** Your customers. Each owns endpoints and messages. */
  readonly apps: Applications;
  /** Where an application's messages go. */
  readonly endpoints: AppEndpoints;
  /** The catalogue of what you send, with its schemas and versions. */
  readonly eventTypes: EventTypes;
  /** What has been published to an application. */
  readonly messages: AppMessages;
  /** Each message on its way to each endpoint, and the ways to send it again. */
  readonly deliveries: OwnedResources["deliveries"];
  /** Each try of a delivery, with its response. */
  readonly attempts: OwnedResources["attempts"];
  /** Reads the messages of an endpoint that fetches them. */
  readonly pollers: OwnedResources["pollers"];
  /** Counts and latencies over time, for an application or an endpoint. */
  readonly series: OwnedResources["series"];
  /** The outbox rows that could not become messages. */
  readonly outbox: Outbox;
  /** The providers that send to you, with their endpoints and messages. */
  readonly sources: Sources;
  /** Events about Hookwright's own work, such as alerts. */
  readonly operations: Operations;
  /** The backlog, the totals and a search, over all applications and sources. */
  readonly overview: OverviewCalls;
  /** Replays and erasures, which go on in the background. */
  readonly tasks: Tasks;
  /** The admin tokens of the REST API. */
  readonly tokens: Tokens;
  /** Links to the customer portal. */
  readonly portal: Portal;
  /** The portal's name, logo and colour. */
  readonly branding: BrandingCalls;
  /** Checks this process. The result is not `ok` if a write does not commit, or a background loop is failing. */
  readonly health: () => Promise<Health>;
  /** Gives the metrics, in Prometheus's text format. */
  readonly metrics: () => Promise<string>;
  /** The addresses that deliveries come from, as configured. */
  readonly egressIps: readonly string[];
  /** @internal */
  readonly maxPayloadBytes: number;
  /** @internal */
  readonly diagnostics: Diagnostics = new Diagnostics();
  /** @internal */
  readonly ingest: Ingest;
  /** @internal */
  readonly bodies: BodyBudget = new BodyBudget();
  /** @internal The Svix importer writes through this, because no public call can create under a given id. */
  readonly importTarget: ImportTarget;
  /** @internal The server fills it in when it listens, if it was not given. */
  publicUrl: string | null;

  readonly #context: Context;
  readonly #engine: Engine;
  readonly #worker: Worker;
  readonly #acceptor: Acceptor;
  readonly #recorder: Recorder;
  readonly #sending: Sending;
  readonly #receiving: Receiving;
  readonly #requestTimeoutMs: number;
  #closed: Promise<void> | undefined;

  /**
   * Opens the database, and creates or upgrades its tables. Nothing is delivered until `start` is called.
   *
   * @example
   * import { Hookwright } from "hookwright";
   *
   * const hooks = await Hookwright.open({ database: "postgres://localhost/shop", encryptionKey });
   */
  static async open<Events = Record<string, unknown>>(options: Options = {}): Promise<Hookwright<Events>> {
    const settings = parseSettings(options);
    const { store, vault } = await openStore(settings.location, settings.encryptionKey, settings.mayMigrate);
    const contractCache = new ContractCache(store);
    // The versions are read now, because a publish inside a caller's transaction cannot wait for them.
    await contractCache.fresh().catch(async (error: unknown) => {
      await store.close();
      throw error;
    });
    return new Hookwright(options, settings, store, vault, contractCache);
  }

  private constructor(options: Options, settings: Settings, store: Store, vault: Vault, contractCache: ContractCache) {
    const { clock = steadyClock(store.clock), resolver } = options;
    const log = withSafeErrors(options.logger ?? createLog("warn"));
    const basics = { store, vault, clock, newId: createIds(), diagnostics: this.diagnostics };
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
    const { trustedTime } = timekeeper;
    const { senders, ...destinations } = createDestinations({ vault, clock, settings, resolve: resolver });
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
      closing: () => this.#closed !== undefined,
    });
    const context: Context = {
      ...basics,
      kind: "app",
      sendTracestate: settings.sendTracestate,
      scheduler,
      scripts,
      shaper,
      feeds: new FeedWatcher(store, clock),
    };
    const acceptor = new Acceptor(store, scheduler, contractCache, context.feeds.notify, this.diagnostics);
    const taskLoop = createTaskRunner(context, log);
    const pruner = createPruner({ ...context, log, trustedTime, retentionMs: settings.retentionMs });
    const deps = { acceptor, contractCache, runner, taskLoop, pruner, log, settings };
    const sending = createSending(context, deps);
    const receiving = createReceiving(
      { ...context, kind: "src" },
      { ...deps, bodies: this.bodies, sender: senders.operator, publicUrl: () => this.publicUrl },
    );
    const { operations, jobs } = createOperations(
      { ...context, kind: "ops" },
      { ...deps, signatureScheme: settings.signatureScheme },
    );

    this.#context = context;
    this.#engine = engine;
    this.#acceptor = acceptor;
    this.#recorder = new Recorder(store, counters, this.diagnostics, log);
    this.#sending = sending;
    this.#receiving = receiving;
    const interruptibles = [senders.customer, senders.operator, runner, ...engine.interruptibles];
    this.#worker = new Worker(scheduler, interruptibles, [
      timekeeper,
      sending.relay,
      taskLoop,
      pruner,
      receiving.handlers,
      receiving.reconciler,
      this.#recorder,
      ...jobs,
    ]);
    this.#requestTimeoutMs = settings.requestTimeoutMs;
    this.apps = sending.apps;
    this.endpoints = sending.endpoints;
    this.eventTypes = sending.eventTypes;
    this.messages = sending.messages;
    this.deliveries = sending.deliveries;
    this.attempts = sending.attempts;
    this.pollers = sending.pollers;
    this.series = sending.series;
    this.outbox = sending.outbox;
    this.sources = receiving.sources;
    this.operations = operations;
    this.overview = createOverview(context);
    this.tasks = createTasks(context, taskLoop);
    this.tokens = createTokens(context);
    this.portal = createPortal(context, () => this.publicUrl);
    this.branding = createBranding(context);
    this.health = createHealthCheck(store, this.#worker.loops);
    this.metrics = createMetrics(context, counters, this.#worker.loops, log);
    this.egressIps = settings.egressIps;
    this.maxPayloadBytes = settings.maxPayloadBytes;
    this.ingest = receiving.ingest;
    this.importTarget = { ...context, policy: settings.policy, resolver };
    this.publicUrl = settings.publicUrl;
  }

  /** Delivers, handles and reconciles in this process, until `close`. Several processes may deliver from one database. */
  start(): Promise<void> {
    return this.#worker.start();
  }

  /**
   * Delivers until nothing is due, or the time is up, and `done` says which. Call it in place of `start` on a host that
   * runs only while it is called, such as a serverless function.
   *
   * @example
   * const { done } = await hooks.runDue({ for: "25s" });
   */
  async runDue(options: { for: string }): Promise<{ done: boolean }> {
    const forMs = parsing(["for"], () => parseDuration(options?.for, SECOND, HOUR));
    const result = await this.#worker.runDue(forMs, Math.min(this.#requestTimeoutMs, forMs / 2));
    await this.#recorder.flush();
    return result;
  }

  /** @internal */
  drain(forMs: number): Promise<boolean> {
    return this.#worker.drain(forMs).finally(() => this.#recorder.flush());
  }

  /**
   * Makes a route for your own server, which verifies a source's webhooks, stores them, and only then acknowledges
   * them.
   *
   * @example
   * app.post("/webhooks/stripe", hooks.receiver("stripe").node);
   */
  receiver(source: string): Receiver {
    return createReceiver(this.ingest, checkRef("source", source));
  }

  /**
   * Runs `handler` for the source's events whose type matches `pattern`, such as `invoice.paid`, `invoice.*` or `*`.
   * Throw to retry, or throw a `PermanentError` to fail for good.
   *
   * @example
   * hooks.handle<Stripe.InvoicePaidEvent>("stripe", "invoice.paid", async (event) => {
   *   await sendReceipt(event.payload.data.object);
   * });
   */
  handle<Payload = unknown>(
    source: string,
    pattern: string,
    handler: (event: ReceivedEvent<Payload>) => unknown,
    options?: HandlerOptions,
  ): void {
    this.#receiving.handlers.add(source, pattern, handler, options);
  }

  /**
   * Runs `job` on a schedule, in one process at a time, to find the events whose webhooks never came. Of the events
   * that it yields, only those that were missed are handled.
   *
   * @example
   * import { stripeEvents } from "hookwright";
   *
   * hooks.reconcile("stripe", { every: "1h" }, stripeEvents({ apiKey }));
   */
  reconcile(source: string, options: ReconcileOptions, job: ReconcileJob): void {
    this.#receiving.reconciler.add(source, options, job);
  }

  /**
   * Publishes an event inside your PostgreSQL transaction. The event exists if, and only if, that transaction commits.
   *
   * @example
   * const client = await pool.connect();
   * await client.query("BEGIN");
   * await hooks.publish("acme", { type: "invoice.paid", data }, { tx: client });
   * await client.query("COMMIT");
   * client.release();
   */
  publish(app: string, event: Event<Events>, options: TxOptions<Transaction>): Promise<Enlisted>;
  /**
   * Publishes an event to an application's endpoints. It resolves once the message and its deliveries are on disk.
   * `app` is an id or a uid.
   *
   * @example
   * await hooks.publish("acme", { type: "invoice.paid", data: { amount: 19_900 } }, { idempotencyKey: invoice.id });
   */
  publish(app: string, event: Event<Events>, options?: PublishOptions): Promise<Message>;
  publish(app: string, event: Event<Events>, options?: PublishOptions | TxOptions<Transaction>): Promise<Enlisted> {
    return options && "tx" in options
      ? this.#sending.enlister.publish(app, event, options)
      : this.#sending.publisher.publish(app, event, options);
  }

  /** Publishes events inside your PostgreSQL transaction. They exist if, and only if, that transaction commits. */
  publishBatch(app: string, events: readonly Event<Events>[], options: TxOptions<Transaction>): Promise<Enlisted[]>;
  /** Publishes up to 1,000 events in one commit, so that either all of them are stored or none is. */
  publishBatch(app: string, events: readonly Event<Events>[], options?: PublishOptions): Promise<Message[]>;
  publishBatch(
    app: string,
    events: readonly Event<Events>[],
    options?: PublishOptions | TxOptions<Transaction>,
  ): Promise<Enlisted[]> {
    return options && "tx" in options
      ? this.#sending.enlister.publishBatch(app, events, options)
      : this.#sending.publisher.publishBatch(app, events, options);
  }

  /**
   * Publishes an event inside an open `better-sqlite3` transaction on the same file.
   *
   * @example
   * sqlite.transaction(() => hooks.publishSync("acme", { type: "invoice.paid", data }, { tx: sqlite }))();
   */
  publishSync(app: string, event: Event<Events>, options: TxOptions<SqliteTransaction>): Enlisted {
    return this.#sending.enlister.publishSync(app, event, options);
  }

  /**
   * Stops, and closes the database. It finishes the publishes that have begun, gives requests in flight `grace` (5s by
   * default) to end, and puts all other work back in the database.
   *
   * @example
   * process.once("SIGTERM", () => hooks.close({ grace: "10s" }));
   */
  async close({ grace = "5s" }: { grace?: string | undefined } = {}): Promise<void> {
    const graceMs = parsing(["grace"], () => parseDuration(grace, 0, HOUR));
    this.#closed ??= this.#shutDown(graceMs);
    await this.#closed;
  }

  async #shutDown(graceMs: number): Promise<void> {
    this.#context.feeds.close();
    await this.#worker.close(graceMs, this.#acceptor.close());
    await this.#engine.scripts.close();
    await this.#recorder.close();
    await this.#context.store.close();
  }
}
