import { context, type Span, SpanKind, trace } from "@opentelemetry/api";
import { HookwrightError } from "../domain/errors.js";
import { parseTrace, type Trace, type TraceOptions, withSpan } from "../domain/trace.js";
import { endSpan, isTracing, remoteSpan, SpanNames, spanIn, startSpan, traceOf } from "../runtime/tracing.js";

const NAME = /^[\w.:/-]{1,256}$/;
const names = new SpanNames();

/** A span starts before its call has been checked, so it keeps only what looks like a name. */
const nameOrNothing = (value: unknown): string | undefined =>
  typeof value === "string" && NAME.test(value) ? value : undefined;

const typeOf = (event: unknown): string | undefined => nameOrNothing((event as { type?: unknown } | null)?.type);

/** The span of one publish, or of one batch. */
export class PublishSpan {
  /** The trace to store with each message. */
  readonly trace: Trace | null;
  readonly #span: Span;

  constructor(span: Span, given: Trace | null) {
    this.#span = span;
    this.trace = withSpan(given, traceOf(span));
  }

  /** A batch has no one id. */
  end(messageId?: string): void {
    endSpan(this.#span, { "messaging.message.id": messageId });
  }

  fail(error: unknown): void {
    endSpan(this.#span, {}, error instanceof HookwrightError ? error.code : "_OTHER");
  }
}

/** Starts the span for an event or a list of them. It gives nothing if no SDK is registered. */
export function startPublish(app: unknown, events: unknown, options?: TraceOptions): PublishSpan | undefined {
  if (!isTracing()) return undefined;
  const batch = Array.isArray(events) ? events : undefined;
  const first = typeOf(batch ? batch[0] : events);
  const type = batch?.some((event) => typeOf(event) !== first) ? undefined : first;
  const given = parseTrace(options ?? {});
  const named = given && remoteSpan(given[0], given[1]);
  const active = spanIn(context.active());
  // Within the trace that the caller names, the active span is the nearer parent, as a server's span is for a REST call.
  const parent = named && named.traceId !== active?.traceId ? named : undefined;
  const span = startSpan(
    names.of("publish", type),
    {
      kind: SpanKind.PRODUCER,
      links: parent && active ? [{ context: active }] : [],
      attributes: {
        "messaging.system": "hookwright",
        "messaging.operation.name": "publish",
        "messaging.operation.type": "send",
        "messaging.destination.name": type,
        "messaging.batch.message_count": batch?.length,
        "hookwright.app": nameOrNothing(app),
      },
    },
    parent ? trace.setSpanContext(context.active(), parent) : context.active(),
  );
  return span && new PublishSpan(span, given);
}
