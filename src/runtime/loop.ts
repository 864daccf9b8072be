import { messageOf } from "../domain/errors.js";
import { detached } from "./detached.js";
import type { Logger } from "./logger.js";

const RESTART_AFTER_MS = 250;

/** A step resolves to the milliseconds to wait before the next: 0 to go straight on, or Infinity to wait for `wake`. */
type Step = () => Promise<number>;

/** Background work that runs one step at a time, and carries on after a step has thrown. */
export class Loop {
  readonly name: string;
  /** Why the latest step failed. Health reports it until a step succeeds. */
  failure: string | undefined;
  readonly #step: Step;
  readonly #log: Logger;
  #running: Promise<void> | undefined;
  readonly #passing: (() => void)[] = [];
  #stopped = false;
  #woken = false;
  #interrupt: (() => void) | undefined;

  constructor(name: string, step: Step, log: Logger) {
    this.name = name;
    this.#step = step;
    this.#log = log;
  }

  get stopped(): boolean {
    return this.#stopped;
  }

  start(): void {
    this.#stopped = false;
    this.#running ??= detached(() => this.#run());
  }

  /** Runs the next step without waiting. A failing loop keeps its pause, so that it cannot spin. */
  wake(): void {
    this.#woken = true;
    if (this.failure === undefined) this.#interrupt?.();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#interrupt?.();
    await this.#running;
    this.#running = undefined;
    this.failure = undefined;
  }

  /** Resolves when a step that began after this call has found nothing more to do at once, or has failed, or the loop stops. */
  pass(): Promise<void> {
    if (this.#stopped) return Promise.resolve();
    const passed = new Promise<void>((resolve) => this.#passing.push(resolve));
    this.wake();
    return passed;
  }

  async #run(): Promise<void> {
    while (!this.#stopped) {
      this.#woken = false;
      const asked = this.#passing.length;
      const waitMs = await this.#attempt();
      if (waitMs > 0) for (const resolve of this.#passing.splice(0, asked)) resolve();
      if (waitMs > 0 && !this.#stopped && (!this.#woken || this.failure !== undefined)) await this.#sleep(waitMs);
      // Yielding lets the rest of this event-loop iteration add its work to the next step, and keeps a busy loop from
      // starving I/O.
      await new Promise(setImmediate);
    }
    for (const resolve of this.#passing.splice(0)) resolve();
  }

  async #attempt(): Promise<number> {
    try {
      const waitMs = await this.#step();
      if (this.failure !== undefined) this.#log.info({ loop: this.name }, "background work has resumed");
      this.failure = undefined;
      return waitMs;
    } catch (err) {
      if (this.failure === undefined)
        this.#log.error({ loop: this.name, err }, "background work failed, and will be tried again");
      this.failure = messageOf(err);
      return RESTART_AFTER_MS;
    }
  }

  async #sleep(ms: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#interrupt = resolve;
      if (ms !== Infinity) timer = setTimeout(resolve, ms);
    });
    this.#interrupt = undefined;
    clearTimeout(timer);
  }
}

/** A loop that runs while the process delivers, and what the worker needs to start and stop it cleanly. */
export interface BackgroundJob {
  loop: Loop;
  /** Resolves when the job is ready, so that the worker's `start` may return. It never rejects. */
  ready?(): Promise<void>;
  /** Lets another process take the job over at once. It never rejects. */
  release?(): Promise<void>;
  /** Says whether work is waiting that the loop has not begun. */
  hasWork?(): Promise<boolean>;
}
