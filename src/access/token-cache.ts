// Spares a lookup on nearly every request. It is also how long another process takes to notice a revocation.
const CACHE_FOR_MS = 100;
const MAX_CACHED = 10_000;

/** Remembers for a moment what a token's hash was found to be. */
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

  /** A lookup that is under way fills the old map, so it cannot bring back what has just been revoked. */
  forget(): void {
    this.#known = new Map();
  }
}
