import type { FastifyReply } from "fastify";
import { PortalExpiry, PortalInput, type PortalLink, SourcePortalInput } from "../../../access/portal.js";
import { closed, Instant, maybe } from "../../../domain/schemas.js";
import { withApplication } from "../../../sending/inline-application.js";
import { callOptions } from "../../auth.js";
import { HttpError } from "../../errors.js";
import type { Route } from "../../route.js";
import { clearSessionCookie } from "../../sign-in/cookie.js";
import { ApplicationIn } from "../../wire/application.js";
import { NoContent, Text, withThrottleRate } from "../../wire/shapes.js";

const AccessIn = closed({ ...PortalInput.properties, application: maybe(ApplicationIn) }, "AppPortalAccessIn");
const LinkOut = closed({ token: Text, url: Text, expiresAt: Instant }, "PortalLinkOut");

/** A link holds a token, so no cache may keep the reply. */
function linkOut(reply: FastifyReply, link: PortalLink): PortalLink {
  reply.header("cache-control", "no-store");
  return link;
}

export function portalRoutes(route: Route): void {
  route("POST /auth/app-portal-access/:owner_id", {
    id: "authentication.appPortalAccess",
    summary: "Make a link to an application's portal",
    access: "portal",
    body: AccessIn,
    response: { 200: LinkOut },
    handler: async (request, reply) => {
      const { application, ...input } = request.body;
      const app = request.params.owner_id;
      const access = (): Promise<PortalLink> => request.hooks.portal.access(app, input, callOptions(request));
      const described = [{ application: application && withThrottleRate(application) }];
      return linkOut(reply, await withApplication(request.hooks, app, described, access, "in the path"));
    },
  });

  route("POST /auth/dashboard-access/:owner_id", {
    id: "authentication.dashboardAccess",
    summary: "Make a link to an application's portal, with the defaults",
    access: "portal",
    response: { 200: LinkOut },
    handler: async (request, reply) =>
      linkOut(
        reply,
        await request.hooks.portal.access(request.params.owner_id, {}, callOptions(request, "dashboard ")),
      ),
  });

  route("POST /auth/app/:owner_id/expire-all", {
    id: "authentication.expireAll",
    summary: "End an application's portal tokens",
    access: "portal",
    body: PortalExpiry,
    response: { 204: NoContent },
    handler: (request) => request.hooks.portal.expireAll(request.params.owner_id, request.body, callOptions(request)),
  });

  route("POST /auth/logout", {
    id: "authentication.logout",
    summary: "End the portal token or the session that makes this request",
    access: [],
    forApps: true,
    portal: { needs: "ViewBase", ownerless: "any" },
    response: { 204: NoContent },
    handler: async ({ hooks, principal }, reply) => {
      if (principal.signedInUntil !== undefined) {
        clearSessionCookie(reply);
        return hooks.sessions.revoke(principal.id);
      }
      if (!principal.session)
        throw new HttpError(
          400,
          "bad_request",
          principal.actor.kind === "person"
            ? "You are signed in through the application that this dashboard is part of. Sign out there."
            : "Only a portal token or a session logs out. DELETE /api/v1/token/{id} revokes this one.",
        );
      await hooks.portal.logout(principal.session);
    },
  });
}

export function sourcePortalRoutes(route: Route): void {
  route("POST /source/:owner_id/dashboard", {
    id: "ingest.authentication.consumerPortalAccess",
    summary: "Make a read-only link to a source's portal",
    access: "portal",
    body: SourcePortalInput,
    response: { 200: LinkOut },
    handler: async (request, reply) =>
      linkOut(
        reply,
        await request.hooks.portal.accessSource(request.params.owner_id, request.body, callOptions(request)),
      ),
  });

  route("POST /source/:owner_id/dashboard/expire-all", {
    id: "ingest.authentication.expireAll",
    summary: "End a source's portal tokens",
    access: "portal",
    body: PortalExpiry,
    response: { 204: NoContent },
    handler: (request) =>
      request.hooks.portal.expireAllOfSource(request.params.owner_id, request.body, callOptions(request)),
  });
}
