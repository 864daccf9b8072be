import { setTimeout as sleep } from "node:timers/promises";
import { succeeded } from "../../domain/attempt.js";
import type { Clock } from "../../domain/clock.js";
import { hasCode } from "../../domain/errors.js";
import type { Logger } from "../../domain/logger.js";
import type { EndpointRecord } from "../../domain/records.js";
import { judgeAttempt } from "../../domain/retrying.js";
import type { LeasedRun, NewAttempt, NextState, Outcome, Queue, Settlement } from "../../store/queue.js";
import type { Courier, Trial } from "../courier.js";
import type { Lease } from "../lease.js";
import type { Capacity } from "./capacity.js";
import { type Held, type Lane, MAX_QUEUED_MS } from "./lane.js";

const SETTLE_AGAIN_MS = 250;

export interface RunnerDeps {
  queue: Pick<Queue, "settle">;
  lease: Pick<Lease, "node" | "abandon">;
  capacity: Capacity;
  courier: Courier;
  clock: Clock;
  log: Logger;
  disableAfterMs: number;
  /** The lane has more room, or more waiting for it, than before. */
  review(lane: Lane): void;
}

/** Takes each delivery that this process holds through its request to its recorded result. */
export class Runner {
  readonly #deps: RunnerDeps;
  #stopping = false;
  #unsettled = 0;
  #onSettled: (() => void) | undefined;

  constructor(deps: RunnerDeps) {
    this.#deps = deps;
  }

  /** The lane's slots must already cover it. One that is no longer `wanted` goes straight back to the database. */
  hold(lane: Lane, run: LeasedRun, slots: number, wanted: boolean): void {
    const held = { run, slots, since: performance.now() };
    this.#unsettled++;
    if (wanted) lane.queued.push(held);
    else this.#release(lane, held);
    this.advance(lane);
  }

  /** Starts what can start, and puts back what has waited too long or may no longer be sent from here. */
  advance(lane: Lane): void {
    const { endpoint, queued } = lane;
    for (let next = queued[0]; next; next = queued[0]) {
      const allowed = endpoint && !this.#stopping && next.run.node === this.#deps.lease.node;
      if (allowed && lane.running < lane.cap) void this.#attempt(lane, endpoint, queued.shift() as Held);
      else if (allowed && performance.now() - next.since < MAX_QUEUED_MS) return;
      else this.#release(lane, queued.shift() as Held);
    }
  }

  releaseQueued(lane: Lane): void {
    for (const held of lane.queued.splice(0)) this.#release(lane, held);
  }

  #release(lane: Lane, { run, slots }: Held): void {
    this.#deps.capacity.take(lane, -slots);
    void this.#settle(lane, run, 0, [], { kind: "released" });
  }

  /** Starts nothing more, and resolves when all that is held has been recorded or given up. */
  async stop(): Promise<void> {
    this.#stopping = true;
    if (this.#unsettled > 0) await new Promise<void>((resolve) => (this.#onSettled = resolve));
  }

  async #attempt(lane: Lane, endpoint: EndpointRecord, { run, slots }: Held): Promise<void> {
    const { courier, capacity, clock, review } = this.#deps;
    const wasProbe = lane.probing;
    lane.running++;
    const trial = await courier(endpoint, run.message, lane.timeoutMs);
    const now = clock.now();
    const next = this.#judge(lane, run, trial, now);
    // What an old URL answered says nothing about the new one.
    if (lane.endpoint?.url === endpoint.url) lane.observe(run, trial.result, wasProbe, now);
    lane.running--;
    capacity.take(lane, -slots);
    void this.#settle(lane, run, endpoint.revision, trial.attempts, next);
    if (lane.probing || trial.result.statusCode === 410) this.releaseQueued(lane);
    this.advance(lane);
    review(lane);
  }

  #judge({ policy }: Lane, run: LeasedRun, { result }: Trial, now: number): NextState {
    if (succeeded(result)) return { kind: "delivered" };
    if (result.error?.code === "interrupted") {
      return policy.guarantee === "at-most-once" ? { kind: "failed", reason: "interrupted" } : { kind: "released" };
    }
    const verdict = judgeAttempt(
      result,
      { retriesMade: run.retriesMade, manual: run.run > 0 },
      policy,
      now,
      Math.random(),
    );
    return verdict.kind === "retry" ? { kind: "retry", dueAt: now + verdict.afterMs } : verdict;
  }

  async #settle(
    lane: Lane,
    leased: LeasedRun,
    revision: number,
    attempts: NewAttempt[],
    next: NextState,
  ): Promise<void> {
    const { clock, log, disableAfterMs, review } = this.#deps;
    const { messageKey, endpointKey, run, node } = leased;
    const outcome = { messageKey, endpointKey, run, node, now: clock.now(), revision, disableAfterMs, attempts, next };
    const settlement = await this.#record(outcome);
    if (settlement?.disabled) {
      log.warn({ endpointId: lane.endpoint?.id, reason: settlement.disabled }, "an endpoint was disabled");
      lane.changed = true;
    }
    if (next.kind === "failed" && settlement?.lostLease === false) {
      log.warn(
        { endpointId: lane.endpoint?.id, messageId: leased.message.id, reason: next.reason },
        "a delivery failed for good",
      );
    }
    if (next.kind !== "delivered") {
      if (next.kind === "retry") lane.nextAt = Math.min(lane.nextAt, next.dueAt);
      if (next.kind === "released") lane.nextAt = Math.min(lane.nextAt, leased.dueAt);
      // A retry for an endpoint that has been closed in the meantime is given up now, not when it is due.
      if (lane.endpoint?.revision !== revision && next.kind === "retry") lane.changed = true;
      review(lane);
    }
    if (--this.#unsettled === 0) this.#onSettled?.();
  }

  /** Holds on to a result while the store is down, since to drop it would mean sending again. */
  async #record(outcome: Outcome): Promise<Settlement | undefined> {
    for (;;) {
      try {
        return await this.#deps.queue.settle(outcome);
      } catch (err) {
        if (this.#stopping || !hasCode(err, "store_unavailable")) {
          this.#deps.log.error({ err }, "a result could not be recorded; its delivery will be taken up again");
          if (!this.#stopping) this.#deps.lease.abandon();
          return undefined;
        }
        await sleep(SETTLE_AGAIN_MS);
      }
    }
  }
}
