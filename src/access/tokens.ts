import { hash, randomBytes } from "node:crypto";
import type { Static } from "typebox";
import { type CallOptions, type IdempotencyKey, idempotencyFor } from "../domain/idempotency.js";
import { mapPage, type Page, pageRequest } from "../domain/paging.js";
import { dateOf } from "../domain/records.js";
import { closed, ORDERED_PAGE_FIELDS, text } from "../domain/schemas.js";
import { checker, checkRef } from "../domain/validation.js";
import type { Context } from "../engine/context.js";
import type { Issued, TokenRecord } from "../store/shared/access/tokens.js";
import { TokenCache } from "./token-cache.js";

export const TokenInput = closed({ name: text(256, 1) });
const ListOptions = closed(ORDERED_PAGE_FIELDS);

const checkInput = checker(TokenInput);
const checkListOptions = checker(ListOptions);

/** An admin token of the REST API. Only its hash is stored. */
export interface Token {
  id: string;
  name: string;
  createdAt: Date;
  revokedAt: Date | null;
}

/** The admin tokens of the REST API. Each one allows every call. */
export interface Tokens {
  /**
   * Creates an admin token. Keep the `token` in the result, because it cannot be read again.
   *
   * @example
   * const { id, token } = await hooks.tokens.create({ name: "billing service" });
   */
  create(input: { name: string }, options?: CallOptions): Promise<Token & { token: string }>;
  /**
   * Lists the tokens, newest first, including those that have been revoked.
   *
   * @example
   * const { data } = await hooks.tokens.list({ limit: 20 });
   */
  list(options?: Static<typeof ListOptions>): Promise<Page<Token>>;
  /**
   * Revokes the token that has this id. Other processes stop accepting it within 100 ms.
   *
   * @example
   * await hooks.tokens.revoke(id);
   */
  revoke(id: string): Promise<void>;
  /** Checks a token. It resolves to the token's id, or to undefined if the token is unknown or revoked. */
  authenticate(token: string): Promise<string | undefined>;
  /** @internal Lists every token, with no paging. */
  all(): Promise<Token[]>;
  /** @internal Stores the token unless there has ever been one, and says whether it did. */
  adoptFirst(token: string): Promise<boolean>;
}

/** Makes a random token. It has no dot, because Svix's SDKs take what follows a dot for a region. */
export function newToken(prefix = "hwk_"): string {
  return prefix + randomBytes(32).toString("base64url");
}

/** A fast hash is enough for 256 random bits, and comparing hashes leaks nothing by its timing. */
export function hashToken(token: string): string {
  return hash("sha256", token);
}

/**
 * Gives a new token its id. If the call has an idempotency key, the token is also kept, encrypted, for as long as that
 * key is, so that a repeat of the call can return it.
 */
export function issue(
  { vault, newId }: Pick<Context, "vault" | "newId">,
  token: string,
  now: number,
  idempotency: IdempotencyKey | null,
): Issued {
  const id = newId("tok", now);
  return { id, createdAt: now, sealed: idempotency ? vault.seal(token, id) : "" };
}

function present(record: TokenRecord): Token {
  return { ...record, createdAt: new Date(record.createdAt), revokedAt: dateOf(record.revokedAt) };
}

export function createTokens(context: Pick<Context, "store" | "vault" | "clock" | "newId">): Tokens {
  const { store, vault, clock } = context;
  const cache = new TokenCache((hashed) => store.tokens.idByHash(hashed));

  function save(
    token: string,
    name: string,
    onlyIfFirst: boolean,
    idempotency: IdempotencyKey | null,
  ): Promise<Issued | null> {
    const issued = issue(context, token, clock.now(), idempotency);
    const keyFingerprint = vault.fingerprint;
    return store.tokens.create({ issued, name, hash: hashToken(token), onlyIfFirst, keyFingerprint, idempotency });
  }

  return {
    async create(input, options = {}) {
      const { name } = checkInput(input);
      const idempotency = idempotencyFor(options, "tokens.create", clock.now(), () => [name]);
      const fresh = newToken();
      const { id, createdAt, sealed } = (await save(fresh, name, false, idempotency)) as Issued;
      return {
        ...present({ id, name, createdAt, revokedAt: null }),
        token: idempotency ? vault.open(sealed, id) : fresh,
      };
    },

    adoptFirst: async (token) => (await save(token, "first start", true, null)) !== null,

    all: async () => (await store.tokens.list()).map(present),

    list: async (options = {}) =>
      mapPage(await store.tokens.page(pageRequest(checkListOptions(options), "descending", "tok")), present),

    async revoke(id) {
      await store.tokens.revoke(checkRef("token", id), clock.now());
      cache.forget();
    },

    authenticate: async (token) => cache.find(hashToken(token)),
  };
}
