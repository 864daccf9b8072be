import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  createTraceState,
  diag,
  isSpanContextValid,
  ROOT_CONTEXT,
  type Span,
  type SpanContext,
  type SpanOptions,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { parseTrace, type Trace } from "../domain/trace.js";
import { VERSION } from "../domain/version.js";

// These are the only calls that start and end spans. They never throw, since they run the host's samplers and processors.

/** Every copy of OpenTelemetry's API in a process keeps what has been registered under this key. */
const REGISTERED = Symbol.for("opentelemetry.js.api.1");
const globals = globalThis as { [REGISTERED]?: { trace?: unknown } };

/** The SDK starts no span, and propagates nothing, in a context that has this key. */
const SUPPRESSED = ROOT_CONTEXT.setValue(createContextKey("OpenTelemetry SDK Context Key SUPPRESS_TRACING"), true);

const PLAIN_NAME = /^[\w.:/-]{1,100}$/;
const MAX_NAMES = 256;

/** Says whether an SDK is registered. It is asked at each use, because a host may register one at any time. */
export function isTracing(): boolean {
  return globals[REGISTERED]?.trace !== undefined;
}

/**
 * Hides work from the host's instrumentations. They would record a customer's URL, pass on baggage, or make a trace of
 * each idle poll.
 */
export function untraced<Result>(work: () => Result): Result {
  return isTracing() ? context.with(SUPPRESSED, work) : work();
}

/** Runs work with the span active, and with nothing else of any caller's context. */
export function inSpan<Result>(span: Span | undefined, work: () => Result): Result {
  return span ? context.with(trace.setSpan(ROOT_CONTEXT, span), work) : work();
}

export function startSpan(name: string, options: SpanOptions, parent: Context): Span | undefined {
  try {
    return trace.getTracer("hookwright", VERSION).startSpan(name, options, parent);
  } catch (error) {
    diag.error("Hookwright could not start a span.", error);
    return undefined;
  }
}

/** A failure is given only by its code, because an error's text may quote a payload or a URL. */
export function endSpan(span: Span, attributes: Attributes, errorType?: string): void {
  try {
    span.setAttributes(attributes);
    if (errorType !== undefined) span.setAttribute("error.type", errorType).setStatus({ code: SpanStatusCode.ERROR });
    span.end();
  } catch (error) {
    diag.error("Hookwright could not end a span.", error);
  }
}

/** Gives the span's context in the form in which it is stored and sent, or null if it has none. */
export function traceOf(span: Span | undefined): Trace | null {
  const { traceId, spanId, traceFlags = 0, traceState } = span?.spanContext() ?? {};
  const traceparent = `00-${traceId}-${spanId}-${traceFlags.toString(16).padStart(2, "0")}`;
  return parseTrace({ traceparent, tracestate: traceState?.serialize() });
}

/** Reads a `traceparent` that has been through `parseTrace`. */
export function remoteSpan(traceparent: string, tracestate: string): SpanContext {
  const [, traceId = "", spanId = "", flags = ""] = traceparent.split("-");
  const traceFlags = Number.parseInt(flags, 16);
  return { traceId, spanId, traceFlags, isRemote: true, traceState: createTraceState(tracestate) };
}

export function spanIn(where: Context): SpanContext | undefined {
  const found = trace.getSpanContext(where);
  return found && isSpanContextValid(found) ? found : undefined;
}

/** Names spans after a bounded number of subjects, since tracing backends keep an index and metrics for each name. */
export class SpanNames {
  readonly #subjects = new Set<string>();

  /** Gives `<operation> <subject>`, or the operation alone for a subject that is odd or one too many. */
  of(operation: string, subject: string | undefined): string {
    if (subject === undefined || !PLAIN_NAME.test(subject)) return operation;
    if (this.#subjects.size < MAX_NAMES) this.#subjects.add(subject);
    return this.#subjects.has(subject) ? `${operation} ${subject}` : operation;
  }
}
