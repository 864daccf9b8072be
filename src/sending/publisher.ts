import { HookwrightError, hasCode, invalid, invalidInput } from "../domain/errors.js";
import { type CallOptions, idempotencyFor } from "../domain/idempotency.js";
import { parseTrace, type Trace, type TraceOptions } from "../domain/trace.js";
import { checkRef } from "../domain/validation.js";
import { SchemaViolation } from "../engine/accepting/contracts.js";
import { type Message, presentMessage } from "../history/messages.js";
import type { NewMessage } from "../store/accepting.js";
import type { Applications } from "./applications.js";
import type { SendingContext } from "./context.js";
import { checkEvent, type Prepared, toMessage } from "./event.js";
import { withApplication } from "./inline-application.js";
import { startPublish } from "./publish-span.js";

export const MAX_BATCH = 1000;

/** The options of `publish` and `publishBatch` when they are not given a transaction of yours. */
export interface PublishOptions extends CallOptions, TraceOptions {
  /** Whether the returned message includes the `body` that will be sent. Default: false. */
  withContent?: boolean | undefined;
}

/** This gives the calls with which to create an application that an event describes, as whoever is publishing. */
type Creator = { readonly apps: Pick<Applications, "getOrCreate"> };

/** There is one publisher for all principals, because V8 optimises a closure best when there is only one of it. */
export interface Publisher {
  publish(by: Creator, app: string, event: unknown, options?: PublishOptions): Promise<Message>;
  publishBatch(by: Creator, app: string, events: readonly unknown[], options?: PublishOptions): Promise<Message[]>;
}

/**
 * Lists everything that the caller chose about a message, to tell a repeated call from a different one with the same
 * idempotency key. The trace is left out, because a retry has a trace of its own.
 */
function fingerprint(message: NewMessage): (string | Uint8Array)[] {
  const { type, format, contentType, extra, eventId, channels, tags, occurredAt, deliverAt, body } = message;
  const lifeMs = message.payloadExpiresAt && message.payloadExpiresAt - message.createdAt;
  return [
    JSON.stringify([
      type,
      format,
      contentType,
      extra,
      eventId,
      channels,
      tags,
      occurredAt,
      deliverAt,
      lifeMs,
      message.orderKey,
      message.apiVersion,
      message.params ?? null,
      body.length,
    ]),
    body,
  ];
}

/** Restates an event's error so that it names the event's index in its batch. */
export function withinBatch(index: number, error: unknown): unknown {
  if (hasCode(error, "invalid_input")) {
    return invalidInput(error.issues.map((issue) => ({ ...issue, loc: ["messages", String(index), ...issue.loc] })));
  }
  return error instanceof HookwrightError
    ? new HookwrightError(error.code, `messages.${index}: ${error.message}`)
    : error;
}

/**
 * Checks the size of a batch, and converts each of its events. An error names the index of the event that caused it.
 */
export function eachOfBatch<T>(events: readonly unknown[], convert: (event: unknown) => T): T[] {
  if (!Array.isArray(events) || events.length === 0 || events.length > MAX_BATCH) {
    throw invalid(["messages"], `must be a list of 1 to ${MAX_BATCH} messages`);
  }
  return events.map((event, index) => {
    try {
      return convert(event);
    } catch (error) {
      throw withinBatch(index, error);
    }
  });
}

export function createPublisher(context: SendingContext): Publisher {
  const { acceptor, clock, newId, diagnostics, maxPayloadBytes } = context;

  function prepare(input: unknown, now: number, trace: Trace | null): Prepared {
    const event = checkEvent(input);
    return {
      message: toMessage(event, newId("msg", now), now, maxPayloadBytes, trace),
      application: event.application,
    };
  }

  async function store(
    by: Creator,
    call: keyof Publisher,
    app: string,
    prepared: Prepared[],
    now: number,
    options: PublishOptions,
  ): Promise<Message[]> {
    checkRef("app", app);
    const { withContent, traceparent: _parent, tracestate: _state, ...callOptions } = options;
    const messages = prepared.map(({ message }) => message);
    const idempotency = idempotencyFor(callOptions, `${call} ${app}`, now, () => messages.flatMap(fingerprint));
    await withApplication(by, app, prepared, () => acceptor.accept(app, messages, idempotency));
    // The body is copied, because the scheduler may still be holding these bytes.
    return messages.map((message) => presentMessage(message, withContent ? Buffer.from(message.body) : null));
  }

  return {
    async publish(by, app, event, options = {}) {
      const now = clock.now();
      const span = startPublish(app, event, options);
      try {
        const prepared = prepare(event, now, span?.trace ?? parseTrace(options));
        const message = (await store(by, "publish", app, [prepared], now, options))[0] as Message;
        span?.end(message.id);
        return message;
      } catch (error) {
        span?.fail(error);
        diagnostics.announceError("app", error);
        throw error;
      }
    },

    async publishBatch(by, app, events, options = {}) {
      const now = clock.now();
      const span = startPublish(app, events, options);
      const trace = span?.trace ?? parseTrace(options);
      const eventIds = new Set<string>();
      const distinct = (event: unknown): Prepared => {
        const each = prepare(event, now, trace);
        const { eventId } = each.message;
        if (eventId === null) return each;
        if (eventIds.has(eventId))
          throw new HookwrightError("conflict", `The eventId "${eventId}" is in the batch twice.`);
        eventIds.add(eventId);
        return each;
      };
      try {
        const messages = await store(by, "publishBatch", app, eachOfBatch(events, distinct), now, options);
        span?.end();
        return messages;
      } catch (error) {
        span?.fail(error);
        const refusal = error instanceof SchemaViolation ? withinBatch(error.index, error) : error;
        diagnostics.announceError("app", refusal);
        throw refusal;
      }
    },
  };
}
