import type { Principal } from "../domain/principal.js";
import type { Pollers } from "../history/polling/pollers.js";
import { PORTAL_TOKEN_PREFIX, type Portal, type PortalSession } from "./portal.js";
import { hashToken, type Tokens } from "./tokens.js";

/** A principal whose token has been accepted. Only a customer has a portal session. */
export type AuthenticatedPrincipal = Principal &
  ({ kind: "operator" | "poller"; session: null } | { kind: "customer"; session: PortalSession });

/** The application or the source that a request names, by its id or uid. */
export interface NamedOwner {
  kind: "app" | "src";
  ref: string;
}

/**
 * Finds out who holds a token. A poller's token can only be checked against its own poller, so it is recognised only
 * if `poller` names that one. The result is undefined for every other token, whatever is wrong with it.
 */
export type Authenticate = (
  token: string,
  poller?: { owner: NamedOwner; ref: string },
) => Promise<AuthenticatedPrincipal | undefined>;

interface Issuers {
  tokens: Tokens;
  portal: Portal;
  pollers: Pollers;
  sources: { pollers: Pollers };
}

/** `adminToken` comes from the server's settings, and is accepted as well as the stored admin tokens. */
export function createAuthenticator(issuers: Issuers, adminToken: string | undefined): Authenticate {
  const { tokens, portal } = issuers;
  const adminHash = adminToken === undefined ? undefined : hashToken(adminToken);

  return async (token, poller) => {
    const session = token.startsWith(PORTAL_TOKEN_PREFIX) ? await portal.authenticate(token) : undefined;
    if (session) return { kind: "customer", id: session.id, session };

    const isConfigured = adminHash !== undefined && hashToken(token) === adminHash;
    const tokenId = isConfigured ? adminHash : await tokens.authenticate(token);
    if (tokenId !== undefined) return { kind: "operator", id: tokenId, session: null };

    if (!poller) return undefined;
    const { pollers } = poller.owner.kind === "src" ? issuers.sources : issuers;
    const pollerId = await pollers.authenticate(poller.owner.ref, poller.ref, token);
    return pollerId === undefined ? undefined : { kind: "poller", id: pollerId, session: null };
  };
}
