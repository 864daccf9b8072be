import type { AttemptError, SendResult } from "../domain/attempts/attempt.js";
import { SHUTDOWN } from "../domain/attempts/attempt.js";
import type { NewId } from "../domain/ids.js";
import { formatDuration } from "../domain/quantities.js";
import type { EndpointRecord } from "../domain/records.js";
import type { Clock } from "../runtime/clock.js";
import type { Logger } from "../runtime/logger.js";
import { inSpan, isTracing, untraced } from "../runtime/tracing.js";
import { storedPayload } from "../scripts/transformation.js";
import type { LeasedRun, NewAttempt, NextState } from "../store/queue.js";
import type { Destination, Interruptible, Outgoing } from "./destination.js";
import type { ShapingStage } from "./shaping-stage.js";
import { Tries } from "./tries.js";

const THREW: AttemptError = {
  code: "internal",
  message: "The message could not be sent. The sender's log has the cause.",
};
const NEVER_ABORTS = new AbortController().signal;

/** The attempts that one retry step made. It has a `result` if the message was sent, and otherwise its `next` state. */
export type Dispatched = { attempts: NewAttempt[] } & ({ result: SendResult } | { next: NextState });

export interface DispatchRequest {
  endpoint: EndpointRecord;
  run: LeasedRun;
  timeoutMs: number;
  vacate(): void;
  /** A handler is given, where any other destination is opened from its endpoint. */
  destination: Destination | undefined;
}

interface DispatcherDeps {
  openDestination(endpoint: EndpointRecord): Destination;
  shaping: Pick<ShapingStage, "applies" | "shape">;
  clock: Clock;
  newId: NewId;
  log: Logger;
}

interface Opened {
  endpoint: EndpointRecord;
  destination: Destination;
  sends: number;
}

/** Makes one attempt. It shapes the message, and gives it to its endpoint's destination, which it keeps open. */
export class Dispatcher implements Interruptible {
  readonly #deps: DispatcherDeps;
  /** Each endpoint's present destination, by the endpoint's key. */
  readonly #opened = new Map<number, Opened>();
  readonly #aborts = new Set<(why: AttemptError) => void>();
  #closed = false;

  constructor(deps: DispatcherDeps) {
    this.#deps = deps;
  }

  /** It never rejects. Null means that the result is unknown, and the delivery is left to be reclaimed. */
  async dispatch({ endpoint, run, timeoutMs, vacate, destination }: DispatchRequest): Promise<Dispatched | null> {
    const { shaping, log } = this.#deps;
    const tries = new Tries(endpoint, run, timeoutMs, vacate, this.#deps);
    const { attempts } = tries;
    let opened: Opened | undefined;
    try {
      if (shaping.applies(endpoint, run)) {
        const shaped = await shaping.shape(endpoint, run);
        if (!shaped) return { attempts, next: { kind: "released" } };
        // The signature's timestamp must not include the wait for a script.
        tries.repeat();
        if (shaped.kind === "ended") {
          if ("error" in shaped) {
            tries.begin();
            tries.end({ error: { code: "script_error", message: shaped.error }, durationMs: 0 });
          }
          return { attempts, next: { kind: "failed", reason: shaped.reason } };
        }
        tries.payload = shaped;
        tries.transformed = endpoint.settings.transformed;
        if (shaped.apiVersion !== run.message.apiVersion) tries.downgradedTo = shaped.apiVersion ?? undefined;
      } else tries.payload = storedPayload(run.message);

      tries.begin();
      if (!destination) opened = this.#open(endpoint);
      const target = destination ?? (opened as Opened).destination;
      const result = await (isTracing() ? this.#sendTraced(target, tries, !opened) : this.#send(target, tries));
      if (result === null) {
        tries.abandon();
        return null;
      }
      tries.end(result.log, result.outcome === "delivered");
      return { attempts, result };
    } catch (err) {
      log.error({ err, endpointId: endpoint.id, messageId: run.message.id }, "a message could not be sent");
      tries.end({ error: THREW });
      return { attempts, result: { outcome: "retry", log: { error: THREW } } };
    } finally {
      if (opened && --opened.sends === 0 && this.#opened.get(endpoint.key) !== opened) void this.#close(opened);
    }
  }

  /** Closes the endpoint's destination, after any sends that it has in flight. */
  async forget(endpointKey: number): Promise<void> {
    const opened = this.#opened.get(endpointKey);
    if (this.#opened.delete(endpointKey) && opened?.sends === 0) await this.#close(opened);
  }

  async forgetAll(): Promise<void> {
    await Promise.all([...this.#opened.keys()].map((key) => this.forget(key)));
  }

  close(): void {
    this.#closed = true;
    for (const abort of this.#aborts) abort(SHUTDOWN);
  }

  reopen(): void {
    this.#closed = false;
  }

  #open(endpoint: EndpointRecord): Opened {
    let opened = this.#opened.get(endpoint.key);
    if (opened?.endpoint !== endpoint) {
      void this.forget(endpoint.key);
      opened = { endpoint, destination: this.#deps.openDestination(endpoint), sends: 0 };
      this.#opened.set(endpoint.key, opened);
    }
    opened.sends++;
    return opened;
  }

  async #close({ endpoint, destination }: Opened): Promise<void> {
    try {
      await destination.close();
    } catch (err) {
      this.#deps.log.warn({ err, endpointId: endpoint.id }, "a destination could not be closed");
    }
  }

  #send(destination: Destination, tries: Tries): Promise<SendResult | null> {
    return destination.endsItself ? destination.send(tries, NEVER_ABORTS) : this.#sendInTime(destination, tries);
  }

  /** A handler is the host's own code, so its spans are wanted. The attempt's span says all that may be said of a request. */
  #sendTraced(destination: Destination, tries: Tries, isHandler: boolean): Promise<SendResult | null> {
    const send = (): Promise<SendResult | null> => this.#send(destination, tries);
    return isHandler ? inSpan(tries.span, send) : untraced(send);
  }

  async #sendInTime(destination: Destination, outgoing: Outgoing): Promise<SendResult | null> {
    if (this.#closed) return { outcome: "retry", log: { error: SHUTDOWN } };
    const controller = new AbortController();
    let abort = (_: AttemptError): void => {};
    const aborted = new Promise<SendResult>((resolve) => {
      abort = (error) => {
        resolve({ outcome: "retry", log: { error } });
        controller.abort();
      };
    });
    const message = `Timed out: the endpoint did not answer within ${formatDuration(outgoing.timeoutMs)}.`;
    const timer = setTimeout(abort, outgoing.timeoutMs, { code: "timeout", message });
    this.#aborts.add(abort);
    try {
      return await Promise.race([aborted, destination.send(outgoing, controller.signal)]);
    } finally {
      clearTimeout(timer);
      this.#aborts.delete(abort);
    }
  }
}
