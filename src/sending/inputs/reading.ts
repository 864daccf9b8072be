import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { explainClientError } from "../../destinations/clients.js";
import { type StoredConfig, wholeConfig } from "../../destinations/config.js";
import type { Network } from "../../destinations/network.js";
import { storable } from "../../domain/errors.js";
import { MIB, SECOND } from "../../domain/quantities.js";
import { within } from "../../runtime/deadline.js";
import { detached } from "../../runtime/detached.js";
import type { Loop } from "../../runtime/loop.js";
import { untraced } from "../../runtime/tracing.js";
import { MAX_RECORDS, type NewRecord } from "../../store/shared/inputs/input-records.js";
import { REPORT_EVERY_MS } from "../../store/shared/inputs/input-state.js";
import type { InputStatus, StoredInput } from "../../store/shared/inputs/inputs.js";
import { withinBytes } from "../../store/shared/retention/erasing.js";
import type { SendingContext } from "../context.js";
import { configOf, type InputKind, type InputRecord } from "./input-kind.js";
import { readRecord } from "./records.js";

/** Reading waits while this many outbox rows do, so that a backlog stays at the broker and delays no other row for long. */
const MAX_WAITING_ROWS = 2000;
/** A commit holds several copies of its records, and keeps other work waiting. */
const MAX_COMMIT_BYTES = 4 * MIB;
const FULL_MS = 25;
const FIRST_WAIT_MS = 250;
const MAX_CLOSING_MS = 5 * SECOND;
const MAX_TEXT_LENGTH = 1000;

export interface ReadingDeps {
  kinds: readonly InputKind[];
  network: Network;
  relay: Pick<Loop, "wake">;
}

/** Reads one revision of an input in this process, and connects again after each failure, until it is stopped. */
export class Reading {
  readonly input: StoredInput;
  readonly #context: SendingContext;
  readonly #deps: ReadingDeps;
  readonly #stopping = new AbortController();
  readonly #ended: Promise<void>;
  #failures = 0;
  #reported: { lag: number | null; at: number } | undefined;

  constructor(input: StoredInput, kind: InputKind, context: SendingContext, deps: ReadingDeps) {
    this.input = input;
    this.#context = context;
    this.#deps = deps;
    this.#ended = this.#keepReading(kind, configOf(context.vault, input));
  }

  /** It never rejects, and does not wait long for a broker that hangs. */
  stop(): Promise<void> {
    this.#stopping.abort();
    return within(MAX_CLOSING_MS, this.#ended, () => {});
  }

  async #keepReading(kind: InputKind, config: StoredConfig): Promise<void> {
    const { clock, log } = this.#context;
    const stopped = this.#stopping.signal;
    while (!stopped.aborted) {
      const startedAt = performance.now();
      const error = await untraced(() => this.#read(kind, config));
      if (stopped.aborted) return;
      if (performance.now() - startedAt > 2 * REPORT_EVERY_MS && this.#reported) this.#failures = 0;
      const reason = storable(explainClientError(error, config).message, MAX_TEXT_LENGTH);
      if (this.#failures === 0)
        log.warn({ inputId: this.input.id, reason }, "an input could not be read, and will be tried again");
      await this.#save({ error: reason, failedAt: clock.now() });
      const waitMs = Math.min(FIRST_WAIT_MS * 2 ** this.#failures++, REPORT_EVERY_MS);
      await sleep(waitMs, undefined, { signal: stopped }).catch(() => {});
    }
  }

  /** Resolves to the error that ended the connection. */
  async #read(kind: InputKind, config: StoredConfig): Promise<unknown> {
    // Each connection has a signal of its own, which destroys any socket that its client has left open.
    const connection = new AbortController();
    const { signal } = connection;
    const end = (): void => connection.abort();
    this.#stopping.signal.addEventListener("abort", end);
    this.#reported = undefined;
    try {
      await kind.read(wholeConfig(config), {
        inputId: this.input.id,
        network: this.#deps.network,
        signal,
        // The client's polls are hidden from tracing, and the publishes that come of them are not.
        accept: (records) => detached(() => this.#accept(records, signal)),
        report: (lag) => !signal.aborted && this.#report(lag),
      });
      return new Error("The broker closed the connection.");
    } catch (error) {
      return error;
    } finally {
      this.#stopping.signal.removeEventListener("abort", end);
      end();
    }
  }

  async #accept(records: InputRecord[], signal: AbortSignal): Promise<void> {
    const { store, clock } = this.#context;
    for (let from = 0; from < records.length; ) {
      while ((await store.inputRecords.countWaiting(MAX_WAITING_ROWS)) === MAX_WAITING_ROWS)
        await sleep(FULL_MS, undefined, { signal });
      signal.throwIfAborted();
      const next = records.slice(from, from + MAX_RECORDS);
      const sizes = next.map(({ body }, id) => ({ id, size: body.length }));
      const rows = next.slice(0, withinBytes(sizes, MAX_COMMIT_BYTES).length).map((record) => this.#toRow(record));
      from += rows.length;
      await store.inputRecords.add(this.input.id, rows, clock.now());
      this.#deps.relay.wake();
    }
  }

  #toRow(record: InputRecord): NewRecord {
    return {
      hash: record.id === null ? null : hash("sha256", `${this.input.id} ${record.id}`, "base64url").slice(0, 27),
      position: storable(record.position, MAX_TEXT_LENGTH),
      values: readRecord(this.#context, this.input, record),
    };
  }

  #report(lag: number | null): void {
    const [last, at] = [this.#reported, performance.now()];
    if (last && at - last.at < (last.lag === lag ? REPORT_EVERY_MS : SECOND)) return;
    this.#reported = { lag, at };
    void this.#save({ lag, readAt: this.#context.clock.now() });
  }

  async #save(status: Partial<InputStatus>): Promise<void> {
    // A failure does no harm, because the next report says the same.
    await this.#context.store.inputs.report(this.input.id, this.input.revision, status).catch(() => {});
  }
}
