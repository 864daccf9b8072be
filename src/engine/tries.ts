import type { Span } from "@opentelemetry/api";
import { type AttemptLog, DELIVERED_STATUS, MAX_RESPONSE_BYTES } from "../domain/attempts/attempt.js";
import { storable } from "../domain/errors.js";
import type { NewId } from "../domain/ids.js";
import type { EndpointRecord } from "../domain/records.js";
import { type Trace, traceToSend } from "../domain/trace.js";
import type { Clock } from "../runtime/clock.js";
import { endSpan, isTracing, traceOf } from "../runtime/tracing.js";
import type { Payload } from "../scripts/transformation.js";
import type { LeasedRun, NewAttempt } from "../store/queue.js";
import { endAttempt, startAttempt } from "./attempt-span.js";
import type { Outgoing } from "./destination.js";

const MAX_ERROR_LENGTH = 4096;
const UNSHAPED: Payload = { body: Buffer.alloc(0), contentType: "" };

/** What a destination is given for one retry step. It times each try, and gives each that it logs a span. */
export class Tries implements Outgoing {
  readonly attempts: NewAttempt[] = [];
  payload = UNSHAPED;
  /** These two say how the payload was made from the stored message. */
  transformed = false;
  downgradedTo: string | undefined;
  startedAt = 0;
  /** The span of the present try, if an SDK is registered. */
  span: Span | undefined;
  #id = "";
  #began = 0;
  #ended = false;

  constructor(
    private readonly endpoint: EndpointRecord,
    readonly run: LeasedRun,
    readonly timeoutMs: number,
    readonly vacate: () => void,
    private readonly deps: { clock: Clock; newId: NewId },
  ) {
    this.repeat();
  }

  get trace(): Trace | null {
    return traceToSend(this.run.message.trace, this.span ? traceOf(this.span) : null);
  }

  /** Starts the span. That waits until the message has been shaped, because one that a filter drops makes no attempt. */
  begin(): void {
    if (isTracing()) this.span ??= startAttempt(this.endpoint, this.run, this.attempts.length);
  }

  repeat(log?: Partial<AttemptLog>): void {
    // A send may go on after its timeout, and must not add to a result that is being recorded.
    if (this.#ended) return;
    if (log) {
      this.#record(log, false);
      this.begin();
    }
    this.startedAt = this.deps.clock.now();
    this.#id = this.deps.newId("atmpt", this.startedAt);
    this.#began = performance.now();
  }

  /** Logs the last try. */
  end(log: Partial<AttemptLog>, delivered = false): void {
    this.#record(log, delivered);
    this.#ended = true;
  }

  /** Ends the span of a try whose result cannot be known, and which is therefore not logged. */
  abandon(): void {
    if (this.span) endSpan(this.span, {}, "interrupted");
  }

  #record({ url, durationMs, statusCode, response, error }: Partial<AttemptLog>, delivered: boolean): void {
    const attempt: NewAttempt = {
      id: this.#id,
      url: url ?? this.endpoint.url,
      transformed: this.transformed,
      downgradedTo: this.downgradedTo,
      startedAt: this.startedAt,
      durationMs: durationMs ?? Math.round(performance.now() - this.#began),
      payloadBytes: this.payload.body.length,
      statusCode: statusCode ?? (delivered ? DELIVERED_STATUS : 0),
      response: response?.subarray(0, MAX_RESPONSE_BYTES) ?? null,
      // A client library may put anything in its errors, and a result that cannot be stored would be sent again.
      error: error ? { code: error.code, message: storable(error.message, MAX_ERROR_LENGTH) } : null,
    };
    this.attempts.push(attempt);
    if (!this.span) return;
    const method = this.endpoint.kind === "http" ? (this.payload.request?.method ?? "POST") : undefined;
    endAttempt(this.span, attempt, delivered, method);
    this.span = undefined;
  }
}
