import { type Static, Type } from "typebox";
import { entryFor } from "../domain/audit.js";
import { initialValues } from "../domain/audit-changes.js";
import { HookwrightError, ifFound, invalid, notFound } from "../domain/errors.js";
import { type CallOptions, type IdempotencyKey, idempotencyFor } from "../domain/idempotency.js";
import { mapPage, type Page, pageOf, pageRequest, scanOrder } from "../domain/paging.js";
import { grantedApp, requireScopes } from "../domain/principal.js";
import { DAY, parseDuration, SECOND } from "../domain/quantities.js";
import { dateOf } from "../domain/records.js";
import { closed, Duration, maybe, Name, ORDERED_PAGE_FIELDS, text } from "../domain/schemas.js";
import { ROLES, type Role, SCOPES, type Scope } from "../domain/scopes.js";
import { checker, checkRef, parsing } from "../domain/validation.js";
import { findOwner } from "../endpoints/lookup.js";
import type { Context } from "../engine/context.js";
import type { NewToken, Rights, TokenRecord } from "../store/shared/access/tokens.js";
import { hashToken, issue, newToken } from "./issuing.js";
import { scopesOf, type TokenHolders } from "./token-holders.js";

const MAX_APPS = 1000;
const MAX_LIFE_MS = 3660 * DAY;
const MAX_GRACE_MS = 30 * DAY;

export const RoleName = Type.Unsafe<Role>({ type: "string", enum: ROLES });
export const ScopeName = Type.Unsafe<Scope>({ type: "string", enum: SCOPES });

export const TokenInput = closed({
  name: text(256, 1),
  role: maybe(RoleName),
  scopes: maybe(Type.Array(ScopeName, { minItems: 1, maxItems: 100 })),
  apps: maybe(
    Type.Array(Name, { minItems: 1, maxItems: MAX_APPS, description: "Ids or uids. Default: all, and the sources." }),
  ),
  expiresIn: maybe(Duration),
});
/** What `tokens.create` takes. Give `role` or `scopes`, or neither for an admin's token. */
export type TokenInput = Static<typeof TokenInput>;

export const Revocation = closed({ grace: maybe(Duration) });
const ListOptions = closed(ORDERED_PAGE_FIELDS);

const checkInput = checker(TokenInput);
const checkRevocation = checker(Revocation);
const checkListOptions = checker(ListOptions);

/** A token of the REST API. Only its hash is stored. */
export interface Token {
  id: string;
  name: string;
  /** The role is null if the token was given scopes. */
  role: Role | null;
  scopes: Scope[];
  /** The ids of the only applications that it may use. Null means all of them, and the sources too. */
  apps: string[] | null;
  createdAt: Date;
  /** When it stops working, by its own expiry or by a revocation, with any grace period. */
  expiresAt: Date | null;
  revokedAt: Date | null;
  /** When it was last used, to the minute. */
  lastUsedAt: Date | null;
}

/** The tokens of the REST API. */
export interface Tokens {
  /**
   * Creates a token. Keep the `token` in the result, because it cannot be read again.
   *
   * @example
   * const { id, token } = await hooks.tokens.create({ name: "billing service", role: "publisher", expiresIn: "90d" });
   */
  create(input: TokenInput, options?: CallOptions): Promise<Token & { token: string }>;
  /**
   * Lists the tokens, newest first, including those that have ended.
   *
   * @example
   * const { data } = await hooks.tokens.list({ limit: 20 });
   */
  list(options?: Static<typeof ListOptions>): Promise<Page<Token>>;
  /**
   * Revokes the token that has this id. Other processes stop accepting it within 100 ms. With `grace`, it works for that
   * much longer, so that you have time to deploy its successor.
   *
   * @example
   * await hooks.tokens.revoke(id, { grace: "1h" });
   */
  revoke(id: string, options?: Static<typeof Revocation>): Promise<void>;
  /** Checks a token. It resolves to the token's id, or to undefined if the token is unknown or has ended. */
  authenticate(token: string): Promise<string | undefined>;
  /** @internal Says whether this is a stored token that has a lesser role, some applications, or an end. */
  isLimited(token: string): Promise<boolean>;
  /** @internal Lists every token, with no paging. */
  all(): Promise<Token[]>;
  /** @internal Stores the token as an admin's unless there has ever been one, and says whether it did. */
  adoptFirst(token: string): Promise<boolean>;
}

function present({ id, name, rights, createdAt, endsAt, revokedAt, lastUsedAt }: TokenRecord): Token {
  return {
    id,
    name,
    role: rights.role,
    scopes: [...scopesOf(rights)],
    apps: rights.apps,
    createdAt: new Date(createdAt),
    expiresAt: dateOf(endsAt),
    revokedAt: dateOf(revokedAt),
    lastUsedAt: dateOf(lastUsedAt),
  };
}

const durationOf = (field: string, given: string | null | undefined, minMs: number, maxMs: number): number | null =>
  typeof given === "string" ? parsing([field], () => parseDuration(given, minMs, maxMs)) : null;

export function createTokens(context: Context, holders: TokenHolders): Tokens {
  const { principal, store, vault, clock } = context;

  /** A principal who is limited to some applications knows only of the tokens that are limited to those. */
  function isWithinApps({ rights }: Pick<TokenRecord, "rights">): boolean {
    const { apps } = principal;
    return apps === null || !!rights.apps?.every((id) => grantedApp(apps, id));
  }

  async function idsOf(refs: string[]): Promise<string[]> {
    const ids = new Set<string>();
    for (const [index, ref] of refs.entries()) {
      const app = await ifFound(findOwner({ ...context, kind: "app" }, ref));
      if (!app && principal.apps)
        throw new HookwrightError("forbidden", `${JSON.stringify(ref)} is not one of this token's applications.`);
      if (!app) throw invalid(["apps", String(index)], `there is no application ${JSON.stringify(ref)}`, "not_found");
      ids.add(app.id);
    }
    return [...ids];
  }

  /** Works out a new token's rights, which may be no more than the principal's own. */
  async function rightsFrom({ role, scopes, apps }: TokenInput): Promise<Rights> {
    if (role && scopes) throw invalid(["scopes"], "cannot be given with role");
    const given = scopes
      ? { role: null, scopes: SCOPES.filter((scope) => scopes.includes(scope)) }
      : { role: role ?? "admin" };
    const rights = { ...given, apps: apps ? await idsOf(apps) : null } as Rights;
    requireScopes(principal, scopesOf(rights), "Making such a token");
    if (isWithinApps({ rights })) return rights;
    throw new HookwrightError(
      "forbidden",
      "This token is limited to some applications, so a token that it makes needs apps too.",
    );
  }

  function save(
    token: string,
    fields: Pick<NewToken, "name" | "rights" | "onlyIfFirst">,
    expiresAt: number | null,
    idempotency: IdempotencyKey | null,
  ): Promise<NewToken["issued"] | null> {
    const issued = { ...issue(context, token, clock.now(), idempotency), expiresAt };
    const target = { kind: "token", id: issued.id, name: fields.name };
    const given = initialValues({ name: fields.name, ...fields.rights, expiresAt: dateOf(expiresAt) });
    return store.tokens.create({
      ...fields,
      issued,
      hash: hashToken(token),
      keyFingerprint: vault.fingerprint,
      entry: entryFor(context, "token.create", target, given),
      idempotency,
    });
  }

  return {
    async create(input, options = {}) {
      const { name, expiresIn } = checkInput(input);
      const lifeMs = durationOf("expiresIn", expiresIn, SECOND, MAX_LIFE_MS);
      const rights = await rightsFrom(input);
      const now = clock.now();
      const end = Math.min(now + (lifeMs ?? Infinity), principal.grantsUntil ?? Infinity);
      // A plain admin token has the fingerprint that 0.1.0 stored, so a call that is repeated across an upgrade matches.
      const limited = rights.role !== "admin" || rights.apps !== null || lifeMs !== null;
      const idempotency = idempotencyFor(options, "tokens.create", now, () => [
        name,
        limited ? JSON.stringify([rights, lifeMs]) : "",
      ]);
      const fresh = newToken();
      const saved = await save(fresh, { name, rights, onlyIfFirst: false }, end === Infinity ? null : end, idempotency);
      const { id, createdAt, sealed, expiresAt = null } = saved as NewToken["issued"];
      return {
        ...present({ id, name, rights, createdAt, endsAt: expiresAt, revokedAt: null, lastUsedAt: null }),
        token: idempotency ? vault.open(sealed, id) : fresh,
      };
    },

    async adoptFirst(token) {
      const fields = { name: "first start", rights: { role: "admin", apps: null }, onlyIfFirst: true } as const;
      return (await save(token, fields, null, null)) !== null;
    },

    isLimited: (token) => store.tokens.isLimited(hashToken(token)),

    all: async () => (await store.tokens.list()).map(present),

    async list(options = {}) {
      const page = pageRequest(checkListOptions(options), "descending", "tok");
      await holders.noted();
      if (principal.apps === null) return mapPage(await store.tokens.page(page), present);
      const [ascending, { from }] = [scanOrder(page) === "ascending", page];
      const known = (await store.tokens.list()).filter(isWithinApps);
      const rest = known.filter(({ id }) => from === null || (ascending ? id > from : id < from));
      return mapPage(
        pageOf(ascending ? rest : rest.reverse(), page, ({ id }) => id),
        present,
      );
    },

    async revoke(id, options = {}) {
      const graceMs = durationOf("grace", checkRevocation(options).grace, 0, MAX_GRACE_MS);
      const token = await store.tokens.get(checkRef("token", id));
      if (!token || !isWithinApps(token)) throw notFound("token", id);
      const now = clock.now();
      const entry = entryFor(context, "token.revoke", { kind: "token", id, name: token.name });
      await store.tokens.revoke(id, now, graceMs ? now + graceMs : null, entry);
      holders.forget();
    },

    authenticate: async (token) => (await holders.find(token))?.id,
  };
}
