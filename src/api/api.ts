import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { TypeBoxTypeProvider } from "@fastify/type-provider-typebox";
import type { FastifyBaseLogger, FastifyInstance } from "fastify";
import type { PortalSession } from "../access/portal.js";
import type { Principal } from "../domain/principal.js";

export type Api = FastifyInstance<Server, IncomingMessage, ServerResponse, FastifyBaseLogger, TypeBoxTypeProvider>;

declare module "fastify" {
  interface FastifyRequest {
    /** The body as it was sent, from which a payload's exact text is cut. */
    bodyText: string;
    tokenId: string;
    principal: Principal;
    /** Whether an admin token has been accepted. */
    admin: boolean;
    /** Null unless the token is a portal's. */
    portal: PortalSession | null;
  }
}
