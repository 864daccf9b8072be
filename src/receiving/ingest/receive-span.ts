import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  trace,
} from "@opentelemetry/api";
import type { OwnerRecord } from "../../domain/records.js";
import { type Trace, withSpan } from "../../domain/trace.js";
import { endSpan, isTracing, SpanNames, spanIn, startSpan, traceOf } from "../../runtime/tracing.js";
import type { IngestRequest } from "./request.js";

/** The instrumentation of `node:http` keeps the request's span under this key, since a framework's may be the active one. */
const HTTP_SERVER = createContextKey("OpenTelemetry SDK Context Key RPC_METADATA");
const METHOD = /^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$/;
const URL_ATTRIBUTE = /^(url\.(full|query)|http\.(url|target))$/;
/** Anything shorter is no token, and replacing it would garble the rest of the text. */
const MIN_TOKEN_LENGTH = 8;

const names = new SpanNames();

/** The API cannot read a span back, but the SDK's spans show these. */
type HostSpan = Span & { name?: string; attributes?: Attributes };

/** Takes the ingest token and the query out of the spans that the host's server has started for this request. */
function redactHostSpans(host: Context, token = ""): void {
  const mask = (text: string): string => (token.length < MIN_TOKEN_LENGTH ? text : text.replaceAll(token, "REDACTED"));
  const server = (host.getValue(HTTP_SERVER) as { span?: HostSpan } | undefined)?.span;
  for (const span of [server, trace.getSpan(host) as HostSpan | undefined]) {
    if (!span?.isRecording()) continue;
    if (typeof span.name === "string" && mask(span.name) !== span.name) span.updateName(mask(span.name));
    for (const [name, value] of Object.entries(span.attributes ?? {})) {
      if (typeof value !== "string") continue;
      const kept = mask(URL_ATTRIBUTE.test(name) ? value.replace(name === "url.query" ? /.*/s : /\?.*/s, "") : value);
      if (kept !== value) span.setAttribute(name, kept);
    }
  }
}

/** The span of one request to a source. */
export class ReceiveSpan {
  /** The trace to store with each of the request's events. */
  readonly trace: Trace | null;
  /** Why the request was refused, if it was. */
  refusal: string | undefined;
  readonly #span: Span;
  readonly #host: Context;

  constructor(span: Span, host: Context) {
    this.#span = span;
    this.#host = host;
    this.trace = withSpan(null, traceOf(span));
  }

  /** The span is named only once its source is known to exist, because a stranger can put any name in a URL. */
  found({ id, uid }: OwnerRecord, token: string): void {
    this.#span.updateName(names.of("receive", uid ?? id)).setAttribute("hookwright.source.id", id);
    redactHostSpans(this.#host, token);
  }

  /** `results` says what became of each event. By the HTTP conventions, a 4xx is the caller's error and not the server's. */
  end(status: number, results: readonly ("new" | "duplicate")[]): void {
    const count = (wanted: string): number => results.filter((result) => result === wanted).length;
    const attributes = {
      "http.response.status_code": status,
      "hookwright.events.stored": count("new"),
      "hookwright.events.duplicate": count("duplicate"),
      "hookwright.rejection": this.refusal,
    };
    endSpan(this.#span, attributes, status >= 500 ? String(status) : undefined);
  }
}

/** Starts the span for a request. It gives nothing if no SDK is registered. */
export function startReceive({ method, headers, ingest }: IngestRequest): ReceiveSpan | undefined {
  if (!isTracing()) return undefined;
  const host = context.active();
  redactHostSpans(host, ingest?.token);
  const active = spanIn(host);
  const claimed = claimedSpan(headers);
  // A stranger must not choose the trace, or whether it is sampled. So a trace that the request names is only linked
  // to, even if the host's server has joined it.
  const nested = active !== undefined && active.traceId !== claimed?.traceId;
  const linked = nested ? claimed : (active ?? claimed);
  const span = startSpan(
    "receive",
    {
      kind: nested ? SpanKind.INTERNAL : SpanKind.SERVER,
      links: linked ? [{ context: linked }] : [],
      attributes: {
        "messaging.system": "hookwright",
        "messaging.operation.name": "receive",
        "messaging.operation.type": "receive",
        "http.request.method": METHOD.test(method) ? method : "_OTHER",
      },
    },
    active && !nested ? ROOT_CONTEXT : host,
  );
  return span && new ReceiveSpan(span, host);
}

/** The headers are read by the host's propagator, which knows every format that its server would have obeyed. */
function claimedSpan(headers: IngestRequest["headers"]): ReturnType<typeof spanIn> {
  try {
    return spanIn(propagation.extract(ROOT_CONTEXT, headers));
  } catch {
    return undefined;
  }
}
