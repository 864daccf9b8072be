import type { EndpointRecord, OwnerKind, OwnerRecord } from "../../domain/records.js";
import type { Store } from "../../store/store.js";

/** Counted in owners plus endpoints. */
const MAX_CACHED = 50_000;

export interface Routes {
  owner: OwnerRecord;
  endpoints: EndpointRecord[];
}

/** Owners and their enabled endpoints. An entry may be stale: the commit checks its version, and it is then dropped. */
export class RouteCache {
  readonly #store: Pick<Store, "owners" | "endpoints">;
  readonly #kind: OwnerKind;
  readonly #entries = new Map<string, { routes: Promise<Routes>; size: number }>();
  #size = 0;

  constructor(store: Pick<Store, "owners" | "endpoints">, kind: OwnerKind) {
    this.#store = store;
    this.#kind = kind;
  }

  get(ref: string): Promise<Routes> {
    const cached = this.#entries.get(ref);
    if (cached) return cached.routes;
    const entry = { routes: this.#load(ref), size: 0 };
    this.#entries.set(ref, entry);
    entry.routes.then(
      ({ endpoints }) => {
        if (this.#entries.get(ref) !== entry) return;
        entry.size = endpoints.length + 1;
        this.#size += entry.size;
        for (const [oldest, { routes }] of this.#entries) {
          if (this.#size <= MAX_CACHED) break;
          this.drop(oldest, routes);
        }
      },
      () => this.drop(ref, entry.routes),
    );
    return entry.routes;
  }

  /** Only if it is still that one, so that many stale publishes cause one reload. */
  drop(ref: string, routes: Promise<Routes>): void {
    const entry = this.#entries.get(ref);
    if (entry?.routes !== routes) return;
    this.#entries.delete(ref);
    this.#size -= entry.size;
  }

  async #load(ref: string): Promise<Routes> {
    // The version is read first, so a change in between makes the entry stale, never wrong.
    const owner = await this.#store.owners.get(this.#kind, ref);
    return { owner, endpoints: await this.#store.endpoints.enabled(owner.key) };
  }
}
