import type { FastifyContextConfig, FastifyReply, FastifyRequest } from "fastify";
import type { ApiPart } from "../access/mounts.js";
import { HookwrightError } from "../domain/errors.js";
import { type Api, ownerKindIn } from "./api.js";
import { HttpError } from "./errors.js";
import { hostedOf } from "./mount/hosted.js";

type RouteConfig = FastifyContextConfig & { url: string };

/** The kinds of token that a request may carry. */
export type Credential = "token" | "session" | "portal" | "poller";

/** Says which routes a server has and which tokens it takes, from the parts that it exposes. */
export class Exposure {
  readonly #parts: ReadonlySet<ApiPart>;
  /** The path under which a host serves these routes. It is undefined for a server that listens by itself. */
  readonly basePath: string | undefined;

  constructor(parts: readonly ApiPart[], basePath: string | undefined) {
    this.#parts = new Set(parts);
    this.basePath = basePath;
  }

  /** Says whether any of these parts is exposed. */
  has(...parts: readonly ApiPart[]): boolean {
    return parts.some((part) => this.#parts.has(part));
  }

  /** A route's parts follow from who may call it, so a new route is never more open than its permission says. */
  serves(config: RouteConfig): boolean {
    if (config.partOf) return this.has(...config.partOf);
    if (config.access === "public") return this.has("api");
    return this.has("api", "dashboard") || (this.has("portal") && (!!config.portal || isCustomersPoller(config)));
  }

  takes(credential: Credential, config: RouteConfig): boolean {
    switch (credential) {
      case "token":
        return this.has("api") || config.access === "metrics";
      case "session":
        return this.has("dashboard");
      case "portal":
        return this.has("portal");
      case "poller":
        return this.has("api") || (this.has("portal") && isCustomersPoller(config));
    }
  }
}

/** Customers make pollers in the portal, so those of applications can be read wherever it is exposed. */
const isCustomersPoller = ({ poller, operational, url }: RouteConfig): boolean =>
  !!poller && !operational && ownerKindIn(url) === "app";

/** Answers for a route that does not exist, or leaves the request to the host's own routes. */
function notFound(request: FastifyRequest, reply: FastifyReply): void {
  const hosted = hostedOf(request.raw);
  if (hosted?.next) {
    reply.hijack();
    hosted.next();
    return;
  }
  const { exposure } = request.server;
  const route = `${request.method} ${(hosted?.target ?? request.url).split("?", 1)[0]}`;
  const hint = exposure.has("api") ? ` GET ${exposure.basePath ?? ""}/api/v1/openapi.json lists those it has.` : "";
  reply.send(new HttpError(404, "not_found", `Hookwright has no route ${route}.${hint}`));
}

/** Makes every route that is not exposed answer as one that does not exist, before its token or its body is looked at. */
export function exposeRoutes(api: Api, exposure: Exposure): void {
  api.decorate("exposure", exposure);
  api.setNotFoundHandler(notFound);
  api.addHook("onRequest", (request, reply, done) => {
    const { config } = request.routeOptions;
    if (request.is404 || !exposure.serves(config)) notFound(request, reply);
    // The pages' route matches every path, so it must go on handing the host's own back after a close.
    else if (hostedOf(request.raw)?.closed && config.url !== "/*")
      done(new HookwrightError("closed", "This API has been closed."));
    else done();
  });
}
