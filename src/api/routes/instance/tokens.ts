import { Type } from "typebox";
import { TokenInput } from "../../../access/tokens.js";
import { closed, Instant, nullable, ORDERED_PAGE_FIELDS } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { NoContent, pageOut, Text } from "../../wire/shapes.js";

const TokenOut = closed({ id: Text, name: Text, createdAt: Instant, revokedAt: nullable(Instant) }, "TokenOut");

export function tokenRoutes(api: Api, { tokens }: Hookwright): void {
  api.get(
    "/token",
    {
      schema: {
        operationId: "token.list",
        summary: "List admin tokens",
        querystring: closed(ORDERED_PAGE_FIELDS),
        response: { 200: pageOut(TokenOut) },
      },
    },
    ({ query }) => tokens.list(query),
  );

  api.post(
    "/token",
    {
      schema: {
        operationId: "token.create",
        summary: "Create an admin token, which is shown this once",
        body: TokenInput,
        response: { 201: closed({ ...TokenOut.properties, token: Text }) },
      },
    },
    async (request, reply) => {
      const created = await tokens.create(request.body, callOptions(request));
      return reply.code(201).header("cache-control", "no-store").send(created);
    },
  );

  api.delete(
    "/token/:token_id",
    {
      schema: {
        operationId: "token.revoke",
        summary: "Revoke an admin token",
        params: Type.Object({ token_id: Text }),
        response: { 204: NoContent },
      },
    },
    async ({ params }, reply) => {
      await tokens.revoke(params.token_id);
      reply.code(204);
    },
  );
}
