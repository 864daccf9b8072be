import type { FastifyRequest, RouteOptions } from "fastify";
import { type CredentialsOf, credentialsIn } from "../../access/echoes.js";
import type { PortalPermission } from "../../access/permissions.js";
import type { PortalSession } from "../../access/portal.js";
import type { Hookwright } from "../../hookwright.js";
import { type Api, ownerKindIn } from "../api.js";

type ItemOf<Reply> = Reply extends { data: (infer Item)[] } ? Item : Reply;

/** What a portal token needs for a route, and how the route differs for it. */
export interface PortalRule<Request = FastifyRequest, Reply = unknown> extends PortalPermission {
  /** Runs after the request has been validated, and before the handler. It throws to refuse, and may narrow the query. */
  check?(request: Request, session: PortalSession): void | Promise<void>;
  /** Takes out what a customer may not see. It gets the reply, or each item if the reply is a page. */
  view?: (item: ItemOf<Reply>, session: PortalSession, credentialsOf: CredentialsOf) => object | Promise<object>;
}

/**
 * Makes a route run its rule's `check` and `view` for a customer. The view is applied in a hook, so that it holds
 * however the handler sends its reply.
 */
export function applyPortalRule(api: Api, route: RouteOptions, { check, view }: PortalRule, hooks: Hookwright): void {
  const { handler } = route;

  if (check)
    route.handler = async function (request, reply) {
      const session = request.principal?.session;
      if (session) await check(request, session);
      return handler.call(this, request, reply);
    };

  if (view)
    route.preSerialization = async ({ principal }, reply, body) => {
      const session = principal?.session;
      if (!session || reply.statusCode >= 300) return body;
      const credentialsOf = credentialsIn(hooks.portal, session);
      const page = body as { data?: unknown };
      if (!Array.isArray(page.data)) return view(body, session, credentialsOf);
      return { ...page, data: await Promise.all(page.data.map((item) => view(item, session, credentialsOf))) };
    };

  // A source's portal must not learn the ingest URL, which some providers repeat in a payload, as GitHub does in its ping.
  if (ownerKindIn(api.prefix) === "src")
    route.onSend = async ({ principal }, reply, text) => {
      const session = principal?.session;
      if (!session || reply.statusCode >= 300 || typeof text !== "string") return text;
      return text.replaceAll((await hooks.sources.get(session.owner.id)).ingestToken, "hidden");
    };
}
