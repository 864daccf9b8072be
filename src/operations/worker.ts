import { setTimeout as sleep } from "node:timers/promises";
import type { Sender } from "../delivery/http/sender.js";
import type { Loop } from "../delivery/loop.js";
import type { Scheduler } from "../delivery/scheduling/scheduler.js";
import { closedError, HookwrightError } from "../domain/errors.js";

const CHECK_EVERY_MS = 20;
// For recording the requests that were cut off.
const OVERRUN_MS = 2000;

export interface Chore {
  loop: Loop;
  /** Lets another process take it up at once. Never rejects. */
  release?(): Promise<void>;
  /** Whether work is waiting that its loop has left alone. */
  hasWork?(): Promise<boolean>;
}

/** All the background work of a process: for as long as it lives, or for one bounded run. */
export class Worker {
  readonly #scheduler: Scheduler;
  readonly #sender: Sender;
  readonly #chores: readonly Chore[];
  readonly #closing = new AbortController();
  #started: Promise<void> | undefined;
  #run: Promise<{ done: boolean }> | undefined;
  #stopping: Promise<void> | undefined;

  constructor(scheduler: Scheduler, sender: Sender, chores: readonly Chore[]) {
    this.#scheduler = scheduler;
    this.#sender = sender;
    this.#chores = chores;
  }

  get loops(): Loop[] {
    return [...this.#scheduler.loops, ...this.#chores.map(({ loop }) => loop)];
  }

  async start(): Promise<void> {
    while (this.#run) await this.#run.catch(() => {});
    await this.#start();
  }

  /** A call that overlaps another shares its run. The last `graceMs` of the time are for requests to end in. */
  async runDue(forMs: number, graceMs: number): Promise<{ done: boolean }> {
    if (!this.#run && this.#started) {
      throw new HookwrightError(
        "conflict",
        "This Hookwright has been started, and delivers by itself. runDue is in place of start.",
      );
    }
    this.#run ??= this.#runDue(forMs, graceMs).finally(() => (this.#run = undefined));
    // The host will freeze or kill this call, so a database that has gone silent must not keep it waiting.
    let timer: NodeJS.Timeout | undefined;
    const overdue = new Promise<never>((_, reject) => {
      const error = (): Error =>
        new HookwrightError("store_unavailable", "The database did not answer before the time was up.");
      timer = setTimeout(() => reject(error()), forMs + OVERRUN_MS);
    });
    return Promise.race([this.#run, overdue]).finally(() => clearTimeout(timer));
  }

  /** `accepted` resolves when publishers can hand the scheduler nothing more. */
  async close(graceMs: number, accepted: Promise<void>): Promise<void> {
    this.#closing.abort();
    await Promise.all([accepted, ...this.#chores.map(({ loop }) => loop.stop())]);
    const deadline = setTimeout(() => this.#sender.close(), graceMs);
    await Promise.allSettled([this.#stop(graceMs), this.#run]);
    clearTimeout(deadline);
  }

  #start(): Promise<void> {
    if (this.#closing.signal.aborted) throw closedError();
    this.#sender.reopen();
    this.#started ??= this.#scheduler.start().then(
      () => {
        for (const { loop } of this.#chores) loop.start();
      },
      (error: unknown) => {
        this.#started = undefined;
        throw error;
      },
    );
    return this.#started;
  }

  #stop(graceMs: number): Promise<void> {
    this.#stopping ??= (async (): Promise<void> => {
      await this.#started?.catch(() => {});
      const deadline = setTimeout(() => this.#sender.close(), graceMs);
      // Chores first: the relay may be about to hand the scheduler what it has just committed.
      await Promise.all(this.#chores.map(({ loop, release }) => loop.stop().then(release)));
      await this.#scheduler.stop();
      clearTimeout(deadline);
      this.#sender.close();
      this.#started = this.#stopping = undefined;
    })();
    return this.#stopping;
  }

  async #runDue(forMs: number, graceMs: number): Promise<{ done: boolean }> {
    const endsAt = performance.now() + forMs;
    const over = new AbortController();
    const timeUp = sleep(forMs - graceMs, false, { signal: over.signal }).catch(() => false);
    const end = (): void => over.abort();
    this.#closing.signal.addEventListener("abort", end);
    try {
      await this.#start();
      const done = await Promise.race([this.#untilIdle(over.signal), timeUp]);
      const failing = this.loops.find(({ failure }) => failure !== undefined);
      if (failing) throw new HookwrightError("store_unavailable", `The ${failing.name} is failing. ${failing.failure}`);
      return { done };
    } finally {
      end();
      this.#closing.signal.removeEventListener("abort", end);
      await this.#stop(Math.max(0, endsAt - performance.now()));
    }
  }

  async #untilIdle(over: AbortSignal): Promise<boolean> {
    while (!over.aborted) {
      await Promise.all(this.#chores.map(({ loop }) => loop.pass()));
      const waiting = await Promise.all(this.#chores.map(({ hasWork }) => hasWork?.()));
      if (!waiting.includes(true) && !(await this.#scheduler.hasWork())) return true;
      await sleep(CHECK_EVERY_MS);
    }
    return false;
  }
}
