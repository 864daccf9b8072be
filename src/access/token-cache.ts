// This short time saves a lookup on nearly every request. It is also how long other processes take to see a revocation.
const CACHE_FOR_MS = 100;
const MAX_CACHED = 10_000;

/** Remembers for a moment what the store holds for a token's hash. An unknown token is not remembered. */
export class TokenCache<Found> {
  #known = new Map<string, { found: Found; until: number }>();
  readonly #lookUp: (hash: string) => Promise<Found | undefined>;

  constructor(lookUp: (hash: string) => Promise<Found | undefined>) {
    this.#lookUp = lookUp;
  }

  async find(hash: string): Promise<Found | undefined> {
    const [known, askedAt] = [this.#known, performance.now()];
    const entry = known.get(hash);
    if (entry && askedAt < entry.until) return entry.found;
    const found = await this.#lookUp(hash);
    if (known.size >= MAX_CACHED) known.clear();
    if (found === undefined) known.delete(hash);
    else known.set(hash, { found, until: askedAt + CACHE_FOR_MS });
    return found;
  }

  /** Empties the cache. The map is replaced, so that a lookup under way cannot bring back a token that was just revoked. */
  forget(): void {
    this.#known = new Map();
  }
}
