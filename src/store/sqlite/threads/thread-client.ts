import { createRequire } from "node:module";
import { nextTick } from "node:process";
import { Worker } from "node:worker_threads";
import { closedError, HookwrightError } from "../../../domain/errors.js";
import { type Acceptance, weightOf } from "../../accepting.js";
import { GATHER_RESULTS_MS, MAX_BATCH_WEIGHT } from "../../batching.js";
import type { Outcome } from "../../queue.js";
import type { StoreRequest } from "../../shared/operations.js";
import { LOCK_WAIT_MS } from "../connection.js";
import {
  type FromThread,
  isFailed,
  type Reply,
  type Signal,
  sharedNow,
  type ThreadData,
  type ToThread,
  toError,
} from "./calls.js";
import { pack } from "./packing.js";

// While one batch commits, the next is already with the thread, so that it never idles.
const MAX_BATCHES_IN_FLIGHT = 2;

interface Waiter {
  call: StoreRequest;
  since: number;
  resolve(value: unknown): void;
  reject(error: Error): void;
}

const canWait = ([, method, [outcome]]: StoreRequest): boolean => method === "settle" && !(outcome as Outcome).inLine;

/** Sends calls to a database thread. All that arrive while it is busy travel, and commit, together. */
export class ThreadClient {
  readonly #data: ThreadData;
  readonly #notify: (event: Signal) => void;
  readonly #queued: Waiter[] = [];
  readonly #inFlight: Waiter[][] = [];
  readonly #gathered: Waiter[] = [];
  #gathering: NodeJS.Timeout | undefined;
  #worker: Worker | undefined;
  #flushing = false;
  #closed: Promise<void> | undefined;
  #onIdle: (() => void) | undefined;

  constructor(data: ThreadData, notify: (event: Signal) => void) {
    this.#data = data;
    this.#notify = notify;
  }

  call(call: StoreRequest): Promise<unknown> {
    if (this.#closed) return Promise.reject(closedError());
    return new Promise((resolve, reject) => {
      const waiter = { call, since: performance.now(), resolve, reject };
      if (this.#gathering && canWait(call)) return void this.#gathered.push(waiter);
      // Requests that have ended must not count against `maxInFlight`.
      if (call[1] === "claim") this.#stopGathering();
      // A heartbeat must not run out behind a flood of publishes.
      if (call[1] === "renew") this.#queued.unshift(waiter);
      else this.#queued.push(waiter);
      this.#flushSoon();
    });
  }

  close(): Promise<void> {
    this.#closed ??= (async (): Promise<void> => {
      this.#stopGathering();
      if (!this.#idle) await new Promise<void>((resolve) => (this.#onIdle = resolve));
      const worker = this.#worker;
      if (!worker) return;
      worker.ref();
      worker.postMessage("close" satisfies ToThread);
      await new Promise((resolve) => worker.once("exit", resolve));
    })();
    return this.#closed;
  }

  get #idle(): boolean {
    return this.#queued.length === 0 && this.#inFlight.length === 0;
  }

  #stopGathering(): void {
    clearTimeout(this.#gathering);
    this.#gathering = undefined;
    if (this.#gathered.length === 0) return;
    for (const waiter of this.#gathered.splice(0)) this.#queued.push(waiter);
    this.#flushSoon();
  }

  // No timer: a lone call leaves at the end of this turn of the event loop, with whatever else the turn brought.
  #flushSoon(): void {
    if (this.#flushing || this.#inFlight.length >= MAX_BATCHES_IN_FLIGHT) return;
    this.#flushing = true;
    setImmediate(() => {
      this.#flushing = false;
      this.#flush();
    });
  }

  #flush(): void {
    while (this.#queued.length > 0 && this.#inFlight.length < MAX_BATCHES_IN_FLIGHT) {
      let [count, weight, since, settles] = [0, 0, Infinity, false];
      for (let next = this.#queued[0]; next && weight < MAX_BATCH_WEIGHT; next = this.#queued[++count]) {
        weight += next.call[1] === "accept" ? weightOf(next.call[2][0] as Acceptance) : 1;
        since = Math.min(since, next.since);
        settles ||= canWait(next.call);
      }
      if (settles && !this.#closed) this.#gathering ??= setTimeout(() => this.#stopGathering(), GATHER_RESULTS_MS);
      this.#send(this.#queued.splice(0, count), sharedNow() + LOCK_WAIT_MS - (performance.now() - since));
    }
  }

  #send(waiters: Waiter[], deadline: number): void {
    try {
      this.#worker ??= this.#spawn();
      this.#worker.postMessage({
        packedCalls: pack(waiters.map((waiter) => waiter.call)),
        deadline,
      } satisfies ToThread);
      this.#inFlight.push(waiters);
      this.#worker.ref();
    } catch (error) {
      // An argument that cannot be cloned, such as a Proxy, must fail alone.
      if (waiters.length > 1) for (const waiter of waiters) this.#send([waiter], deadline);
      else waiters[0]?.reject(error as Error);
      this.#carryOn();
    }
  }

  #spawn(): Worker {
    // The host's own flags, such as --input-type or a loader, are not for this thread.
    const entry = createRequire(import.meta.url).resolve("#sqlite-thread");
    const worker = new Worker(entry, { workerData: this.#data, execArgv: [] });
    let cause: Error | undefined;
    worker.on("message", (message: FromThread) =>
      Array.isArray(message) ? this.#answer(message) : this.#notify(message),
    );
    worker.on("error", (error: Error) => (cause = error));
    worker.on("exit", () => this.#lose(cause));
    return worker;
  }

  #answer(replies: Reply[]): void {
    this.#inFlight.shift()?.forEach((waiter, index) => {
      const reply = replies[index];
      if (isFailed(reply)) waiter.reject(toError(reply.failure));
      else waiter.resolve(reply);
    });
    // Callers that were waiting make their next calls now. A tick runs after those, and before any I/O that they began.
    queueMicrotask(() => nextTick(() => this.#flush()));
    this.#carryOn();
  }

  /** The next call starts a new thread. */
  #lose(cause: Error | undefined): void {
    this.#worker = undefined;
    const lost = this.#inFlight.splice(0).flat();
    const message = `The database thread stopped: ${cause?.message ?? "it exited"}.`;
    for (const waiter of lost) waiter.reject(new HookwrightError("store_unavailable", message, { cause }));
    if (lost.length > 0) this.#notify("uncertain");
    this.#carryOn();
  }

  #carryOn(): void {
    if (this.#queued.length > 0) this.#flushSoon();
    if (!this.#idle) return;
    // An idle thread must not keep a script that only publishes from ending.
    this.#worker?.unref();
    this.#onIdle?.();
  }
}
