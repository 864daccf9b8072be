const TRACEPARENT = /^(?!ff)([\da-f]{2})-((?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2})(-.*)?$/;
const STATE_ENTRY = /^[a-z\d][a-z\d_*/@-]{0,255}=[ -+\--<>-~]{1,256}$/;
const MAX_STATE_LENGTH = 512;
const MAX_STATE_ENTRIES = 32;

/** W3C Trace Context. A value that breaks its rules is dropped: a fault in tracing must not lose an event. */
export interface TraceOptions {
  traceparent?: string | undefined;
  tracestate?: string | undefined;
}

/**
 * `traceparent` is what the publisher gave, and is empty if it gave none. `span` is the `traceparent` of the span that
 * published or received the message, if an SDK made one.
 */
export type Trace = readonly [traceparent: string, tracestate: string, span?: string];

function stateOf(text: unknown): string {
  const entries = typeof text === "string" ? text.split(",").flatMap((entry) => entry.trim() || []) : [];
  if (entries.length > MAX_STATE_ENTRIES || !entries.every((entry) => STATE_ENTRY.test(entry))) return "";
  // The oldest entries are last.
  while (entries.join().length > MAX_STATE_LENGTH) entries.pop();
  return entries.join();
}

export function parseTrace({ traceparent, tracestate }: TraceOptions): Trace | null {
  if (typeof traceparent !== "string") return null;
  const [, version, fields, more] = TRACEPARENT.exec(traceparent.trim()) ?? [];
  // A later version may add fields. We pass on those that we know, under the version that has only them.
  return !fields || (version === "00" && more) ? null : [`00-${fields}`, stateOf(tracestate)];
}

/** Joins what the publisher gave with the context of the span that stores the message. */
export function withSpan(given: Trace | null, span: Trace | null): Trace | null {
  return span ? [given?.[0] ?? "", (given ?? span)[1], span[0]] : given;
}

/** Chooses the trace that a request carries. A publisher's own goes unchanged, and otherwise the nearest span is named. */
export function traceToSend(stored: Trace | null | undefined, attempt: Trace | null): Trace | null {
  if (stored?.[0]) return stored;
  return attempt ?? (stored?.[2] ? [stored[2], stored[1]] : null);
}

/** Adds the trace to a flat list of names and values, unless the endpoint or its script has set a trace of its own. */
export function addTraceHeaders(headers: string[], [traceparent, tracestate]: Trace, withState: boolean): void {
  if (headers.some((name, at) => at % 2 === 0 && /^trace(parent|state)$/i.test(name))) return;
  headers.push("traceparent", traceparent);
  if (tracestate && withState) headers.push("tracestate", tracestate);
}
