import { hash, randomBytes } from "node:crypto";
import { closed, text } from "../domain/fields.js";
import { checker } from "../domain/validation.js";
import { type Context, checkRef, dateOf } from "../messages/context.js";

// Spares a lookup on nearly every request. It is also how long another process takes to notice a revocation.
const TRUST_FOR_MS = 100;

const checkInput = checker(closed({ name: text(256, 1) }));

/** An admin token of the REST API. Only its hash is stored. */
export interface Token {
  id: string;
  name: string;
  createdAt: Date;
  revokedAt: Date | null;
}

export interface Tokens {
  /** `token` is shown this once. */
  create(input: { name: string }): Promise<Token & { token: string }>;
  list(): Promise<Token[]>;
  revoke(id: string): Promise<void>;
  /** Resolves to the token's id, or to undefined if it is unknown or revoked. */
  authenticate(token: string): Promise<string | undefined>;
  /** @internal Stores the token unless there has ever been one, and says whether it did. */
  adoptFirst(token: string): Promise<boolean>;
}

/** It has no dot, because Svix's SDKs read a region after one. */
export function newToken(): string {
  return `hwk_${randomBytes(32).toString("base64url")}`;
}

/** A fast hash is enough for 256 random bits, and comparing hashes leaks nothing by its timing. */
export function hashToken(token: string): string {
  return hash("sha256", token);
}

export function createTokens({ store, clock, newId }: Pick<Context, "store" | "clock" | "newId">): Tokens {
  const trusted = new Map<string, { id: string; until: number }>();

  async function save(token: string, name: string, onlyIfFirst: boolean): Promise<Token & { stored: boolean }> {
    const now = clock.now();
    const id = newId("tok", now);
    const stored = await store.tokens.create({ id, name, hash: hashToken(token), now, onlyIfFirst });
    return { id, name, createdAt: new Date(now), revokedAt: null, stored };
  }

  return {
    async create(input) {
      const token = newToken();
      const { stored: _, ...saved } = await save(token, checkInput(input).name, false);
      return { ...saved, token };
    },

    adoptFirst: async (token) => (await save(token, "first start", true)).stored,

    list: async () =>
      (await store.tokens.list()).map((each) => ({
        ...each,
        createdAt: new Date(each.createdAt),
        revokedAt: dateOf(each.revokedAt),
      })),

    async revoke(id) {
      await store.tokens.revoke(checkRef("token", id), clock.now());
      trusted.clear();
    },

    async authenticate(token) {
      const hashed = hashToken(token);
      const askedAt = performance.now();
      const known = trusted.get(hashed);
      if (known && askedAt < known.until) return known.id;
      const id = await store.tokens.idByHash(hashed);
      if (id === undefined) trusted.delete(hashed);
      else trusted.set(hashed, { id, until: askedAt + TRUST_FOR_MS });
      return id;
    },
  };
}
