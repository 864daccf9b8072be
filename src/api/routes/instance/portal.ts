import type { FastifyReply } from "fastify";
import { PortalExpiry, PortalInput, type PortalLink, SourcePortalInput } from "../../../access/portal.js";
import { hasCode, invalid } from "../../../domain/errors.js";
import { closed, Instant, maybe } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { HttpError } from "../../errors.js";
import { ApplicationIn } from "../../wire/application.js";
import { NoContent, OwnerPath, Text, withThrottleRate } from "../../wire/shapes.js";

const AccessIn = closed({ ...PortalInput.properties, application: maybe(ApplicationIn) }, "AppPortalAccessIn");
const LinkOut = closed({ token: Text, url: Text, expiresAt: Instant }, "PortalLinkOut");

function linkOut(reply: FastifyReply, link: PortalLink): PortalLink {
  reply.header("cache-control", "no-store");
  return link;
}

export function portalRoutes(api: Api, { portal, apps }: Hookwright): void {
  api.post(
    "/auth/app-portal-access/:owner_id",
    {
      schema: {
        operationId: "authentication.appPortalAccess",
        summary: "Make a link to an application's portal",
        params: OwnerPath,
        body: AccessIn,
        response: { 200: LinkOut },
      },
    },
    async (request, reply) => {
      const { application, ...input } = request.body;
      const app = request.params.owner_id;
      const access = (): Promise<PortalLink> => portal.access(app, input, callOptions(request));
      const link = await access().catch(async (error: unknown) => {
        if (!application || !hasCode(error, "not_found")) throw error;
        if (application.uid !== app)
          throw invalid(["application", "uid"], `must be ${JSON.stringify(app)}, the application in the path`);
        await apps.getOrCreate(withThrottleRate(application));
        return access();
      });
      return linkOut(reply, link);
    },
  );

  api.post(
    "/auth/dashboard-access/:owner_id",
    {
      schema: {
        operationId: "authentication.dashboardAccess",
        summary: "Make a link to an application's portal, with the defaults",
        params: OwnerPath,
        body: closed({}),
        response: { 200: LinkOut },
      },
    },
    async (request, reply) =>
      linkOut(reply, await portal.access(request.params.owner_id, {}, callOptions(request, "dashboard "))),
  );

  api.post(
    "/auth/app/:owner_id/expire-all",
    {
      schema: {
        operationId: "authentication.expireAll",
        summary: "End an application's portal tokens",
        params: OwnerPath,
        body: PortalExpiry,
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      await portal.expireAll(request.params.owner_id, request.body, callOptions(request));
      reply.code(204);
    },
  );

  api.post(
    "/auth/logout",
    {
      schema: {
        operationId: "authentication.logout",
        summary: "End the portal token that makes this request",
        body: closed({}),
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      if (!request.portal)
        throw new HttpError(
          400,
          "bad_request",
          "Only a portal token logs out. DELETE /api/v1/token/{id} revokes this one.",
        );
      await portal.logout(request.portal);
      reply.code(204);
    },
  );
}

export function sourcePortalRoutes(api: Api, { portal }: Hookwright): void {
  api.post(
    "/source/:owner_id/dashboard",
    {
      schema: {
        operationId: "ingest.authentication.consumerPortalAccess",
        summary: "Make a read-only link to a source's portal",
        params: OwnerPath,
        body: SourcePortalInput,
        response: { 200: LinkOut },
      },
    },
    async (request, reply) =>
      linkOut(reply, await portal.accessSource(request.params.owner_id, request.body, callOptions(request))),
  );

  api.post(
    "/source/:owner_id/dashboard/expire-all",
    {
      schema: {
        operationId: "ingest.authentication.expireAll",
        summary: "End a source's portal tokens",
        params: OwnerPath,
        body: PortalExpiry,
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      await portal.expireAllOfSource(request.params.owner_id, request.body, callOptions(request));
      reply.code(204);
    },
  );
}
