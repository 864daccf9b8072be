import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { keepLooking } from "../looking.js";
import type { Watched } from "../store.js";
import type { Ask } from "./connections.js";

// One statement looks for both deliveries and outbox rows, since this is most of what an idle node does.
const LOOK = `SELECT json_build_array(last_value + is_called::integer,
  (SELECT id FROM hookwright.outbox WHERE refused_at IS NULL ORDER BY id LIMIT 1)) FROM hookwright.wakeups`;
const RAISE_AT_MOST_EVERY_MS = 25;

/**
 * Tells other nodes that there may be work, by raising a sequence that they poll. It only cuts latency, since they list
 * the backlogs every few seconds anyway. NOTIFY would take a lock on the whole cluster, and LISTEN does not pass
 * through a pooler in transaction mode.
 */
export class Wakeups {
  readonly #ask: Ask;
  readonly #watchers = new EventEmitter<Record<Watched, []>>();
  #stopLooking: (() => void) | undefined;
  #seen: number | undefined;
  #raising: Promise<void> | undefined;
  #again = false;
  #raisedAt = -Infinity;

  constructor(ask: Ask) {
    this.#ask = ask;
  }

  /** Call this after the commit, or a node could look before there is anything to see. */
  readonly raise = (): void => {
    this.#again = true;
    this.#raising ??= this.#raiseWhileAsked();
  };

  async flush(): Promise<void> {
    await this.#raising;
  }

  watch(what: Watched, changed: () => void): () => void {
    this.#watchers.on(what, changed);
    this.#stopLooking ??= keepLooking(() => this.#look());
    return () => {
      if (this.#watchers.off(what, changed).eventNames().length > 0) return;
      this.#stopLooking?.();
      this.#stopLooking = undefined;
    };
  }

  async #look(): Promise<boolean> {
    const [raised, outboxRow] = await this.#ask<[number, number | null]>(LOOK, []);
    const changed = raised !== this.#seen;
    this.#seen = raised;
    if (changed) this.#watchers.emit("deliveries");
    if (outboxRow !== null) this.#watchers.emit("outbox");
    return changed || outboxRow !== null;
  }

  async #raiseWhileAsked(): Promise<void> {
    while (this.#again) {
      const restMs = this.#raisedAt + RAISE_AT_MOST_EVERY_MS - performance.now();
      if (restMs > 0) await sleep(restMs);
      this.#again = false;
      this.#raisedAt = performance.now();
      await this.#ask("SELECT nextval('hookwright.wakeups')", []).catch(() => {});
    }
    this.#raising = undefined;
  }
}
