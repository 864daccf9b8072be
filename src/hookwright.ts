import { createHttpCourier } from "./delivery/courier.js";
import { createSender, type Sender } from "./delivery/http/sender.js";
import type { Loop } from "./delivery/loop.js";
import { Scheduler } from "./delivery/scheduling/scheduler.js";
import { systemClock } from "./domain/clock.js";
import { closedError } from "./domain/errors.js";
import { createIds } from "./domain/ids.js";
import { HOUR, parseDuration } from "./domain/quantities.js";
import { parsing } from "./domain/validation.js";
import type { Vault } from "./domain/vault.js";
import { Acceptor } from "./messages/acceptor.js";
import { createEndpoints, type Endpoints } from "./messages/endpoints/endpoints.js";
import { type Attempts, createAttempts } from "./messages/history/attempts.js";
import { createDeliveries, type Deliveries } from "./messages/history/deliveries.js";
import { createMessages, type Message, type Messages } from "./messages/history/messages.js";
import { createReplays, type Replays } from "./messages/replays.js";
import { createTaskLoop, createTasks, type Tasks } from "./messages/tasks.js";
import { createHealthCheck, type Health } from "./operations/health.js";
import { createLog } from "./operations/log.js";
import { createPruner } from "./operations/pruner.js";
import { createTokens, type Tokens } from "./operations/tokens.js";
import { type Applications, createApplications } from "./sending/applications.js";
import type { Event } from "./sending/event.js";
import { createEventTypes, type EventTypes } from "./sending/event-types.js";
import { createPublisher, type Publisher, type PublishOptions } from "./sending/publisher.js";
import { type Options, parseSettings, type Settings } from "./settings.js";
import { openStore } from "./store/open.js";
import type { Store } from "./store/store.js";

/** Sends webhooks from one database. `Events` maps each event type to the type of its data. */
export class Hookwright<Events = Record<string, unknown>> {
  readonly apps: Applications;
  readonly endpoints: Endpoints;
  readonly eventTypes: EventTypes;
  readonly messages: Messages;
  readonly deliveries: Deliveries & Replays;
  readonly attempts: Attempts;
  readonly tasks: Tasks;
  readonly tokens: Tokens;
  /** Fails if a write does not commit, or a background loop is failing. */
  readonly health: () => Promise<Health>;
  /** The addresses that deliveries come from, as configured. */
  readonly egressIps: readonly string[];
  /** @internal */
  readonly maxPayloadBytes: number;

  readonly #store: Store;
  readonly #sender: Sender;
  readonly #scheduler: Scheduler;
  readonly #acceptor: Acceptor;
  readonly #publisher: Publisher;
  readonly #chores: Loop[];
  #started: Promise<void> | undefined;
  #closed: Promise<void> | undefined;

  /** Opens the database, creating or upgrading its tables. Nothing is delivered until `start`. */
  static async open<Events = Record<string, unknown>>(options: Options = {}): Promise<Hookwright<Events>> {
    const settings = parseSettings(options);
    const { store, vault } = await openStore(settings.databasePath, settings.encryptionKey);
    return new Hookwright(options, settings, store, vault);
  }

  private constructor(options: Options, settings: Settings, store: Store, vault: Vault) {
    const { clock = systemClock, logger: log = createLog("warn"), resolver } = options;
    const { policy, proxy, retentionMs, maxPayloadBytes } = settings;
    const newId = createIds();
    const sender = createSender({ policy, proxy, resolve: resolver });
    const courier = createHttpCourier({ sender, vault, clock, newId, log });
    const scheduler = new Scheduler({ store, courier, clock, log, settings });
    const context = { store, scheduler, vault, clock, newId };
    const taskLoop = createTaskLoop(context, log);
    const pruner = createPruner({ pruning: store.pruning, clock, log, retentionMs });

    this.#store = store;
    this.#sender = sender;
    this.#scheduler = scheduler;
    this.#acceptor = new Acceptor(store, scheduler);
    this.#chores = [taskLoop, pruner.loop];
    this.apps = createApplications(context, pruner);
    this.#publisher = createPublisher({ acceptor: this.#acceptor, apps: this.apps, clock, newId, maxPayloadBytes });
    this.endpoints = createEndpoints(context, settings);
    this.eventTypes = createEventTypes(context);
    this.messages = createMessages(context);
    this.deliveries = { ...createDeliveries(context), ...createReplays(context, taskLoop) };
    this.attempts = createAttempts(context);
    this.tasks = createTasks(context);
    this.tokens = createTokens(context);
    this.health = createHealthCheck(store, [...scheduler.loops, ...this.#chores]);
    this.egressIps = settings.egressIps;
    this.maxPayloadBytes = maxPayloadBytes;
  }

  /** Delivers in this process, until `close`. Several processes may deliver from one database. */
  async start(): Promise<void> {
    if (this.#closed) throw closedError();
    this.#started ??= this.#scheduler.start().then(
      () => {
        for (const chore of this.#chores) chore.start();
      },
      (error: unknown) => {
        this.#started = undefined;
        throw error;
      },
    );
    await this.#started;
  }

  /** Resolves once the message and its deliveries are on disk. `app` is an id or a uid. */
  publish(app: string, event: Event<Events>, options?: PublishOptions): Promise<Message> {
    return this.#publisher.publish(app, event, options);
  }

  /** Publishes up to 1,000 events, all or none. */
  publishBatch(app: string, events: readonly Event<Events>[], options?: PublishOptions): Promise<Message[]> {
    return this.#publisher.publishBatch(app, events, options);
  }

  /**
   * Finishes the publishes that have begun, gives requests in flight `grace` (5s by default) to end, and puts all
   * other work back in the database.
   */
  async close({ grace = "5s" }: { grace?: string | undefined } = {}): Promise<void> {
    const graceMs = parsing(["grace"], () => parseDuration(grace, 0, HOUR));
    this.#closed ??= this.#shutDown(graceMs);
    await this.#closed;
  }

  async #shutDown(graceMs: number): Promise<void> {
    await Promise.allSettled([this.#acceptor.close(), this.#started]);
    const deadline = setTimeout(() => this.#sender.close(), graceMs);
    await Promise.all([this.#scheduler.stop(), ...this.#chores.map((chore) => chore.stop())]);
    clearTimeout(deadline);
    this.#sender.close();
    await this.#store.close();
  }
}
