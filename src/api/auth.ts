import type { FastifyReply, FastifyRequest } from "fastify";
import { ChangeLimit, MAX_CHANGES_A_MINUTE } from "../access/change-limit.js";
import { requirePermission } from "../access/permissions.js";
import type { PortalSession } from "../access/portal.js";
import type { Authenticate, NamedOwner } from "../access/principals.js";
import { HookwrightError, invalid } from "../domain/errors.js";
import type { CallOptions } from "../domain/idempotency.js";
import { SECOND } from "../domain/quantities.js";
import { type Api, ownerKindIn } from "./api.js";
import { HttpError } from "./errors.js";

export const MAX_IDEMPOTENCY_KEY = 1024;

const NO_TOKEN = "Send a token as Authorization: Bearer <token>.";
const WRONG_TOKEN = "The token is unknown, has expired or been revoked, or is not for this route.";

function ownerInPath({ params, routeOptions }: FastifyRequest): NamedOwner | undefined {
  const { owner_id } = params as { owner_id?: string };
  return owner_id === undefined ? undefined : { kind: ownerKindIn(routeOptions.config.url), ref: owner_id };
}

function pollerInPath(request: FastifyRequest): Parameters<Authenticate>[1] {
  const owner = ownerInPath(request);
  return owner && { owner, ref: (request.params as { poller_id: string }).poller_id };
}

/**
 * Holds every route of the server to the permission in its `config`, and sets `request.principal`. The check runs
 * before the body is read, so that a stranger cannot make the server hold one.
 */
export function guardRoutes(api: Api, authenticate: Authenticate): void {
  const changes = new ChangeLimit();

  function admitCustomer(request: FastifyRequest, reply: FastifyReply, session: PortalSession): void {
    const { portal } = request.routeOptions.config;
    const owner = ownerInPath(request);
    reply.header("cache-control", "no-store");
    requirePermission(session, portal, owner);
    // The handler gets the owner's id, because a uid could pass to another owner while the request runs.
    if (owner) Object.assign(request.params as object, { owner_id: session.owner.id });

    const waitMs = request.method === "GET" || portal.needs === "ViewBase" ? 0 : changes.take(session.owner.id);
    if (waitMs === 0) return;
    reply.header("retry-after", Math.ceil(waitMs / SECOND));
    const detail = `The portal takes ${MAX_CHANGES_A_MINUTE} changes a minute. Wait a moment.`;
    throw new HttpError(429, "rate_limited", detail);
  }

  async function admit(request: FastifyRequest, reply: FastifyReply, admitsPoller?: boolean): Promise<undefined> {
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
    if (token === undefined) throw new HttpError(401, "authentication_failed", NO_TOKEN);
    const principal = await authenticate(token, admitsPoller ? pollerInPath(request) : undefined);
    if (!principal) throw new HttpError(401, "authentication_failed", WRONG_TOKEN);
    if (principal.kind === "customer") admitCustomer(request, reply, principal.session);
    request.principal = principal;
  }

  api.decorateRequest("principal");
  // The hook is not async, so that a provider's request to an ingest URL waits for no promise.
  api.addHook("onRequest", (request, reply, done) => {
    const { access, poller } = request.routeOptions.config;
    if (access === "operator") admit(request, reply, poller).then(done, done);
    else if (access === "public" || request.is404) done();
    else done(new HookwrightError("forbidden", "This route is closed, because it does not declare who may call it."));
  });
}

/**
 * Gives the options for the library call that a POST makes: its principal, and its idempotency key if it has one.
 * The library scopes a key to the call and its ids, which stand for the method and the path. This adds the token, so
 * that two tokens never share a key, and a `prefix` for where two paths share one call.
 */
export function callOptions(request: FastifyRequest, prefix = ""): CallOptions {
  const key = request.headers["idempotency-key"];
  const { principal } = request;
  if (!key) return { principal };
  if (key.length > MAX_IDEMPOTENCY_KEY)
    throw invalid(["idempotencyKey"], `must have at most ${MAX_IDEMPOTENCY_KEY} characters`);
  return { principal, idempotencyKey: `${prefix}${principal?.id} ${key}` };
}
