import swagger from "@fastify/swagger";
import type { FastifySchema } from "fastify";
import { Type } from "typebox";
import { closed } from "../domain/fields.js";
import { VERSION } from "../domain/version.js";
import type { Api } from "./api.js";
import { MAX_IDEMPOTENCY_KEY } from "./auth.js";

export const ErrorOut = closed({ code: Type.String(), detail: Type.String() });

const IssuesOut = closed({
  detail: Type.Array(closed({ loc: Type.Array(Type.String()), msg: Type.String(), type: Type.String() })),
});

const IdempotencyHeader = Type.Object({
  "idempotency-key": Type.Optional(Type.String({ maxLength: MAX_IDEMPOTENCY_KEY })),
});

/** Adds to a route's own schemas what holds for every route. */
function describe(schema: FastifySchema, method: unknown): FastifySchema {
  return {
    ...schema,
    ...(schema.operationId && { tags: schema.operationId.split(".", 1) }),
    ...(method === "POST" && { headers: IdempotencyHeader }),
    response: { ...(schema.response as object), 422: IssuesOut, "4xx": ErrorOut, "5xx": ErrorOut },
  };
}

export async function registerOpenApi(api: Api): Promise<void> {
  await api.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Hookwright", version: VERSION },
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
      security: [{ token: [] }],
    },
    transform: ({ schema, url, route }) => ({ schema: describe(schema, route.method), url }),
  });
}
