import type { AccessCalls } from "./access/access.js";
import type { AuditLog } from "./access/audit/audit-log.js";
import type { BrandingCalls } from "./access/branding.js";
import type { Portal } from "./access/portal.js";
import type { Sessions } from "./access/sign-in/sessions.js";
import type { Tokens } from "./access/tokens.js";
import type { Principal } from "./domain/principal.js";
import type { Context } from "./engine/context.js";
import type { Message } from "./history/messages.js";
import type { OwnedResources } from "./history/resources.js";
import { createStatistics, type Statistics } from "./history/tasks/statistics.js";
import { createTasks, type Tasks } from "./history/tasks/tasks.js";
import type { Operations } from "./operations/alerts/operational-webhooks.js";
import { createOverview, type OverviewCalls } from "./operations/metrics/overview.js";
import type { Groups, Sources } from "./receiving/receiving.js";
import type { Applications } from "./sending/applications.js";
import { type Catalogue, createCatalogue } from "./sending/catalogue.js";
import type { EventCheck, Origin } from "./sending/declared/checking.js";
import type { MapTyping, Typing } from "./sending/declared/events.js";
import type { EventTypes } from "./sending/event-types.js";
import type { Inputs } from "./sending/inputs/inputs.js";
import type { Enlisted, TxOptions } from "./sending/outbox/enlist.js";
import type { Outbox } from "./sending/outbox/refused.js";
import { type PublicView, watchPublicCatalogue } from "./sending/public-catalogue.js";
import type { PublishOptions } from "./sending/publisher.js";
import type { AppEndpoints, AppMessages, SendingCalls } from "./sending/sending.js";
import type { SqliteTransaction, Transaction } from "./store/caller-transactions.js";
import { createEnvironment, type Environment } from "./svix-import/environment.js";
import type { Parts } from "./wiring.js";

/** The calls that read, change and publish. A `Hookwright` has them all, and `hooks.as` gives them in someone's name. */
export class Calls<Events = Record<string, unknown>, Types extends Typing = MapTyping<Events>> {
  readonly #parts: Parts;
  readonly #given: Principal;
  readonly #check: EventCheck;
  readonly #addressOf: (() => string | null) | undefined;
  // Each group is made at its first use, because the REST API makes one of these objects for every request.
  #sendingCalls: SendingCalls | undefined;
  #accessCalls: AccessCalls | undefined;
  #sources: Sources | undefined;
  #groups: Groups | undefined;
  #operations: Operations | undefined;
  #overview: OverviewCalls | undefined;
  #tasks: Tasks | undefined;

  /** @internal `addressOf` is asked only when it is needed, which it is not for a publish. */
  constructor(parts: Parts, principal: Principal, origin: Origin, addressOf?: () => string | null) {
    this.#parts = parts;
    this.#given = principal;
    this.#check = parts.eventChecks[origin];
    this.#addressOf = addressOf;
  }

  get #principal(): Principal {
    return this.#addressOf ? { ...this.#given, address: this.#addressOf() } : this.#given;
  }

  get #context(): Context {
    return { ...this.#parts.context, principal: this.#principal };
  }

  get #sending(): SendingCalls {
    this.#sendingCalls ??= this.#parts.sending.callsFor(this.#principal);
    return this.#sendingCalls;
  }

  get #access(): AccessCalls {
    this.#accessCalls ??= this.#parts.access.callsFor(this.#principal);
    return this.#accessCalls;
  }

  /** Your customers. Each owns endpoints and messages. */
  get apps(): Applications {
    return this.#sending.apps;
  }

  /** Where an application's messages go. */
  get endpoints(): AppEndpoints<Types["pattern"]> {
    return this.#sending.endpoints;
  }

  /** The catalogue of what you send, with its schemas and versions. */
  get eventTypes(): EventTypes {
    return this.#sending.eventTypes;
  }

  /** Publishes the event types, as an OpenAPI document or a public page. */
  get catalogue(): Catalogue {
    return createCatalogue(this.#context, this.#parts.settings.signatureScheme);
  }

  /** @internal */
  watchPublicCatalogue<Rendered>(render: (view: PublicView) => Promise<Rendered>): () => Promise<Rendered | null> {
    return watchPublicCatalogue(this.#parts.context.store, this.#parts.settings.signatureScheme, render);
  }

  /** Exports and imports the event types and the settings, as one document. */
  get environment(): Environment {
    const { contractCache, log } = this.#parts;
    return createEnvironment({ ...this.#context, contractCache, log }, this.#sending.eventTypes);
  }

  /** What has been published to an application. */
  get messages(): AppMessages {
    return this.#sending.messages;
  }

  /** Each message on its way to each endpoint, and the ways to send it again. */
  get deliveries(): OwnedResources["deliveries"] {
    return this.#sending.deliveries;
  }

  /** Each try of a delivery, with its response. */
  get attempts(): OwnedResources["attempts"] {
    return this.#sending.attempts;
  }

  /** Reads the messages of an endpoint that fetches them. */
  get pollers(): OwnedResources["pollers"] {
    return this.#sending.pollers;
  }

  /** Counts and latencies over time, for an application or an endpoint. */
  get series(): OwnedResources["series"] {
    return this.#sending.series;
  }

  /** The outbox rows that could not become messages. */
  get outbox(): Outbox {
    return this.#sending.outbox;
  }

  /** The queues and topics that events are published from. */
  get inputs(): Inputs {
    return this.#sending.inputs;
  }

  /** The providers that send to you, with their endpoints and messages. */
  get sources(): Sources {
    this.#sources ??= this.#parts.receiving.sourcesFor(this.#principal);
    return this.#sources;
  }

  /** Sources that share handlers and endpoints, with the history of all of them. */
  get groups(): Groups {
    this.#groups ??= this.#parts.receiving.groupsFor(this.#principal);
    return this.#groups;
  }

  /** Events about Hookwright's own work, such as alerts. */
  get operations(): Operations {
    this.#operations ??= this.#parts.operationsFor(this.#principal);
    return this.#operations;
  }

  /** The backlog, the totals and a search, over all applications and sources. */
  get overview(): OverviewCalls {
    this.#overview ??= createOverview(this.#context);
    return this.#overview;
  }

  /** Replays and erasures, which go on in the background. */
  get tasks(): Tasks {
    this.#tasks ??= createTasks(this.#context, this.#parts.taskLoop);
    return this.#tasks;
  }

  /** Exact counts of attempts, and the event types that applications subscribe to. */
  get statistics(): Statistics {
    return createStatistics(this.#context, this.#parts.taskLoop);
  }

  /** The tokens of the REST API. */
  get tokens(): Tokens {
    return this.#access.tokens;
  }

  /** The sessions of the people who have signed in to the dashboard. */
  get sessions(): Sessions {
    return this.#access.sessions;
  }

  /** Who changed what, and who read a secret. */
  get audit(): AuditLog {
    return this.#access.audit;
  }

  /** Links to the customer portal. */
  get portal(): Portal {
    return this.#access.portal;
  }

  /** The portal's name, logo and colour. */
  get branding(): BrandingCalls {
    return this.#access.branding;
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
  publish(app: string, event: Types["event"], options: TxOptions<Transaction>): Promise<Enlisted>;
  /**
   * Publishes an event to an application's endpoints. It resolves once the message and its deliveries are on disk.
   * `app` is an id or a uid.
   *
   * @example
   * await hooks.publish("acme", { type: "invoice.paid", data: { amount: 19_900 } }, { idempotencyKey: invoice.id });
   */
  publish(app: string, event: Types["event"], options?: PublishOptions): Promise<Message>;
  publish(app: string, event: Types["event"], options?: PublishOptions | TxOptions<Transaction>): Promise<Enlisted> {
    const { enlister, publisher } = this.#parts.sending;
    return this.#check.one(event, (checked) =>
      options && "tx" in options
        ? enlister.publish(app, checked, options)
        : publisher.publish(this, app, checked, options),
    );
  }

  /** Publishes events inside your PostgreSQL transaction. They exist if, and only if, that transaction commits. */
  publishBatch(app: string, events: readonly Types["event"][], options: TxOptions<Transaction>): Promise<Enlisted[]>;
  /** Publishes up to 1,000 events in one commit, so that either all of them are stored or none is. */
  publishBatch(app: string, events: readonly Types["event"][], options?: PublishOptions): Promise<Message[]>;
  publishBatch(
    app: string,
    events: readonly Types["event"][],
    options?: PublishOptions | TxOptions<Transaction>,
  ): Promise<Enlisted[]> {
    const { enlister, publisher } = this.#parts.sending;
    return this.#check.batch(events, (checked) =>
      options && "tx" in options
        ? enlister.publishBatch(app, checked, options)
        : publisher.publishBatch(this, app, checked, options),
    );
  }

  /**
   * Publishes an event inside an open `better-sqlite3` transaction on the same file.
   *
   * @example
   * sqlite.transaction(() => hooks.publishSync("acme", { type: "invoice.paid", data }, { tx: sqlite }))();
   */
  publishSync(app: string, event: Types["event"], options: TxOptions<SqliteTransaction>): Enlisted {
    return this.#parts.sending.enlister.publishSync(app, this.#check.sync(event), options);
  }
}
