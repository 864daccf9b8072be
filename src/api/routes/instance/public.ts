import { Type } from "typebox";
import { closed } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { HttpError } from "../../errors.js";
import { finishDocument } from "../../openapi.js";
import { routesOn } from "../../route.js";
import { NoContent, Text } from "../../wire/shapes.js";

export function healthRoutes(api: Api, hooks: Hookwright): void {
  const route = routesOn(api, hooks);

  route("GET /api/v1/health", {
    id: "health.get",
    summary: "Check the database and the background loops",
    access: "public",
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
