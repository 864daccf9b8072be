import type { AttemptLog, SendResult } from "../domain/attempts/attempt.js";
import type { Trace } from "../domain/trace.js";
import type { Payload } from "../scripts/transformation.js";
import type { LeasedRun } from "../store/queue.js";

/** One message, ready to be sent to one endpoint. */
export interface Outgoing {
  /** The stored message, with how often it has been tried. */
  run: LeasedRun;
  /** The bytes to send, after any downgrade and transformation. */
  payload: Payload;
  /** When the present try began. A signature carries this time. */
  startedAt: number;
  timeoutMs: number;
  /** The trace that the present try carries. */
  readonly trace: Trace | null;
  /** Starts another try at no cost in retry steps. The try before it is logged only if `log` is given. */
  repeat(log?: Partial<AttemptLog>): void;
  /** Stops this send from counting against its endpoint's concurrency, so that one which hangs holds up no other. */
  vacate(): void;
}

/** Whatever carries the messages of one endpoint: an HTTP client, a handler, or a broker's client. */
export interface Destination {
  /**
   * Sends one message. Several sends may be in flight. If it throws, the attempt fails and is retried.
   *
   * `signal` aborts at the timeout and at shutdown, and the attempt then ends without waiting for the result. Resolve
   * to null only if the result cannot be known, which leaves the delivery leased until it is reclaimed.
   */
  send(outgoing: Outgoing, signal: AbortSignal): Promise<SendResult | null>;
  /**
   * Frees its connections. It is called when the endpoint has changed or has long been idle, and at shutdown. By then
   * every send has ended or been aborted.
   */
  close(): Promise<void>;
  /** Set if `send` ends by itself at the timeout and at shutdown. It then gets no timer, and its signal never aborts. */
  readonly endsItself?: true;
}

/** Something that sends wait on, and that must let go of them when the time for shutting down is up. */
export interface Interruptible {
  /** Ends what is in flight as interrupted, and takes nothing more. */
  close(): void;
  reopen(): void;
}
