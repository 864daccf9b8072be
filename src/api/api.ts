import type { FastifyInstance, FastifyRequest } from "fastify";
import type { ApiPart } from "../access/mounts.js";
import type { Permission } from "../access/permissions.js";
import type { AuthenticatedPrincipal, NamedOwner } from "../access/principals.js";
import type { OwnedResources } from "../history/resources.js";
import type { Calls } from "../library-calls.js";
import type { Exposure } from "./exposure.js";

export type Api = FastifyInstance;

declare module "fastify" {
  interface FastifyInstance {
    exposure: Exposure;
  }
  interface FastifyRequest {
    /** The body as it was sent, from which a payload's exact text is cut. Reading it throws if a host's parser lost it. */
    bodyText: string;
    /** Who makes the request. It is undefined on a public route, and until the token has been allowed this route. */
    principal: AuthenticatedPrincipal | undefined;
    /** The library's calls, made as the request's principal. */
    readonly hooks: Calls;
    /** The same, for the kind of owner that the route is about. */
    readonly owned: OwnedResources;
  }
  interface FastifyContextConfig extends Partial<Permission> {
    operational?: boolean | undefined;
    /** The route exists only where one of these is exposed. Without this, that follows from its permission. */
    partOf?: readonly ApiPart[] | undefined;
  }
}

/** Says what `:owner_id` stands for in a route's path. The routes of sources and groups are under /ingest. */
export const ownerKindIn = (url: string): NamedOwner["kind"] =>
  url.startsWith("/ingest/api/v1/group") ? "grp" : url.startsWith("/ingest/") ? "src" : "app";

export function ownerInPath({ params, routeOptions }: FastifyRequest): NamedOwner | undefined {
  const { owner_id } = params as { owner_id?: string };
  return owner_id === undefined ? undefined : { kind: ownerKindIn(routeOptions.config.url), ref: owner_id };
}
