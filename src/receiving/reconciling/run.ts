import type { Sender } from "../../destinations/http/sender.js";
import { invalid } from "../../domain/errors.js";
import { MINUTE } from "../../domain/quantities.js";
import type { OwnerRecord } from "../../domain/records.js";
import type { Context } from "../../engine/context.js";
import { type EventWriter, STALE } from "../ingest/event-writer.js";
import { keyOf } from "../reading/events.js";
import { readFound } from "./found-event.js";
import type { ReconciledEvent, ReconcileJob, ReconcileRun } from "./job.js";
import type { Period } from "./schedule.js";

export interface RunContext extends Context {
  writer: EventWriter;
  sender: Pick<Sender, "fetch">;
}

/** Runs a job once, and calls `countGap` for each event that the source did not have. */
export async function runJob(
  { store, clock, writer, sender }: RunContext,
  owner: OwnerRecord,
  job: ReconcileJob,
  { since, until }: Period,
  { jobId, signal, countGap, memo }: Required<Pick<ReconcileRun, "jobId" | "signal" | "countGap" | "memo">>,
): Promise<void> {
  const put = (found: ReconciledEvent): Promise<void> =>
    writer.withSource(owner.id, async (source) => {
      for (const event of readFound(source, found)) {
        const result = await writer.store(source, event, "reconciled", null);
        if (result === STALE) return STALE;
        if (result === "new") countGap();
      }
      return undefined;
    });

  async function consume(): Promise<void> {
    const events = job({
      jobId,
      since: new Date(since),
      until: new Date(until),
      now: new Date(clock.now()),
      signal,
      countGap,
      memo,
      has: async (id) => (await store.messages.findByDedupeKey(owner.key, keyOf([id]))) !== null,
      async fetch(url, init) {
        // A timer holds this signal, because Node 20 can collect an `AbortSignal.timeout` that only `any` refers to.
        const timeout = new AbortController();
        setTimeout(() => timeout.abort(new DOMException("It took over a minute.", "TimeoutError")), MINUTE).unref();
        return sender.fetch(url, { ...init, signal: AbortSignal.any([signal, timeout.signal]) });
      },
    });
    if (events instanceof Promise) {
      // The promise's own error is dropped, since the mistake below is the one to report. Unhandled, it would end the process.
      events.catch(() => {});
      throw invalid(["job"], "returned a promise. Write it as an async function*, and yield each event");
    }
    for await (const found of events) {
      signal.throwIfAborted();
      await put(found);
    }
    // A job may answer the signal by returning early, which must not count as finishing its period.
    signal.throwIfAborted();
  }

  // A job that ignores the signal must not keep the process from closing.
  const aborted = new Promise<never>((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  await Promise.race([consume(), aborted]);
}
