import type { FastifyInstance } from "fastify";
import type { Permission } from "../access/permissions.js";
import type { AuthenticatedPrincipal, NamedOwner } from "../access/principals.js";

export type Api = FastifyInstance;

declare module "fastify" {
  interface FastifyRequest {
    /** The body as it was sent, from which a payload's exact text is cut. */
    bodyText: string;
    /** Who makes the request. It is undefined on a public route, and until the token has been allowed this route. */
    principal: AuthenticatedPrincipal | undefined;
  }
  interface FastifyContextConfig extends Partial<Permission> {}
}

/** Says what `:owner_id` stands for in a route's path. All of a source's routes are under /ingest. */
export const ownerKindIn = (url: string): NamedOwner["kind"] => (url.startsWith("/ingest/") ? "src" : "app");
