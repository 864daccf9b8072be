import { DiagLogLevel, diag, propagation, trace } from "@opentelemetry/api";
import { setGlobalErrorHandler, W3CTraceContextPropagator } from "@opentelemetry/core";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { MINUTE } from "../../domain/quantities.js";
import { VERSION } from "../../domain/version.js";
import { within } from "../../runtime/deadline.js";
import type { Logger } from "../../runtime/logger.js";

// The build copies the SDK into this file's chunk, so it is not installed. It reads its own settings from the environment.

/** With the time that requests and deliveries get at a stop, this is still under Docker's ten seconds. */
const MAX_FLUSH_MS = 1500;
/** The SDK's default would drop spans in any burst of more than a thousand messages. */
const MAX_QUEUED_SPANS = 16_384;

/** Logs the SDK's complaints, each at most once a minute. An export's error is cut to its code, since it may quote a reply. */
function logComplaints(log: Logger): (error: unknown) => void {
  const loggedAt = new Map<string, number>();
  const complain = (message: string, reason: string): void => {
    if (performance.now() - (loggedAt.get(message) ?? -Infinity) < MINUTE) return;
    loggedAt.set(message, performance.now());
    log.warn({ reason }, message);
  };
  const warn = (reason: string): void => complain("the OpenTelemetry SDK reports a problem", reason);
  const ignore = (): void => {};
  diag.setLogger({ error: warn, warn, info: ignore, debug: ignore, verbose: ignore }, DiagLogLevel.WARN);
  return (error) => {
    const { code, message } = Object(error) as { code?: unknown; message?: unknown };
    complain("spans could not be exported", String(code ?? message));
  };
}

/** Registers the SDK, and returns the function that flushes and stops it. */
export function exportSpans(protocol: "http/protobuf" | "http/json", log: Logger): () => Promise<void> {
  const failed = logComplaints(log);
  setGlobalErrorHandler(failed);
  const exporter = protocol === "http/json" ? new JsonExporter() : new ProtobufExporter();
  const queue = process.env.OTEL_BSP_MAX_QUEUE_SIZE ? {} : { maxQueueSize: MAX_QUEUED_SPANS };
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes({ "service.name": "hookwright", "service.version": VERSION }))
      .merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(exporter, queue)],
  });
  // No context manager is registered. The server runs no handlers, and names each span's parent itself.
  trace.setGlobalTracerProvider(provider);
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());

  return () =>
    within(MAX_FLUSH_MS, provider.shutdown().catch(failed), () => {
      log.warn({}, "the collector did not take the last spans in time");
      // The exporter cannot be cancelled, and its retries would keep the process alive.
      setTimeout(() => process.exit(), 100).unref();
    });
}
