import { setTimeout as sleep } from "node:timers/promises";
import type { SendResult } from "../../domain/attempts/attempt.js";
import { causeOf } from "../../domain/attempts/attempt.js";
import { delayedUntil } from "../../domain/attempts/retry-after.js";
import { FAILING_AFTER_ATTEMPTS, judgeAttempt } from "../../domain/attempts/retrying.js";
import { ALONE_AFTER_CRASHES } from "../../domain/attempts/suspects.js";
import { hasCode } from "../../domain/errors.js";
import type { EndpointRecord } from "../../domain/records.js";
import type { Clock } from "../../runtime/clock.js";
import { detached } from "../../runtime/detached.js";
import type { Diagnostics } from "../../runtime/diagnostics.js";
import type { Logger } from "../../runtime/logger.js";
import type { ExpiryLimits, LeasedRun, NextState, Outcome, Queue, Settlement } from "../../store/queue.js";
import type { Dispatcher } from "../dispatcher.js";
import type { Capacity } from "./capacity.js";
import { HandlerLane } from "./handler-lane.js";
import { type Held, type Lane, MAX_QUEUED_MS } from "./lane.js";
import type { NodeLease } from "./node-lease.js";
import { Starter } from "./starter.js";

const SETTLE_AGAIN_MS = 250;
const ALONE_POLL_MS = 20;
/** Messages may commit in another order than that of their times, by about this much. */
const ACCEPTED_APART_MS = 2000;

export interface RunnerDeps {
  queue: Pick<Queue, "settle">;
  lease: Pick<NodeLease, "node" | "abandon">;
  capacity: Capacity;
  dispatcher: Pick<Dispatcher, "dispatch">;
  clock: Clock;
  log: Logger;
  diagnostics: Diagnostics;
  expiryLimits(now: number): ExpiryLimits;
  /** Is called when the lane has more room, or more waiting for it, than before. */
  review(lane: Lane): void;
  /** Is called when a delivery has left the front of its line, so that the next one may be due, from this time on. */
  lineAdvanced(lane: Lane, dueFrom: number): void;
}

function noticeOf({ retriesMade }: LeasedRun, { kind }: NextState): Outcome["notice"] {
  if (kind === "retry") return retriesMade + 1 === FAILING_AFTER_ATTEMPTS ? "failing" : null;
  return kind === "delivered" && retriesMade >= FAILING_AFTER_ATTEMPTS ? "recovered" : null;
}

/** The next run of a line was nearly always accepted after this one. A later run's due time does not say when that was. */
function successorDueFrom({ run, retriesMade, delays, dueAt }: LeasedRun): number {
  return run + retriesMade + delays === 0 ? dueAt - ACCEPTED_APART_MS : 0;
}

/** Takes each delivery that this process holds through its attempt to its recorded result. */
export class Runner {
  readonly starter = new Starter((lane) => this.#startOne(lane));
  readonly #deps: RunnerDeps;
  #stopping = false;
  #unsettled = 0;
  #onSettled: (() => void) | undefined;
  #handlersRunning = 0;
  #onHandlersEnded: (() => void) | undefined;

  constructor(deps: RunnerDeps) {
    this.#deps = deps;
  }

  /**
   * Takes a leased delivery whose slots the lane has already taken. If it is not `wanted`, it goes straight back to the
   * database.
   */
  hold(lane: Lane, run: LeasedRun, slots: number, wanted: boolean): void {
    const held = { run, slots, since: performance.now() };
    this.#unsettled++;
    if (!wanted) this.#release(lane, held);
    else if (run.crashes >= ALONE_AFTER_CRASHES) void this.#runAlone(lane, held);
    else lane.queued.push(held);
    this.advance(lane);
  }

  /** Runs a delivery with no other in flight, so that a crash meanwhile has only one suspect. */
  async #runAlone(lane: Lane, held: Held): Promise<void> {
    const { capacity, log } = this.#deps;
    log.warn(
      { messageId: held.run.message.id },
      "other deliveries wait while one that may crash its process runs alone",
    );
    const { endpoint } = lane;
    capacity.closed = true;
    // A claim in flight may be bringing a change of the endpoint, which shows in the lane only once it has returned.
    do await sleep(ALONE_POLL_MS);
    while (!this.#stopping && (this.#unsettled > 1 || capacity.taken > held.slots || lane.claiming));
    if (lane.changed || lane.endpoint !== endpoint) this.#release(lane, held);
    else lane.queued.push({ ...held, since: performance.now() });
    this.advance(lane);
    while (this.busy) await sleep(ALONE_POLL_MS);
    capacity.closed = false;
  }

  /**
   * Starts the lane's deliveries that can start. It puts back those that have waited too long, or that this node no
   * longer leases.
   */
  advance(lane: Lane): void {
    if (lane.queued.length > 0 && !lane.starting && this.#canStart(lane)) this.starter.add(lane);
  }

  #canStart(lane: Lane): boolean {
    const { endpoint, queued } = lane;
    for (let next = queued[0]; next; next = queued[0]) {
      const allowed = endpoint && !this.#stopping && next.run.node === this.#deps.lease.node;
      if (allowed && lane.running < lane.cap) return true;
      if (allowed && performance.now() - next.since < MAX_QUEUED_MS) return false;
      lane.quick = false;
      this.#release(lane, queued.shift() as Held);
    }
    return false;
  }

  #startOne(lane: Lane): void {
    if (!this.#canStart(lane)) return;
    void this.#attempt(lane, lane.endpoint as EndpointRecord, lane.queued.shift() as Held);
    this.advance(lane);
  }

  /**
   * Gives the lane a record of its endpoint. Deliveries that were held under an older record go back to the database.
   */
  learn(lane: Lane, endpoint: EndpointRecord): void {
    if (lane.learn(endpoint)) this.releaseQueued(lane);
  }

  releaseQueued(lane: Lane): void {
    for (const held of lane.queued.splice(0)) this.#release(lane, held);
  }

  #release(lane: Lane, { run, slots }: Held): void {
    this.#deps.capacity.take(lane, -slots);
    this.#settle(lane, run, 0, { attempts: [] }, { kind: "released" });
  }

  get busy(): boolean {
    return this.#unsettled > 0;
  }

  start(): void {
    this.#stopping = false;
  }

  startNoMore(): void {
    this.#stopping = true;
  }

  /** Starts nothing more, and resolves when every held delivery has been recorded or put back. */
  async stop(): Promise<void> {
    this.startNoMore();
    if (this.busy) await new Promise<void>((resolve) => (this.#onSettled = resolve));
  }

  /** Gives a promise that resolves when each running handler has ended or overrun its timeout, or nothing if none runs. */
  handlersEnded(): Promise<void> | undefined {
    return this.#handlersRunning === 0 ? undefined : new Promise((resolve) => (this.#onHandlersEnded = resolve));
  }

  async #attempt(lane: Lane, endpoint: EndpointRecord, { run, slots }: Held): Promise<void> {
    const { dispatcher, capacity, clock, review } = this.#deps;
    const destination = lane instanceof HandlerLane ? lane.handler.destination : undefined;
    const wasProbe = lane.probing;
    lane.running++;
    if (destination) this.#handlersRunning++;
    let running = true;
    const leave = (): void => {
      if (!running) return;
      running = false;
      lane.running--;
      if (destination && --this.#handlersRunning === 0) this.#onHandlersEnded?.();
      capacity.take(lane, -slots);
    };
    const vacate = (): void => {
      leave();
      review(lane);
    };
    const dispatched = await dispatcher.dispatch({ endpoint, run, timeoutMs: lane.timeoutMs, vacate, destination });
    if (!dispatched) {
      leave();
      this.#forgetOne();
      return;
    }
    const now = clock.now();
    const { attempts } = dispatched;
    const result = "result" in dispatched ? dispatched.result : undefined;
    const next = "result" in dispatched ? this.#judge(lane, run, dispatched.result, now) : dispatched.next;
    // What an old URL answered says nothing about the new one.
    if (result && lane.endpoint?.url === endpoint.url)
      lane.observe(run, result, attempts.at(-1)?.durationMs ?? 0, wasProbe, now);
    leave();
    this.#settle(lane, run, endpoint.revision, { attempts, touched: result?.touched }, next);
    if (lane.probing || result?.outcome === "gone") this.releaseQueued(lane);
    // The run's tenant may have been at its bound, with more waiting.
    if (lane.perTenant !== null) lane.nextAt = 0;
    this.advance(lane);
    review(lane);
  }

  #judge({ policy }: Lane, run: LeasedRun, result: SendResult, now: number): NextState {
    if (result.outcome !== "delivered" && result.log.error?.code === "interrupted") {
      return policy.guarantee === "at-most-once" ? { kind: "failed", reason: "interrupted" } : { kind: "released" };
    }
    if (result.delayMs !== undefined && policy.guarantee === "at-least-once") {
      const dueAt = delayedUntil(run, result.delayMs, now, this.#deps.expiryLimits(now).retentionMs);
      return dueAt === null ? { kind: "failed", reason: "expired", cause: "message" } : { kind: "delayed", dueAt };
    }
    const verdict = judgeAttempt(result, run, policy, Math.random());
    if (verdict.kind === "delivered") return verdict;
    const cause = causeOf(result);
    return verdict.kind === "retry" ? { kind: "retry", dueAt: now + verdict.afterMs, cause } : { ...verdict, cause };
  }

  #settle(
    lane: Lane,
    leased: LeasedRun,
    revision: number,
    { attempts, touched }: Pick<Outcome, "attempts" | "touched">,
    next: NextState,
  ): void {
    const { queue, lease, capacity, clock, log, expiryLimits } = this.#deps;
    const { messageKey, endpointKey, run, node, dueAt, inLine } = leased;
    const messageId = leased.message.id;
    const now = clock.now();
    const outcome = {
      messageKey,
      endpointKey,
      run,
      node,
      inLine,
      touched,
      notice: noticeOf(leased, next),
      now,
      revision,
      disableAfterMs: expiryLimits(now).disableAfterMs,
      attempts,
      next,
    };

    // A store that records slowly must slow the sending, or results would pile up without bound.
    capacity.setAside(1);
    let putOff = false;
    const done = (): void => {
      capacity.setAside(-1);
      if (putOff) {
        lane.unrecorded--;
        this.#deps.review(lane);
      }
      this.#forgetOne();
    };
    const record = (): void => {
      void queue.settle(outcome).then(recorded, refused);
      // The claim for the line's next delivery does not wait for this result, so the two can share a commit.
      if (inLine) this.#deps.lineAdvanced(lane, successorDueFrom(leased));
    };
    const recorded = (settlement: Settlement): void => {
      if (settlement !== "lost_lease") this.#announce(lane, outcome);
      if (next.kind !== "delivered" && settlement !== "lost_lease")
        this.#followUp(lane, outcome, settlement, messageId, dueAt);
      done();
    };
    const refused = (err: unknown): void => {
      // A result is kept for as long as the store is down, since dropping it would mean sending the message again.
      if (!this.#stopping && hasCode(err, "store_unavailable")) {
        // The result counts against its lane, which would otherwise go on sending until it had taken every slot.
        if (!putOff) lane.unrecorded++;
        putOff = true;
        return void setTimeout(record, SETTLE_AGAIN_MS);
      }
      log.error({ err, messageId }, "a result could not be recorded; its delivery will be taken up again");
      if (!this.#stopping && (lease.node ?? node) === node) lease.abandon();
      done();
    };
    detached(record);
  }

  #announce({ endpoint }: Lane, { attempts, next, now }: Outcome): void {
    if (endpoint && attempts.length > 0)
      this.#deps.diagnostics.announce("attempt", { endpoint, at: now, attempts, willRetry: next.kind === "retry" });
  }

  #followUp(lane: Lane, { next, revision }: Outcome, settlement: Settlement, messageId: string, dueAt: number): void {
    const { log, review } = this.#deps;
    const endpointId = lane.endpoint?.id;
    if (next.kind === "failed") log.warn({ endpointId, messageId, reason: next.reason }, "a delivery failed for good");
    else lane.nextAt = Math.min(lane.nextAt, "dueAt" in next ? next.dueAt : dueAt);
    if (settlement === "disabled") log.warn({ endpointId }, "an endpoint was disabled");
    // The endpoint may have been disabled or deleted. A claim then gives up its other deliveries now, and not when they
    // are due.
    if (settlement === "disabled" || (next.kind === "retry" && lane.endpoint?.revision !== revision))
      lane.changed = true;
    review(lane);
  }

  #forgetOne(): void {
    if (--this.#unsettled === 0) this.#onSettled?.();
  }
}
