import type { FastifyReply, FastifyRequest, RouteOptions, RouteShorthandOptions } from "fastify";
import { type Static, type TObject, type TSchema, Type } from "typebox";
import type { Permission } from "../access/permissions.js";
import type { AuthenticatedPrincipal } from "../access/principals.js";
import { closed, Name } from "../domain/schemas.js";
import type { Scope } from "../domain/scopes.js";
import type { Hookwright } from "../hookwright.js";
import type { Api } from "./api.js";
import { ownerKindIn } from "./api.js";
import { applyPortalCheck, type ItemOf, type PortalRule } from "./portal/rule.js";
import { redactionOf } from "./redaction.js";
import { hidingIngestToken, type Redactor, viewing } from "./views.js";

type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** The names of the parameters in a path such as `/app/:owner_id/msg/:msg_id`. */
type ParamsIn<Path> = Path extends `${string}:${infer Param}/${infer Rest}`
  ? Param | ParamsIn<Rest>
  : Path extends `${string}:${infer Param}`
    ? Param
    : never;

type RouteRequest<Params extends string, Query extends TSchema, Body extends TSchema> = FastifyRequest<{
  Params: Record<Params, string>;
  Querystring: Static<Query>;
  Body: Static<Body>;
}> & { principal: AuthenticatedPrincipal };

/** All that there is to say about one operation of the JSON API. */
interface Declaration<Request, Reply>
  extends Permission,
    Pick<RouteShorthandOptions, "bodyLimit" | "config" | "onError" | "exposeHeadRoute"> {
  /** The operation's id in the OpenAPI document. */
  id: string;
  summary: string;
  portal?: PortalRule<Request, Reply>;
  /** Hides what the reply's schema cannot mark with `needing`. */
  redact?: Redactor<ItemOf<Reply>>;
  handler(request: Request, reply: FastifyReply): Promise<Reply>;
}

interface Schemas<Query, Body, Responses> {
  /** Without this, any query parameter is refused, except on a public route. */
  query?: Query;
  /** Without this, a POST takes only an empty body. */
  body?: Body;
  /** The reply for each status of success. The lowest status is sent unless the handler sets another. */
  response: Responses;
}

/**
 * Adds an operation to the JSON API. `Inherited` names the parameters that the handler gets from its group.
 *
 * @example
 * route("GET /app/:owner_id", {
 *   id: "application.get",
 *   summary: "Get an application",
 *   access: "read",
 *   portal: { needs: "ViewBase", view: shownApplication },
 *   response: { 200: ApplicationOut },
 *   handler: async ({ hooks, params }) => applicationOut(await hooks.apps.get(params.owner_id)),
 * });
 */
export type Route<Inherited extends string = never> = <
  Line extends `${Method} /${string}`,
  Responses extends Record<number, TSchema>,
  Query extends TSchema = typeof NOTHING,
  Body extends TSchema = typeof NOTHING,
>(
  line: Line,
  declaration: Schemas<Query, Body, Responses> &
    NoInfer<
      Declaration<RouteRequest<Inherited | ParamsIn<Line>, Query, Body>, Static<Responses[keyof Responses & number]>>
    >,
) => void;

/** Adds a route under the path of an application, a source or a group, or for the operator's own endpoints. */
export type OwnedRoute = Route<"owner_id">;

/** What a group of routes has in common. */
export interface RouteGroup {
  /** Goes before each path. */
  path: string;
  /** Goes before each operation's id. */
  idPrefix: string;
  /** Which of the routes' portal rules apply in this group: all, only those that need ViewBase, or none. */
  portal: "all" | "viewing" | "none";
  /** Its routes are for the operator's own endpoints, which get every application's alerts. */
  operational?: boolean;
}

const UNGROUPED: RouteGroup = { path: "", idPrefix: "", portal: "all" };
const NOTHING = closed({});

/** A parameter may be any text, since one that names nothing gets a 404. A PUT chooses an event type's name, though. */
function paramsOf(url: string): TObject {
  const names = url.match(/(?<=:)\w+/g) ?? [];
  return Type.Object(
    Object.fromEntries(names.map((name) => [name, name === "event_type_name" ? Name : Type.String()])),
  );
}

/** For operational webhooks, `admin` stands in for the everyday scopes. Contents, secrets and erasure still need their own. */
function asAdmin(access: Permission["access"]): Scope[] {
  return [
    "admin",
    ...[access].flat().filter((scope) => scope === "payloads" || scope === "secrets" || scope === "erase"),
  ];
}

/** Makes the `route` function that adds a group's routes to `api`. */
export function routesOn<Inherited extends string = never>(
  api: Api,
  hooks: Hookwright,
  group: RouteGroup = UNGROUPED,
): Route<Inherited> {
  return (line, declaration) => {
    const { id, summary, access, forApps, portal, poller, redact, query, body, response, handler, config, ...options } =
      declaration;
    const [method, path] = line.split(" ") as [Method, string];
    const url = group.path + path;
    const status = Number(Object.keys(response)[0]);
    const applies = group.portal === "all" || (group.portal === "viewing" && portal?.needs === "ViewBase");
    const rule = applies ? portal : undefined;
    const needed = group.operational ? asAdmin(access) : access;
    const route: RouteOptions = {
      ...options,
      method,
      url,
      config: {
        ...config,
        access: needed,
        forApps,
        portal: rule,
        poller,
        operational: group.operational,
      },
      preSerialization: [
        ...(rule?.view || redact ? [viewing(rule?.view as PortalRule["view"], redact as Redactor)] : []),
        ...[redactionOf(response[status] as TSchema) ?? []].flat(),
      ],
      ...(ownerKindIn(api.prefix + url) !== "app" && { onSend: hidingIngestToken(hooks) }),
      schema: {
        operationId: group.idPrefix + id,
        summary,
        params: paramsOf(url),
        ...(access === "public" ? { security: [] } : { security: [{ token: [needed].flat() }], querystring: NOTHING }),
        ...(query && { querystring: query }),
        ...((body || method === "POST") && { body: body ?? NOTHING }),
        response,
      },
      // Fastify has checked the request against the same schemas that give the handler its types.
      handler: (request, reply) => handler(request as Parameters<typeof handler>[0], reply.code(status)),
    };
    if (rule) applyPortalCheck(route, rule as PortalRule);
    api.route(route);
  };
}
