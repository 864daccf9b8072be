import { HookwrightError } from "../domain/errors.js";
import { SECOND } from "../domain/quantities.js";
import type { EndpointRecord } from "../domain/records.js";
import { isBefore, type Place } from "../domain/routing/feed.js";
import type { Clock } from "../runtime/clock.js";
import { detached } from "../runtime/detached.js";
import type { FeedState } from "../store/shared/feeds/feed-reads.js";
import type { Store } from "../store/store.js";

const MAX_WAITERS = 2000;
/** Each poller has its own limit, so that one customer cannot take every waiter. */
export const MAX_WAITERS_PER_POLLER = 50;
/**
 * The feeds are also read this often, to find deferred messages that have come due and to make up for a lost
 * notification.
 */
const LOOK_EVERY_MS = SECOND;

interface Waiter {
  poller: Pick<EndpointRecord, "key" | "revision" | "paused">;
  place: Place;
  end(outcome: boolean | Error): void;
}

function hasNews({ poller, place }: Waiter, state: FeedState | undefined, now: number): boolean {
  if (state?.revision !== poller.revision) return true;
  return !poller.paused && (isBefore(place, state.last) || (state.dueAt ?? Infinity) <= now);
}

/** Holds a process's long polls. One query at a time looks for all of them, and none runs while nobody waits. */
export class FeedWatcher {
  readonly #store: Pick<Store, "feeds" | "watch">;
  readonly #clock: Clock;
  readonly #waiters = new Map<number, Set<Waiter>>();
  readonly #notified = new Set<number>();
  #count = 0;
  #looking = false;
  #closed = false;
  #stopWatching: (() => void) | undefined;

  constructor(store: Pick<Store, "feeds" | "watch">, clock: Clock) {
    this.#store = store;
    this.#clock = clock;
  }

  /** Tells the endpoint's waiting readers that this process has committed something for them. */
  readonly notify = (endpointKey: number): void => {
    if (!this.#waiters.has(endpointKey)) return;
    this.#notified.add(endpointKey);
    if (!this.#looking) void this.#look();
  };

  /**
   * Resolves to true once the feed has something past `place`, or the poller has changed. It resolves to false if the
   * wait ends first.
   */
  async wait(poller: Waiter["poller"], place: Place, forMs: number, signal: AbortSignal | undefined): Promise<boolean> {
    if (this.#closed || signal?.aborted || forMs <= 0) return false;
    const others = this.#waiters.get(poller.key) ?? new Set();
    if (this.#count >= MAX_WAITERS || others.size >= MAX_WAITERS_PER_POLLER)
      throw new HookwrightError("overloaded", "Too many polls are waiting. Try again, or poll without wait.");

    return new Promise((resolve, reject) => {
      const giveUp = (): void => waiter.end(false);
      const timer = setTimeout(giveUp, forMs);
      const waiter: Waiter = {
        poller,
        place,
        end: (outcome) => {
          if (!others.delete(waiter)) return;
          clearTimeout(timer);
          signal?.removeEventListener("abort", giveUp);
          if (others.size === 0) this.#waiters.delete(poller.key);
          if (--this.#count === 0) this.#stopWatching?.();
          if (outcome instanceof Error) reject(outcome);
          else resolve(outcome);
        },
      };
      signal?.addEventListener("abort", giveUp);
      this.#waiters.set(poller.key, others.add(waiter));
      if (this.#count++ === 0) this.#watch();
      // Something may have committed since the caller read.
      this.notify(poller.key);
    });
  }

  close(): void {
    this.#closed = true;
    for (const waiters of this.#waiters.values()) for (const waiter of waiters) waiter.end(false);
  }

  #watch(): void {
    const notifyAll = (): void => {
      for (const key of this.#waiters.keys()) this.#notified.add(key);
      if (!this.#looking) void this.#look();
    };
    const unwatch = this.#store.watch("deliveries", notifyAll);
    const timer = detached(() => setInterval(notifyAll, LOOK_EVERY_MS));
    this.#stopWatching = () => {
      unwatch();
      clearInterval(timer);
    };
  }

  async #look(): Promise<void> {
    this.#looking = true;
    while (this.#notified.size > 0) {
      const keys = [...this.#notified];
      // The answer applies only to those who were waiting before the query began, since a later reader may have seen
      // newer rows.
      const waiters = keys.flatMap((key) => [...(this.#waiters.get(key) ?? [])]);
      this.#notified.clear();
      try {
        const states = new Map((await this.#store.feeds.states(keys)).map((state) => [state.endpointKey, state]));
        const now = this.#clock.now();
        for (const waiter of waiters) if (hasNews(waiter, states.get(waiter.poller.key), now)) waiter.end(true);
      } catch (error) {
        for (const waiter of waiters) waiter.end(error as Error);
      }
    }
    this.#looking = false;
  }
}
