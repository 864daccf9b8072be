import type { FastifyReply, FastifyRequest } from "fastify";
import { PORTAL_TOKEN_PREFIX, type PortalSession } from "../access/portal.js";
import { hashToken } from "../access/tokens.js";
import { invalid } from "../domain/errors.js";
import type { CallOptions } from "../domain/idempotency.js";
import type { Hookwright } from "../hookwright.js";
import { HttpError } from "./errors.js";

export const MAX_IDEMPOTENCY_KEY = 1024;

/** Resolves to an id for the token if it may make this request, and otherwise to undefined, whatever the reason. */
export type TokenCheck = (request: FastifyRequest, token: string) => Promise<string | undefined>;

/** Throws unless this session may make this request. */
export type Gate = (request: FastifyRequest, reply: FastifyReply, session: PortalSession) => void;

declare module "fastify" {
  interface FastifyContextConfig {
    /** What may call the route besides an admin token. What a portal token may call is in portal/policy.ts. */
    alsoAdmits?: readonly TokenCheck[];
  }
}

/** Runs before the body is read, so that a stranger cannot make the server hold one. */
export function authenticator(
  { tokens, portal }: Pick<Hookwright, "tokens" | "portal">,
  adminToken: string | undefined,
  gate: Gate,
): (request: FastifyRequest, reply: FastifyReply) => Promise<void> {
  const adminHash = adminToken === undefined ? undefined : hashToken(adminToken);
  return async (request, reply) => {
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
    if (token === undefined)
      throw new HttpError(401, "authentication_failed", "Send a token as Authorization: Bearer <token>.");
    const session = token.startsWith(PORTAL_TOKEN_PREFIX) ? await portal.authenticate(token) : undefined;
    if (session) {
      gate(request, reply, session);
      request.portal = session;
      request.tokenId = session.id;
      request.principal = { kind: "customer", id: session.id };
      return;
    }
    let id = adminHash !== undefined && hashToken(token) === adminHash ? adminHash : await tokens.authenticate(token);
    request.admin = id !== undefined;
    if (id === undefined)
      for (const check of request.routeOptions.config.alsoAdmits ?? []) id ??= await check(request, token);
    if (id === undefined)
      throw new HttpError(
        401,
        "authentication_failed",
        "The token is unknown, has expired or been revoked, or is not for this route.",
      );
    request.tokenId = id;
    request.principal = { kind: request.admin ? "operator" : "poller", id };
  };
}

/**
 * The library scopes a key to the call and its ids, which stand for the method and the path. This adds the token, and
 * a `prefix` where two paths share one call.
 */
export function callOptions(request: FastifyRequest, prefix = ""): CallOptions {
  const key = request.headers["idempotency-key"];
  const { principal } = request;
  if (!key) return { principal };
  if (key.length > MAX_IDEMPOTENCY_KEY)
    throw invalid(["idempotencyKey"], `must have at most ${MAX_IDEMPOTENCY_KEY} characters`);
  return { principal, idempotencyKey: `${prefix}${request.tokenId} ${key}` };
}
