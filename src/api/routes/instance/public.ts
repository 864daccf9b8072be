import { Type } from "typebox";
import { closed } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { HttpError } from "../../errors.js";
import { finishDocument } from "../../openapi.js";
import { NoContent, Text } from "../../wire/shapes.js";

export function healthRoute(api: Api, hooks: Hookwright): void {
  api.get(
    "/api/v1/health",
    {
      exposeHeadRoute: true,
      schema: {
        operationId: "health.get",
        summary: "Check the database and the background loops",
        security: [],
        response: { 200: closed({ status: Text }) },
      },
    },
    async () => {
      const { ok, problems } = await hooks.health();
      // Only the names: anyone may ask, and the log has the causes.
      if (!ok) throw new HttpError(503, "unhealthy", `Failing: ${problems.map(({ part }) => part).join(", ")}.`);
      return { status: "ok" };
    },
  );

  api.get(
    "/api/v1/health/ping",
    {
      exposeHeadRoute: true,
      schema: {
        operationId: "health.ping",
        summary: "Check only that the process answers",
        security: [],
        response: { 204: NoContent },
      },
    },
    (_request, reply) => reply.code(204).send(),
  );
}

export function publicRoutes(api: Api, hooks: Hookwright): void {
  api.get(
    "/api/v1/egress-ips",
    {
      schema: {
        operationId: "egressIps.list",
        summary: "List the addresses that deliveries come from",
        security: [],
        response: { 200: closed({ data: Type.Array(Text) }) },
      },
    },
    async () => ({ data: [...hooks.egressIps] }),
  );

  let document: unknown;
  api.get("/api/v1/openapi.json", { schema: { hide: true } }, async () => (document ??= finishDocument(api.swagger())));
}
