import { SECOND } from "../../domain/quantities.js";
import type { EndpointRecord } from "../../domain/records.js";
import type { Store } from "../../store/store.js";
import { type Contract, Contracts, type Downgradable, type Downgrades } from "./contracts.js";

const MAX_AGE_MS = SECOND;

/** This process's copy of the event types' versions. The copy may be stale, so each commit checks its stamp. */
export class ContractCache {
  readonly #store: Pick<Store, "catalogue">;
  readonly #monotonicMs: () => number;
  // Every database starts with no versions at stamp 0, so this copy can be stale but never wrong.
  #cached = new Contracts(0, new Map());
  #confirmedAt = -Infinity;
  #last: Promise<unknown> = Promise.resolve();
  #next: Promise<Contracts> | undefined;

  constructor(store: Pick<Store, "catalogue">, monotonicMs = (): number => performance.now()) {
    this.#store = store;
    this.#monotonicMs = monotonicMs;
  }

  get cached(): Contracts {
    return this.#cached;
  }

  get #isRecent(): boolean {
    return this.#monotonicMs() - this.#confirmedAt < MAX_AGE_MS;
  }

  /**
   * Gives a copy with every change that was committed before this call. Callers share reads, and are answered in order.
   */
  fresh(): Promise<Contracts> {
    if (this.#next) return this.#next;
    const next = this.#last.then(() => {
      this.#next = undefined;
      return this.#read();
    });
    this.#next = next;
    this.#last = next.catch(() => {});
    return next;
  }

  /** Reads a fresh copy, and never rejects, since a commit finds out if the copy has stayed stale. */
  async refresh(): Promise<void> {
    await this.fresh().catch(() => {});
  }

  /** Starts a refresh for a caller that cannot wait, so that its later calls find a newer copy. */
  refreshIfOld(): void {
    if (!this.#isRecent) void this.refresh();
  }

  /**
   * Gives the downgrades from a copy that knows the message's version and the endpoint's stamp. A corrected script may
   * take a second to apply.
   */
  async downgradesFor(endpoint: Pick<EndpointRecord, "settings">, message: Downgradable): Promise<Downgrades> {
    if (message.apiVersion === null) return { version: null, scripts: [] };
    const cached = this.#cached;
    const suffices = this.#isRecent && cached.stamp >= endpoint.settings.catalogueStamp && cached.knows(message);
    return (suffices ? cached : await this.fresh()).downgradesFor(endpoint, message);
  }

  async #read(): Promise<Contracts> {
    const [before, startedAt] = [this.#cached, this.#monotonicMs()];
    // The stamp is read first, so a change between the two reads makes the copy stale, and never wrong.
    const stamp = await this.#store.catalogue.stamp();
    if (stamp !== before.stamp) {
      // The stamp goes back only if the database has been restored, and then nothing of the copy can be kept.
      const rows = await this.#store.catalogue.listVersioned(stamp > before.stamp ? before.stamp : 0);
      const types = new Map<string, readonly Contract[]>();
      for (const { name, versions } of rows) {
        const known = versions ?? before.types.get(name);
        if (known) types.set(name, known);
      }
      this.#cached = new Contracts(stamp, types);
    }
    this.#confirmedAt = startedAt;
    return this.#cached;
  }
}
