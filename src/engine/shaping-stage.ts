import { HookwrightError } from "../domain/errors.js";
import type { EndpointRecord } from "../domain/records.js";
import type { Logger } from "../runtime/logger.js";
import type { Shaped, Shaper } from "../scripts/shaping.js";
import type { LeasedRun } from "../store/queue.js";
import type { Store } from "../store/store.js";

const PASSING = new Set(["store_unavailable", "overloaded", "closed"]);
// Without this wait, a delivery that cannot be shaped yet would be claimed and put back in a tight loop.
const PUT_BACK_AFTER_MS = 500;

interface ShapingStageDeps {
  shaper: Pick<Shaper, "applies" | "shape">;
  store: Pick<Store, "routing">;
  /** Says whether this process still has that node's lease. */
  holds(node: number): boolean;
  log: Logger;
}

/**
 * Runs an attempt's scripts before anything is sent. They may have to wait, so the lease is checked afterwards, and a
 * shutdown ends the wait.
 */
export class ShapingStage {
  readonly #deps: ShapingStageDeps;
  readonly #running = new Set<() => void>();
  #closed = false;

  constructor(deps: ShapingStageDeps) {
    this.#deps = deps;
  }

  applies(endpoint: EndpointRecord, run: LeasedRun): boolean {
    return this.#deps.shaper.applies(endpoint, run.message);
  }

  /**
   * Resolves to null if the delivery must go back as it was. Nothing has been sent, so that is safe even for
   * `at-most-once`.
   */
  async shape(endpoint: EndpointRecord, run: LeasedRun): Promise<Shaped | null> {
    if (this.#closed) return null;
    const { shaper, store, holds, log } = this.#deps;
    const exempt = (): Promise<boolean> => store.routing.skipsFilter(run.messageKey, run.endpointKey, run.run);
    let putBack = (): void => {};
    let timer: NodeJS.Timeout | undefined;
    try {
      const shaped = await new Promise<Shaped | null>((resolve, reject) => {
        putBack = () => resolve(null);
        this.#running.add(putBack);
        shaper.shape(endpoint, run.message, exempt).then(resolve, (err: unknown) => {
          if (!this.#running.has(putBack)) return;
          if (!(err instanceof HookwrightError && PASSING.has(err.code))) return reject(err);
          log.warn(
            { endpointId: endpoint.id, cause: err.message },
            "a delivery could not be shaped yet, and will wait",
          );
          timer = setTimeout(putBack, PUT_BACK_AFTER_MS);
        });
      });
      return holds(run.node) ? shaped : null;
    } finally {
      clearTimeout(timer);
      this.#running.delete(putBack);
    }
  }

  close(): void {
    this.#closed = true;
    for (const putBack of this.#running) putBack();
  }

  reopen(): void {
    this.#closed = false;
  }
}
