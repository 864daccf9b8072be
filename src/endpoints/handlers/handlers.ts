import { type Static, Type } from "typebox";
import type { AttemptControls, HandlerRunner } from "../../destinations/handler.js";
import { MAX_RETRY_STEPS, parseRetrySchedule } from "../../domain/attempts/retrying.js";
import { Duration } from "../../domain/endpoint-fields/fields.js";
import { HookwrightError, hasCode, invalid } from "../../domain/errors.js";
import { HOUR, parseDuration, SECOND } from "../../domain/quantities.js";
import { type EndpointRecord, OPERATIONS_ID, type OwnerRecord } from "../../domain/records.js";
import { matchesType } from "../../domain/routing/routing.js";
import { closed, Name, TypePattern } from "../../domain/schemas.js";
import { checker, parsing } from "../../domain/validation.js";
import type { Context } from "../../engine/context.js";
import type { Handler } from "../../engine/scheduling/handler-lane.js";
import type { Logger } from "../../runtime/logger.js";
import { Loop } from "../../runtime/loop.js";
import type { LeasedRun } from "../../store/queue.js";
import type { EndpointRules } from "../draft.js";
import { findOwner } from "../lookup.js";
import { subscribe } from "./subscription.js";

const DEFAULT_CONCURRENCY = 10;
// Sources are read again this often, since another process may have made, replaced or edited one.
const RECHECK_MS = 5 * SECOND;

const HandlerOptions = closed({
  concurrency: Type.Optional(Type.Integer({ minimum: 1, maximum: 128 })),
  timeout: Type.Optional(Duration),
  retrySchedule: Type.Optional(Type.Array(Duration, { maxItems: MAX_RETRY_STEPS })),
});
/**
 * A handler's options. `concurrency` counts for each process, and is 10 by default. `timeout` is a minute and
 * `retrySchedule` is the server's, unless the handlers' endpoint sets them.
 */
export type HandlerOptions = Static<typeof HandlerOptions>;

const checkOptions = checker(HandlerOptions);
const checkTarget = checker(closed({ source: Name, pattern: TypePattern }));

interface HandlersDeps {
  runner: Pick<HandlerRunner, "destinationFor">;
  rules: EndpointRules;
  log: Logger;
  /** This loop runs the tasks that deliver earlier events to a new pattern. */
  taskLoop: Pick<Loop, "wake">;
  /** Makes the event that a handler is given. */
  eventOf(run: LeasedRun, controls: AttemptControls): unknown;
}

function twice(source: string, pattern: string): HookwrightError {
  return new HookwrightError(
    "conflict",
    `${source === OPERATIONS_ID ? "hooks.operations" : `The source "${source}"`} already has a handler for "${pattern}" in this process.`,
  );
}

/**
 * This process's handlers for one kind of owner. Its loop keeps their patterns stored on the handlers' endpoint, and
 * tells the scheduler of them.
 */
export class Handlers {
  readonly loop: Loop;
  readonly #context: Context;
  readonly #deps: HandlersDeps;
  readonly #bySource = new Map<string, Handler[]>();
  #attached = new Map<number, { endpoint: EndpointRecord; state: string }>();

  constructor(context: Context, deps: HandlersDeps) {
    this.#context = context;
    this.#deps = deps;
    this.loop = new Loop("registration of handlers", () => this.#step(), deps.log);
  }

  add(source: string, pattern: string, handle: (event: never) => unknown, options: HandlerOptions = {}): void {
    checkTarget({ source, pattern });
    if (typeof handle !== "function") throw invalid(["handler"], "must be a function");
    const { concurrency = DEFAULT_CONCURRENCY, timeout, retrySchedule } = checkOptions(options);
    const others = this.#bySource.get(source) ?? [];
    if (others.some((other) => other.pattern === pattern)) throw twice(source, pattern);
    const handler: Handler = {
      pattern,
      concurrency,
      timeoutMs: timeout === undefined ? null : parsing(["timeout"], () => parseDuration(timeout, 10, HOUR)),
      retryScheduleMs: retrySchedule ? parsing(["retrySchedule"], () => parseRetrySchedule(retrySchedule)) : null,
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
      { ...(kind === "src" && { sourceId: id }), patterns },
      "events of these closer patterns wait for another process. If none has them, take them out of the eventTypes of the endpoint handlers",
    );
  }

  async #step(): Promise<number> {
    const { scheduler } = this.#context;
    // Handlers are grouped by owner, since a source can be named both by its id and by its uid.
    const groups = new Map<number, { owner: OwnerRecord; handlers: Handler[] }>();
    let fault: unknown;
    for (const [source, handlers] of this.#bySource) {
      try {
        const owner = await findOwner(this.#context, source);
        const others = groups.get(owner.key)?.handlers ?? [];
        const repeated = handlers.find(({ pattern }) => others.some((other) => other.pattern === pattern));
        if (repeated) fault = twice(source, repeated.pattern);
        else groups.set(owner.key, { owner, handlers: [...others, ...handlers] });
      } catch (error) {
        if (!hasCode(error, "not_found")) throw error;
        fault = error;
      }
    }

    for (const [key, { endpoint }] of this.#attached) {
      if (groups.has(key)) continue;
      scheduler.attach(endpoint, []);
      this.#attached.delete(key);
    }
    for (const [key, { owner, handlers }] of groups) {
      const patterns = handlers.map(({ pattern }) => pattern);
      const state = JSON.stringify([owner.version, patterns]);
      if (this.#attached.get(key)?.state === state) continue;
      const endpoint = await subscribe(this.#context, this.#deps.rules, owner, patterns);
      if (this.#attached.get(key)?.endpoint.revision !== endpoint.revision)
        this.#warnOfCloser(owner, endpoint, patterns);
      scheduler.attach(endpoint, handlers);
      this.#attached.set(key, { endpoint, state });
      this.#deps.taskLoop.wake();
    }
    // The fault is thrown last, so that one misspelt source stops no other's handlers. The health check reports it.
    if (fault) throw fault;
    return this.#bySource.size === 0 ? Infinity : RECHECK_MS;
  }
}
