import type { FastifyReply, FastifyRequest } from "fastify";
import { closed } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import { METRICS_CONTENT_TYPE } from "../../../operations/metrics/metrics.js";
import type { Api } from "../../api.js";

export function metricsRoute(
  api: Api,
  hooks: Hookwright,
  authenticate: (request: FastifyRequest, reply: FastifyReply) => Promise<void>,
): void {
  api.get(
    "/metrics",
    {
      onRequest: authenticate,
      // The OpenAPI document is of the JSON API.
      schema: { hide: true, querystring: closed({}) },
    },
    async (_, reply) => reply.type(METRICS_CONTENT_TYPE).send(await hooks.metrics()),
  );
}
