import {
  type AttemptError,
  type AttemptLog,
  DELIVERED_STATUS,
  MAX_RESPONSE_BYTES,
  type SendResult,
} from "../domain/attempts/attempt.js";
import { storable } from "../domain/errors.js";
import type { NewId } from "../domain/ids.js";
import { formatDuration } from "../domain/quantities.js";
import type { EndpointRecord } from "../domain/records.js";
import type { Clock } from "../runtime/clock.js";
import type { Logger } from "../runtime/logger.js";
import { storedPayload } from "../scripts/transformation.js";
import type { LeasedRun, NewAttempt, NextState } from "../store/queue.js";
import type { Destination, Interruptible, Outgoing } from "./destination.js";
import type { ShapingStage } from "./shaping-stage.js";

const SHUTDOWN: AttemptError = { code: "interrupted", message: "Hookwright shut down before the endpoint answered." };
const THREW: AttemptError = {
  code: "internal",
  message: "The message could not be sent. The sender's log has the cause.",
};
const MAX_ERROR_LENGTH = 4096;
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

/** Makes one attempt: shapes the message, gives it to its endpoint's destination, and writes the log of each try. */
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
    const { shaping, clock, newId, log } = this.#deps;
    const attempts: NewAttempt[] = [];
    let [id, began, payloadBytes] = ["", 0, 0];
    let opened: Opened | undefined;
    let ended = false;
    const record = (entry: Partial<AttemptLog>, delivered = false): void => {
      attempts.push({
        id,
        url: entry.url ?? endpoint.url,
        startedAt: outgoing.startedAt,
        durationMs: entry.durationMs ?? Math.round(performance.now() - began),
        payloadBytes,
        statusCode: entry.statusCode ?? (delivered ? DELIVERED_STATUS : 0),
        response: entry.response?.subarray(0, MAX_RESPONSE_BYTES) ?? null,
        // A client library may put anything in its errors, and a result that cannot be stored would be sent again.
        error: entry.error
          ? { code: entry.error.code, message: storable(entry.error.message, MAX_ERROR_LENGTH) }
          : null,
      });
    };
    const repeat = (entry?: Partial<AttemptLog>): void => {
      // A send may go on after its timeout, and must not add to a result that is being recorded.
      if (ended) return;
      if (entry) record(entry);
      outgoing.startedAt = clock.now();
      [id, began] = [newId("atmpt", outgoing.startedAt), performance.now()];
    };
    const outgoing = { run, startedAt: 0, timeoutMs, repeat, vacate } as Outgoing;

    try {
      repeat();
      if (shaping.applies(endpoint, run)) {
        const shaped = await shaping.shape(endpoint, run);
        if (!shaped) return { attempts, next: { kind: "released" } };
        // The signature's timestamp must not include the wait for a script.
        repeat();
        if (shaped.kind === "ended") {
          if ("error" in shaped) record({ error: { code: "script_error", message: shaped.error }, durationMs: 0 });
          return { attempts, next: { kind: "failed", reason: shaped.reason } };
        }
        outgoing.payload = shaped;
      } else outgoing.payload = storedPayload(run.message);
      payloadBytes = outgoing.payload.body.length;

      if (!destination) opened = this.#open(endpoint);
      const target = destination ?? (opened as Opened).destination;
      const result = await (target.endsItself
        ? target.send(outgoing, NEVER_ABORTS)
        : this.#sendInTime(target, outgoing));
      if (result === null) return null;
      record(result.log, result.outcome === "delivered");
      return { attempts, result };
    } catch (err) {
      log.error({ err, endpointId: endpoint.id, messageId: run.message.id }, "a message could not be sent");
      record({ error: THREW });
      return { attempts, result: { outcome: "retry", log: { error: THREW } } };
    } finally {
      ended = true;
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
