import type { Dispatcher } from "undici";
import type { AttemptLog } from "../../domain/attempts/attempt.js";
import { type AttemptError, MAX_RESPONSE_BYTES } from "../../domain/attempts/attempt.js";
import { inUtf8 } from "../../domain/body-text.js";
import { formatDuration } from "../../domain/quantities.js";
import type { Connection, Connections, Peer } from "./connections.js";
import { explain } from "./failures.js";
import { dropAdded, watchHeaders } from "./instrumentation.js";

export interface OutgoingRequest extends Peer {
  /** The default is POST. */
  method?: "POST" | "PUT" | undefined;
  path: string;
  /** A flat list of names and values, as undici takes it. */
  headers: string[];
  body: Buffer;
  timeoutMs: number;
  /** Whether to use a new connection, which cannot have gone stale, and close it afterwards. */
  fresh: boolean;
  /** The default is as much as the attempt log keeps. */
  maxResponseBytes?: number;
}

export interface ExchangeResult extends Omit<AttemptLog, "url"> {
  retryAfter: string | null;
  /** True if a kept-alive connection broke before any answer, as it does when the server has just closed it. */
  maybeStale: boolean;
}

/** One request and its response, under one deadline. Redirects are never followed. */
export class Exchange implements Dispatcher.DispatchHandler {
  readonly #request: OutgoingRequest;
  readonly #connections: Connections;
  readonly #startedAt = performance.now();
  readonly #deadline: NodeJS.Timeout;
  readonly #chunks: Buffer[] = [];
  #done: ((result: ExchangeResult) => void) | undefined;
  readonly #connection: Connection;
  readonly #maxBytes: number;
  #bytes = 0;
  #liveHeaders: unknown[] | undefined;
  #headRead = false;
  #contentType = "";
  #retryAfter: string | null = null;

  constructor(request: OutgoingRequest, connections: Connections, done: (result: ExchangeResult) => void) {
    this.#request = request;
    this.#connections = connections;
    this.#done = done;
    this.#maxBytes = request.maxResponseBytes ?? MAX_RESPONSE_BYTES;
    this.#connection = request.fresh ? connections.open(request, this) : connections.take(request, this);
    this.#deadline = setTimeout(() => this.#timeOut(), request.timeoutMs);
  }

  dispatch(): void {
    const { method = "POST", path, headers, body } = this.#request;
    watchHeaders(
      () => this.#connection.client.dispatch({ method, path, headers, body }, this),
      (live) => {
        this.#liveHeaders = live;
      },
    );
  }

  abort(error: AttemptError): void {
    this.#finish(error, false);
  }

  onRequestStart(): void {
    if (this.#liveHeaders) dropAdded(this.#liveHeaders, this.#request.headers);
  }

  onResponseStart(_: unknown, status: number, headers: Record<string, string | string[] | undefined>): void {
    // Interim answers reach undici only when there have been too many.
    if (status < 200) {
      this.abort({ code: "invalid_response", message: "The endpoint sent interim answers without end." });
      return;
    }
    this.#headRead = true;
    this.#contentType = String(headers["content-type"] ?? "");
    const retryAfter = headers["retry-after"];
    this.#retryAfter = (Array.isArray(retryAfter) ? retryAfter[0] : retryAfter) ?? null;
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    if (this.#bytes > this.#maxBytes) this.#finish(null, false);
  }

  onResponseEnd(): void {
    this.#finish(null, !this.#request.fresh);
  }

  onResponseError(_: unknown, cause: Error): void {
    const error = explain(cause);
    // TLS 1.3 refuses a client after the handshake, and the server's reason is often lost with the connection.
    if (error.code === "connection_reset" && this.#request.tls && !this.#connection.used && !this.#headRead)
      error.message += " It may have refused the client's certificate, or the lack of one.";
    this.#finish(error, false);
  }

  /** Converts the response to UTF-8, because the attempt log does not keep its charset. */
  #responseText(): Buffer {
    const start = Buffer.concat(this.#chunks, Math.min(this.#bytes, this.#maxBytes));
    return inUtf8(start, this.#contentType).subarray(0, this.#maxBytes);
  }

  #timeOut(): void {
    const what = this.#headRead ? "did not finish its answer" : "did not answer";
    this.abort({
      code: "timeout",
      message: `Timed out: the endpoint ${what} within ${formatDuration(this.#request.timeoutMs)}.`,
    });
  }

  #finish(error: AttemptError | null, reusable: boolean): void {
    const done = this.#done;
    if (!done) return;
    this.#done = undefined;
    clearTimeout(this.#deadline);
    const { watch } = this.#connection;
    // A head that stalls or breaks off half-way is no answer, since its server may have died before it kept the message.
    const malformed = error?.code === "invalid_response";
    const statusCode = this.#headRead || malformed || watch.endedAfterLine ? watch.statusCode : 0;
    if (reusable) this.#connections.keep(this.#connection);
    else this.#connections.discard(this.#connection);
    done({
      statusCode,
      response: this.#bytes === 0 ? null : this.#responseText(),
      retryAfter: this.#headRead ? this.#retryAfter : watch.retryAfter,
      error,
      maybeStale: this.#connection.used && statusCode === 0 && error?.code === "connection_reset",
      durationMs: Math.round(performance.now() - this.#startedAt),
    });
  }
}
