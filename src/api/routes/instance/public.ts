import { Type } from "typebox";
import { API_PARTS } from "../../../access/mounts.js";
import { closed } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { HttpError } from "../../errors.js";
import { finishDocument } from "../../openapi.js";
import { routesOn } from "../../route.js";
import { NoContent, Text } from "../../wire/shapes.js";

export function healthRoutes(api: Api, hooks: Hookwright): void {
  const route = routesOn(api, hooks);
  // A server of its own always answers its load balancer. A host has health checks of its own.
  const config = { partOf: api.exposure.basePath === undefined ? API_PARTS : (["api", "metrics"] as const) };

  route("GET /api/v1/health", {
    id: "health.get",
    summary: "Check the database and the background loops",
    access: "public",
    config,
    exposeHeadRoute: true,
    response: { 200: closed({ status: Text }) },
    handler: async () => {
      const { ok, problems } = await hooks.health();
      // The reply only names the failing parts, because anyone may ask. The log has the causes.
      if (!ok) throw new HttpError(503, "unhealthy", `Failing: ${problems.map(({ part }) => part).join(", ")}.`);
      return { status: "ok" };
    },
  });

  route("GET /api/v1/health/ping", {
    id: "health.ping",
    summary: "Check only that the process answers",
    access: "public",
    config,
    exposeHeadRoute: true,
    response: { 204: NoContent },
    handler: async () => {},
  });
}

export function publicRoutes(api: Api, hooks: Hookwright): void {
  const route = routesOn(api, hooks);

  route("GET /api/v1/egress-ips", {
    id: "egressIps.list",
    summary: "List the addresses that deliveries come from",
    access: "public",
    config: { partOf: ["api", "portal"] },
    response: { 200: closed({ data: Type.Array(Text) }) },
    handler: async () => ({ data: [...hooks.egressIps] }),
  });

  let document: unknown;
  api.get(
    "/api/v1/openapi.json",
    { config: { access: "public" }, schema: { hide: true } },
    async () => (document ??= finishDocument(api.swagger())),
  );
}
