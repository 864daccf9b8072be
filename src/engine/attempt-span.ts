import { type Attributes, ROOT_CONTEXT, type Span, SpanKind, trace } from "@opentelemetry/api";
import { type EndpointRecord, modeOf } from "../domain/records.js";
import { endSpan, remoteSpan, SpanNames, startSpan } from "../runtime/tracing.js";
import type { LeasedRun, NewAttempt } from "../store/queue.js";

// Providers' types are counted apart, so that a sender who invents types cannot use up the names of the host's own.
const names = { published: new SpanNames(), received: new SpanNames() };

/** Starts a `process` span for a handler, and otherwise a `deliver` span. `repeats` counts this step's earlier attempts. */
export function startAttempt(endpoint: EndpointRecord, run: LeasedRun, repeats: number): Span | undefined {
  const { id, type, inbound, trace: stored } = run.message;
  const handled = modeOf(endpoint) === "handled";
  const operation = handled ? "process" : "deliver";
  const overHttp = endpoint.kind === "http";
  const earlier = run.retriesMade + run.delays + run.interruptions;
  const origin = stored && remoteSpan(stored[2] ?? stored[0], stored[1]);
  // A retry or a replay may come days later, when a backend has long closed the first trace, so it starts its own.
  const continues = origin && run.run === 0 && earlier === 0;
  return startSpan(
    names[inbound ? "received" : "published"].of(operation, type),
    {
      kind: handled ? SpanKind.CONSUMER : overHttp ? SpanKind.CLIENT : SpanKind.PRODUCER,
      links: origin ? [{ context: origin }] : [],
      attributes: {
        "messaging.system": "hookwright",
        "messaging.operation.name": operation,
        "messaging.operation.type": handled ? "process" : "send",
        "messaging.destination.name": type,
        "messaging.message.id": id,
        "http.request.resend_count": (overHttp && earlier + repeats) || undefined,
        "hookwright.endpoint.id": endpoint.id,
        "hookwright.endpoint.kind": endpoint.kind,
        "hookwright.source.id": run.owner?.id,
        "hookwright.attempt.number": earlier + repeats + 1,
        "hookwright.replay": run.run > 0,
      },
    },
    continues ? trace.setSpanContext(ROOT_CONTEXT, origin) : ROOT_CONTEXT,
  );
}

/** Only the URL's origin is kept. Its path is left out with its query, since for Slack and others the path is the secret. */
function httpAttributes({ url, statusCode }: NewAttempt, method: string): Attributes {
  if (!URL.canParse(url)) return {};
  const { protocol, hostname, port } = new URL(url);
  return {
    "http.request.method": method,
    "http.response.status_code": statusCode || undefined,
    "url.scheme": protocol.slice(0, -1),
    "server.address": hostname.replace(/^\[|\]$/g, ""),
    "server.port": Number(port) || (protocol === "https:" ? 443 : 80),
  };
}

/** `method` is given only for an HTTP endpoint. */
export function endAttempt(span: Span, attempt: NewAttempt, delivered: boolean, method: string | undefined): void {
  const { id, error, statusCode, payloadBytes } = attempt;
  // A handler that asks to run later has not failed.
  const failed = !delivered && error?.code !== "retry_after";
  const attributes = {
    "hookwright.attempt.id": id,
    "messaging.message.body.size": payloadBytes,
    ...(method && httpAttributes(attempt, method)),
  };
  endSpan(span, attributes, failed ? (error?.code ?? String(statusCode)) : undefined);
}
