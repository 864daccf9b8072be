import { closed } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import { METRICS_CONTENT_TYPE } from "../../../operations/metrics/metrics.js";
import type { Api } from "../../api.js";

export function metricsRoute(api: Api, hooks: Hookwright): void {
  api.get("/metrics", {
    config: { access: "metrics", partOf: ["metrics"] },
    // The OpenAPI document leaves this route out, because its reply is not JSON.
    schema: { hide: true, querystring: closed({}) },
    handler: async (_, reply) => reply.type(METRICS_CONTENT_TYPE).send(await hooks.metrics()),
  });
}
