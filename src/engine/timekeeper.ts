import { MINUTE, SECOND } from "../domain/quantities.js";
import type { Clock } from "../runtime/clock.js";
import { LATE_WRITES_MS, type StepReadings, trustedTime } from "../runtime/clock-jumps.js";
import type { Logger } from "../runtime/logger.js";
import type { BackgroundJob } from "../runtime/loop.js";
import { Loop } from "../runtime/loop.js";
import type { Store } from "../store/store.js";

const LOOK_EVERY_MS = SECOND / 2;
const NOTE_EVERY_MS = MINUTE;
/** A smaller step back is ignored, since it delays work by no more than this. */
const MIN_STEP_BACK_MS = 2 * SECOND;
const REWIND_LATE_EVERY_MS = 10 * SECOND;

interface TimekeeperDeps {
  timekeeping: Store["timekeeping"];
  clock: Clock;
  /** True for a clock that the host has given, which is meant to jump as a test's does. */
  trustsJumps: boolean;
  log: Logger;
  /** Is called after the stored times have been moved back, which makes those in memory wrong. */
  onRewound(): void;
}

/** Keeps work from stalling when the clock steps back, and from expiring when it jumps ahead. */
export class Timekeeper implements BackgroundJob {
  readonly loop: Loop;
  readonly #deps: TimekeeperDeps;
  #trusted = 0;
  #notedAt = 0;
  #latest = 0;
  #writeNotedAt = -Infinity;
  /** A recent step back, and when to look next for what has been written by the time before it. */
  #late: { step: StepReadings; lookAt: number } | undefined;

  constructor(deps: TimekeeperDeps) {
    this.#deps = deps;
    this.loop = new Loop("timekeeper", () => this.#step(), deps.log);
  }

  readonly ready = (): Promise<void> => this.loop.pass();

  /** Gives the time by which things may expire or be deleted. That is 0 until the database has been asked. */
  readonly trustedTime = (now: number): number => (this.#deps.trustsJumps ? now : trustedTime(this.#trusted, now));

  /**
   * Tells the database what time this process is about to write by. The loop's readings are not enough, since a process may
   * die before its next one, or may not deliver at all. The clock could then step back from a time that nobody knows of.
   */
  readonly beforeWrite = (): void => {
    const now = this.#deps.clock.now();
    if (Math.abs(now - this.#writeNotedAt) < NOTE_EVERY_MS) return;
    this.#writeNotedAt = now;
    // The write does not wait for the note. If the note fails, the next write tries again.
    this.#deps.timekeeping.noteWrite(now).catch(() => (this.#writeNotedAt = -Infinity));
  };

  async #step(): Promise<number> {
    const { timekeeping, clock } = this.#deps;
    if (Math.abs(clock.now() - this.#notedAt) >= NOTE_EVERY_MS) {
      const now = clock.now();
      // The reading is kept even if the database is away, or a step back from it would go unnoticed.
      this.#latest = Math.max(this.#latest, now);
      const { previous, trusted, steppedBack } = await timekeeping.recordReading(now);
      [this.#notedAt, this.#trusted, this.#latest] = [now, trusted, Math.max(this.#latest, previous)];
      if (steppedBack) this.#late = { step: steppedBack, lookAt: steppedBack.to + REWIND_LATE_EVERY_MS };
    }
    const now = clock.now();
    if (this.#latest - now >= MIN_STEP_BACK_MS) await this.#rewind(this.#latest, this.#latest - now);
    this.#latest = now;
    if (this.#late && now >= this.#late.lookAt) await this.#rewindLate(this.#late.step, now);
    return LOOK_EVERY_MS;
  }

  async #rewind(from: number, byMs: number): Promise<void> {
    const { timekeeping, clock, log, onRewound } = this.#deps;
    log.warn({ byMs }, "the clock has stepped back, so waiting work is moved back with it");
    await timekeeping.rewindLimits({ now: clock.now(), byMs });
    for (let key: number | null = 0; key !== null && !this.loop.stopped; )
      key = await timekeeping.rewindDeliveries({ now: clock.now(), byMs }, key);
    if (!this.loop.stopped) await timekeeping.endRewind(from);
    onRewound();
  }

  /**
   * Processes notice a step at different moments, so one may write by the old time after the others have rewound. It cannot
   * be left to mend that itself, since it may only accept, or may die first.
   */
  async #rewindLate(step: StepReadings, now: number): Promise<void> {
    const { timekeeping, clock, onRewound } = this.#deps;
    // Once the clock has reached the old time again, nothing that it wrote is too far ahead.
    if (now < step.from) {
      await timekeeping.rewindLateLimits(step, now);
      for (let key: number | null = 0; key !== null && !this.loop.stopped; )
        key = await timekeeping.rewindLateDeliveries(step, clock.now(), key);
      onRewound();
    }
    this.#late = now < step.to + LATE_WRITES_MS ? { step, lookAt: now + REWIND_LATE_EVERY_MS } : undefined;
  }
}
