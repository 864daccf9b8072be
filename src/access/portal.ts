import { type Static, Type } from "typebox";
import { attributionFor, entryFor, linkTarget, ownerTarget } from "../domain/audit.js";
import { initialValues } from "../domain/audit-changes.js";
import { HookwrightError, invalid } from "../domain/errors.js";
import { type CallOptions, idempotencyFor } from "../domain/idempotency.js";
import { hasEveryScope, hasScope, type Principal, requireScopes } from "../domain/principal.js";
import { DAY, HOUR, SECOND } from "../domain/quantities.js";
import type { OwnerKind } from "../domain/records.js";
import { closed, maybe, Name, text } from "../domain/schemas.js";
import { SCOPES, type Scope } from "../domain/scopes.js";
import { checker } from "../domain/validation.js";
import { findOwner } from "../endpoints/lookup.js";
import type { Context } from "../engine/context.js";
import type { Clock } from "../runtime/clock.js";
import type { PortalTokenRecord } from "../store/shared/access/portal-tokens.js";
import { hashToken, issue, newToken } from "./issuing.js";
import { TokenCache } from "./token-cache.js";

export const PORTAL_TOKEN_PREFIX = "hwc_";

export const CAPABILITIES = [
  "ViewBase",
  "ViewEndpointSecret",
  "ManageEndpointSecret",
  "ManageTransformations",
  "CreateAttempts",
  "ManageEndpoint",
] as const;
/** Something that a portal link may allow. */
export type Capability = (typeof CAPABILITIES)[number];

/** The capabilities that each capability implies. */
const INCLUDES: Partial<Record<Capability, Capability[]>> = {
  ManageEndpoint: ["ManageEndpointSecret", "ViewEndpointSecret"],
  ManageEndpointSecret: ["ViewEndpointSecret"],
};

/** The scopes that someone needs in order to give a link each capability. */
const NEEDS: Record<Capability, Scope[]> = {
  ViewBase: ["read"],
  ViewEndpointSecret: ["secrets"],
  ManageEndpointSecret: ["secrets"],
  ManageTransformations: ["write", "secrets", "payloads"],
  CreateAttempts: ["replay"],
  ManageEndpoint: ["write", "secrets"],
};

const MAX_SECONDS = (7 * DAY) / SECOND;
const SessionId = text(256, 1);

export const SourcePortalInput = closed({
  expiry: maybe(Type.Integer({ minimum: 60, maximum: MAX_SECONDS, description: "Seconds. An hour by default." })),
  readOnly: maybe(Type.Boolean()),
  sessionId: maybe(SessionId),
});
/** How long a source's portal link lasts. The link is read-only, whatever `readOnly` says. */
export type SourcePortalInput = Static<typeof SourcePortalInput>;

export const PortalInput = closed({
  ...SourcePortalInput.properties,
  capabilities: maybe(Type.Array(Type.Enum([...CAPABILITIES]), { maxItems: 100 })),
  featureFlags: maybe(Type.Array(Name, { maxItems: 100 })),
});
/** What a portal link allows, and for how long. By default it allows all that its maker may do, for an hour. */
export type PortalInput = Static<typeof PortalInput>;

export const PortalExpiry = closed({
  expiry: maybe(Type.Integer({ minimum: 0, maximum: MAX_SECONDS, description: "Seconds from now. 0 by default." })),
  sessionIds: maybe(Type.Array(SessionId, { maxItems: 1000 })),
});
/** Which portal tokens to end, and when. By default all of them end at once. */
export type PortalExpiry = Static<typeof PortalExpiry>;

const checkInput = checker(PortalInput);
const checkSourceInput = checker(SourcePortalInput);
const checkExpiry = checker(PortalExpiry);

/** A link that lets a customer into the portal. `url` opens its pages, and `token` is for calling the REST API. */
export interface PortalLink {
  token: string;
  url: string;
  expiresAt: Date;
}

/** What a portal token stands for: whose it is, what it allows, and when it ends. */
export interface PortalSession {
  id: string;
  owner: { kind: OwnerKind; id: string; uid: string | null; name: string };
  /** The capabilities that the link was given, and those that they imply. */
  capabilities: Capability[];
  featureFlags: string[];
  expiresAt: Date;
}

/** This is stored with a link. A link with no `scopes` was made by someone who had them all. */
type LinkRights = Pick<PortalSession, "capabilities" | "featureFlags"> & { scopes?: readonly Scope[] };

/** Links that let a customer see, and manage, one application. `app` and `source` are ids or uids. */
export interface Portal {
  /**
   * Makes a link to an application's portal. It leads to this instance's mount, or else to the option `publicUrl`.
   *
   * @example
   * const { url } = await hooks.portal.access("acme", { capabilities: ["ViewBase", "CreateAttempts"], expiry: 900 });
   */
  access(app: string, input?: PortalInput, options?: CallOptions): Promise<PortalLink>;
  /**
   * Makes a link to a source's portal. It is always read-only, because a source's endpoints may reach your private
   * network.
   *
   * @example
   * const { url } = await hooks.portal.accessSource("stripe");
   */
  accessSource(source: string, input?: SourcePortalInput, options?: CallOptions): Promise<PortalLink>;
  /**
   * Ends an application's existing portal tokens, or only those that were made with the given `sessionIds`. It never
   * makes a token last longer.
   *
   * @example
   * await hooks.portal.expireAll("acme", { sessionIds: ["user_42"] });
   */
  expireAll(app: string, which?: PortalExpiry, options?: CallOptions): Promise<void>;
  /** Ends a source's existing portal tokens, as `expireAll` does an application's. */
  expireAllOfSource(source: string, which?: PortalExpiry, options?: CallOptions): Promise<void>;
  /**
   * Checks a portal token. It resolves to the token's session, or to undefined if the token is unknown or has ended.
   *
   * @example
   * const session = await hooks.portal.authenticate(token);
   * if (session) await hooks.portal.logout(session);
   */
  authenticate(token: string): Promise<PortalSession | undefined>;
  /** Ends the one token that a session stands for. */
  logout(session: Pick<PortalSession, "id">): Promise<void>;
}

/** Lists the capabilities that a principal's scopes amount to. */
export function capabilitiesOf(principal: Principal): Capability[] {
  return CAPABILITIES.filter((name) => NEEDS[name].every((scope) => hasScope(principal, scope)));
}

function rightsOf({ readOnly, capabilities, featureFlags }: PortalInput, maker: Principal): LinkRights {
  if (capabilities && !capabilities.includes("ViewBase")) throw invalid(["capabilities"], "must include ViewBase");
  const given: readonly Capability[] = readOnly
    ? ["ViewBase"]
    : (capabilities ?? ["ViewBase", ...capabilitiesOf(maker)]);
  for (const name of given) requireScopes(maker, NEEDS[name], `A link with the capability ${name}`);
  const all = given.flatMap((name) => [name, ...(INCLUDES[name] ?? [])]);
  return {
    capabilities: CAPABILITIES.filter((name) => all.includes(name)),
    featureFlags: featureFlags ?? [],
    ...(!hasEveryScope(maker) && { scopes: maker.scopes }),
  };
}

/** A customer, with the portal session that their link stands for. */
export type Customer = Principal & { kind: "customer"; session: PortalSession };

/** One process's knowledge of who holds each portal token. */
export class PortalHolders {
  readonly #clock: Clock;
  readonly #cache: TokenCache<PortalTokenRecord>;

  constructor({ store, clock }: Pick<Context, "store" | "clock">) {
    this.#clock = clock;
    this.#cache = new TokenCache((hash) => store.portalTokens.byHash(hash));
  }

  /** Resolves to undefined if the token is unknown or has ended. */
  async find(token: string): Promise<Customer | undefined> {
    const found = await this.#cache.find(hashToken(token));
    if (!found || found.expiresAt <= this.#clock.now()) return undefined;
    const { id, owner, sessionId, expiresAt } = found;
    const { scopes = SCOPES, ...rights } = JSON.parse(found.scope) as LinkRights;
    return {
      kind: "customer",
      id,
      actor: { kind: "portal", id: sessionId ?? id, name: sessionId },
      role: null,
      scopes,
      apps: null,
      grantsUntil: expiresAt,
      address: null,
      session: { id, owner: { ...owner }, ...rights, expiresAt: new Date(expiresAt) },
    };
  }

  forget(): void {
    this.#cache.forget();
  }
}

export function createPortal(context: Context, holders: PortalHolders, publicUrl: () => string | null): Portal {
  const { principal, store, vault, clock } = context;

  async function open(
    kind: "app" | "src",
    ref: string,
    input: PortalInput,
    options: CallOptions = {},
  ): Promise<PortalLink> {
    const base = publicUrl();
    if (base === null) {
      const advice =
        'Mount the portal with createApi, or give the address of "hookwright serve" as the option publicUrl';
      throw new HookwrightError("invalid_setting", `A portal link needs a server for its pages. ${advice}.`);
    }
    const rights = rightsOf(input, principal);
    const owner = await findOwner({ ...context, kind }, ref);
    const now = clock.now();
    const idempotency = idempotencyFor(options, `portal.access ${owner.id}`, now, () => [JSON.stringify(input)]);
    const fresh = newToken(PORTAL_TOKEN_PREFIX);
    const expiresAt = Math.min(now + (input.expiry ? input.expiry * SECOND : HOUR), principal.grantsUntil ?? Infinity);
    const issued = { ...issue(context, fresh, now, idempotency), expiresAt };
    const { sessionId = null } = input;
    const given = initialValues({ sessionId, ...rights, expiresAt: new Date(expiresAt) }, { featureFlags: [] });
    const saved = await store.portalTokens.create({
      issued,
      hash: hashToken(fresh),
      ownerKey: owner.key,
      sessionId,
      scope: JSON.stringify(rights),
      entry: entryFor(context, "portal.link.create", linkTarget(issued.id, sessionId, owner.id), given),
      keyFingerprint: vault.fingerprint,
      idempotency,
    });
    const token = idempotency ? vault.open(saved.sealed, saved.id) : fresh;
    return { token, url: `${base}/portal#token=${token}`, expiresAt: new Date(saved.expiresAt) };
  }

  async function expire(
    kind: "app" | "src",
    ref: string,
    which: PortalExpiry = {},
    options: CallOptions = {},
  ): Promise<void> {
    const { expiry, sessionIds } = checkExpiry(which);
    const owner = await findOwner({ ...context, kind }, ref);
    const now = clock.now();
    const idempotency = idempotencyFor(options, `portal.expireAll ${owner.id}`, now, () => [JSON.stringify(which)]);
    // Ending at once is stored as time 0, so that it also holds in a process whose clock is behind this one's.
    const at = expiry ? now + expiry * SECOND : 0;
    const asked = initialValues({ sessionIds, expiresAt: new Date(at || now) });
    const entry = entryFor(context, "portal.link.expire", ownerTarget(owner), asked);
    await store.portalTokens.expire({ ownerKey: owner.key, sessionIds: sessionIds ?? [], at, entry, idempotency });
    holders.forget();
  }

  return {
    access: async (app, input = {}, options) => open("app", app, checkInput(input), options),
    accessSource: async (source, input = {}, options) =>
      open("src", source, { ...checkSourceInput(input), readOnly: true }, options),
    expireAll: (...args) => expire("app", ...args),
    expireAllOfSource: (...args) => expire("src", ...args),

    authenticate: async (token) => (await holders.find(token))?.session,

    async logout({ id }) {
      await store.portalTokens.remove(id, attributionFor(context));
      holders.forget();
    },
  };
}
