import type { FastifyReply, FastifyRequest } from "fastify";
import { ChangeLimit, MAX_CHANGES_A_MINUTE } from "../access/change-limit.js";
import type { Permission } from "../access/permissions.js";
import { requireAccess, requirePermission } from "../access/permissions.js";
import type { PortalSession } from "../access/portal.js";
import { HookwrightError, invalid } from "../domain/errors.js";
import type { CallOptions } from "../domain/idempotency.js";
import { SECOND } from "../domain/quantities.js";
import type { OwnedResources } from "../history/resources.js";
import type { Hookwright } from "../hookwright.js";
import type { Calls } from "../library-calls.js";
import { clientAddress } from "../receiving/ingest/request.js";
import type { Groups } from "../receiving/receiving.js";
import { type Api, ownerInPath, ownerKindIn } from "./api.js";
import type { Identify } from "./authentication.js";
import { HttpError } from "./errors.js";

export const MAX_IDEMPOTENCY_KEY = 1024;

/** Gives each request the library's calls, made as its principal. */
function bindCalls(api: Api, hooks: Hookwright): void {
  api.decorateRequest("hooks", {
    getter(this: FastifyRequest): Calls {
      const { principal, socket, headers } = this;
      if (!principal) throw new Error("A public route has no principal to make calls as.");
      return hooks.actingAs(principal, () => clientAddress({ peer: socket.remoteAddress, headers }, hooks.trustProxy));
    },
  });
  api.decorateRequest("owned", {
    getter(this: FastifyRequest): OwnedResources {
      const { operational, url } = this.routeOptions.config;
      if (operational) return this.hooks.operations.owned;
      const kind = ownerKindIn(url);
      // A group has no routes for pollers, which are all that its type leaves out.
      return kind === "src"
        ? this.hooks.sources
        : kind === "grp"
          ? (this.hooks.groups as Groups & OwnedResources)
          : this.hooks;
    },
  });
}

/**
 * Holds every route of the server to the permission in its `config`, and sets `request.principal`. The check runs
 * before the body is read, so that a stranger cannot make the server hold one.
 */
export function guardRoutes(api: Api, hooks: Hookwright, identify: Identify): void {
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

  async function admit(request: FastifyRequest, reply: FastifyReply, config: Permission): Promise<undefined> {
    const principal = await identify(request, reply, config.access);
    if (principal.session) admitCustomer(request, reply, principal.session);
    else if (principal.kind === "operator") {
      const app = requireAccess(principal, config, principal.apps ? ownerInPath(request) : undefined);
      if (app) Object.assign(request.params as object, { owner_id: app.id });
    }
    request.principal = principal;
  }

  api.decorateRequest("principal");
  bindCalls(api, hooks);
  api.addHook("preClose", async () => identify.close());
  // The hook is not async, so that a provider's request to an ingest URL waits for no promise.
  api.addHook("onRequest", (request, reply, done) => {
    // Fastify builds `routeOptions` anew at each read.
    const { config } = request.routeOptions;
    if (config.access === "public") done();
    else if (config.access) admit(request, reply, config as Permission).then(done, done);
    else done(new HookwrightError("forbidden", "This route is closed, because it does not declare who may call it."));
  });
}

/**
 * Gives the options for the library call that a POST makes: its idempotency key, if it has one.
 * The library scopes a key to the call and its ids, which stand for the method and the path. This adds the token, so
 * that two tokens never share a key, and a `prefix` for where two paths share one call.
 */
export function callOptions(request: FastifyRequest, prefix = ""): CallOptions {
  const key = request.headers["idempotency-key"];
  if (!key) return {};
  if (key.length > MAX_IDEMPOTENCY_KEY)
    throw invalid(["idempotencyKey"], `must have at most ${MAX_IDEMPOTENCY_KEY} characters`);
  return { idempotencyKey: `${prefix}${request.principal?.id} ${key}` };
}
