import type { AttemptControls, HandlerRunner } from "../../destinations/handler.js";
import { HookwrightError, hasCode, invalid } from "../../domain/errors.js";
import { SECOND } from "../../domain/quantities.js";
import { type EndpointRecord, OPERATIONS_ID, type OwnerRecord } from "../../domain/records.js";
import { matchesType } from "../../domain/routing/routing.js";
import { closed, GroupUid, Name, TypePattern } from "../../domain/schemas.js";
import { checker } from "../../domain/validation.js";
import type { Context } from "../../engine/context.js";
import type { Handler } from "../../engine/scheduling/handler-lane.js";
import type { Logger } from "../../runtime/logger.js";
import { Loop } from "../../runtime/loop.js";
import type { LeasedRun } from "../../store/queue.js";
import type { EndpointRules } from "../draft.js";
import { findOrCreateGroup, findOwner } from "../lookup.js";
import { type FlowOptions, type HandlerOptions, parseOptions } from "./options.js";
import { type Subscriber, subscribe } from "./subscription.js";

// Sources are read again this often, since another process may have made, replaced or edited one.
const RECHECK_MS = 5 * SECOND;

const checkSource = checker(closed({ source: Name }));
const checkGroup = checker(closed({ group: GroupUid }));
const checkPattern = checker(closed({ pattern: TypePattern }));

/** This goes before a group's uid where it shares a map with sources, whose names have no spaces. */
const GROUP = "group ";

interface HandlersDeps {
  runner: Pick<HandlerRunner, "destinationFor">;
  rules: EndpointRules;
  log: Logger;
  /** This loop runs the tasks that deliver earlier events to a new pattern. */
  taskLoop: Pick<Loop, "wake">;
  /** Makes the event that a handler is given. */
  eventOf(run: LeasedRun, controls: AttemptControls): unknown;
}

type NamedHandler = Handler & { name: string | null };

function twice(source: string, { name, pattern }: Pick<NamedHandler, "name" | "pattern">): HookwrightError {
  const owner = source.startsWith(GROUP) ? `The group "${source.slice(GROUP.length)}"` : `The source "${source}"`;
  return new HookwrightError(
    "conflict",
    `${source === OPERATIONS_ID ? "hooks.operations" : owner} already has a handler${name === null ? "" : ` named "${name}"`} for "${pattern}" in this process.`,
  );
}

/**
 * This process's handlers for sources and groups, or for the operator. Its loop keeps their patterns stored on the handlers' endpoint, and
 * tells the scheduler of them.
 */
export class Handlers {
  readonly loop: Loop;
  readonly #context: Context;
  readonly #deps: HandlersDeps;
  readonly #bySource = new Map<string, NamedHandler[]>();
  /** The deleted sources that have been warned of. */
  readonly #deleted = new Set<string>();
  #attached = new Map<string, { endpoint: EndpointRecord; handlers: readonly Handler[]; state: string }>();

  constructor(context: Context, deps: HandlersDeps) {
    this.#context = context;
    this.#deps = deps;
    this.loop = new Loop("registration of handlers", () => this.#step(), deps.log);
  }

  add(
    target: string | { group: string },
    pattern: string,
    handle: (event: never) => unknown,
    options: HandlerOptions & FlowOptions = {},
  ): void {
    const source =
      typeof target === "object" && target ? GROUP + checkGroup(target).group : checkSource({ source: target }).source;
    checkPattern({ pattern });
    if (typeof handle !== "function") throw invalid(["handler"], "must be a function");
    const parsed = parseOptions(this.#context.kind, options);
    const { name } = parsed;
    const others = this.#bySource.get(source) ?? [];
    if (others.some((other) => other.name === name && other.pattern === pattern))
      throw twice(source, { name, pattern });
    const handler: NamedHandler = {
      ...parsed,
      pattern,
      destination: this.#deps.runner.destinationFor(pattern, (run, controls) =>
        handle(this.#deps.eventOf(run, controls) as never),
      ),
    };
    this.#bySource.set(source, [...others, handler]);
    this.loop.wake();
  }

  /** `start` waits for this, so that an event which arrives afterwards finds the patterns stored. */
  readonly ready = (): Promise<void> => this.loop.pass();

  #warnOfCloser({ id, kind }: OwnerRecord, endpoint: EndpointRecord, mine: readonly string[]): void {
    const isCloser = (stored: string): boolean =>
      !mine.includes(stored) && mine.some((pattern) => pattern.endsWith("*") && matchesType(pattern, stored));
    const patterns = endpoint.settings.eventTypes?.filter(isCloser) ?? [];
    if (patterns.length === 0) return;
    this.#deps.log.warn(
      { ...(kind === "src" && { sourceId: id }), ...(kind === "grp" && { groupId: id }), patterns },
      "events of these closer patterns wait for another process. If none has them, retire them",
    );
  }

  /** Sorts the handlers by their owner and name, since a source can be named both by its id and by its uid. */
  async #findSubscribers(faults: unknown[]): Promise<Map<string, Subscriber & { handlers: Handler[] }>> {
    const subscribers = new Map<string, Subscriber & { handlers: Handler[] }>();
    for (const [source, handlers] of this.#bySource) {
      const owner = await this.#findOwner(source, faults);
      if (!owner) continue;
      for (const handler of handlers) {
        const { name, pattern } = handler;
        const key = `${owner.key} ${name ?? ""}`;
        const others = subscribers.get(key)?.handlers ?? [];
        if (others.some((other) => other.pattern === pattern)) faults.push(twice(source, handler));
        else subscribers.set(key, { owner, name, handlers: [...others, handler] });
      }
    }
    return subscribers;
  }

  async #findOwner(source: string, faults: unknown[]): Promise<OwnerRecord | undefined> {
    if (source.startsWith(GROUP)) return findOrCreateGroup(this.#context, source.slice(GROUP.length));
    try {
      const owner = await findOwner(this.#context, source);
      this.#deleted.delete(source);
      return owner;
    } catch (error) {
      if (!hasCode(error, "not_found")) throw error;
      if (this.#deleted.has(source)) return undefined;
      if (await this.#context.store.deletedSources.has(source)) {
        this.#deleted.add(source);
        this.#deps.log.warn({ source }, "a handler's source has been deleted");
      } else faults.push(error);
      return undefined;
    }
  }

  async #attach(key: string, subscriber: Subscriber, handlers: readonly Handler[]): Promise<void> {
    const { scheduler } = this.#context;
    const { owner } = subscriber;
    const patterns = handlers.map(({ pattern }) => pattern);
    const state = JSON.stringify([owner.version, patterns]);
    const before = this.#attached.get(key);
    if (before?.state === state) return;
    const endpoint = await subscribe(this.#context, this.#deps.rules, subscriber, handlers, before?.handlers ?? []);
    if (before?.endpoint.revision !== endpoint.revision) this.#warnOfCloser(owner, endpoint, patterns);
    // A name's endpoint may have been deleted and made again.
    if (before && before.endpoint.key !== endpoint.key) scheduler.attach(before.endpoint, []);
    scheduler.attach(endpoint, handlers);
    this.#attached.set(key, { endpoint, handlers, state });
    this.#deps.taskLoop.wake();
  }

  async #step(): Promise<number> {
    const faults: unknown[] = [];
    const subscribers = await this.#findSubscribers(faults);
    for (const [key, { endpoint }] of this.#attached) {
      if (subscribers.has(key)) continue;
      this.#context.scheduler.attach(endpoint, []);
      this.#attached.delete(key);
    }
    for (const [key, subscriber] of subscribers) {
      await this.#attach(key, subscriber, subscriber.handlers).catch((error: unknown) => {
        if (hasCode(error, "invalid_input")) faults.push(error);
        // A source that was deleted a moment ago is dealt with by the next step.
        else if (!hasCode(error, "not_found")) throw error;
      });
    }
    // A fault is thrown last, so that one misspelt source stops no other's handlers. The health check reports it.
    if (faults.length > 0) throw faults[0];
    return this.#bySource.size === 0 ? Infinity : RECHECK_MS;
  }
}
