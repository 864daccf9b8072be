import { TokenInput } from "../../../access/tokens.js";
import { closed, Instant, nullable, ORDERED_PAGE_FIELDS } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import { callOptions } from "../../auth.js";
import type { Route } from "../../route.js";
import { NoContent, pageOut, Text } from "../../wire/shapes.js";

const TokenOut = closed({ id: Text, name: Text, createdAt: Instant, revokedAt: nullable(Instant) }, "TokenOut");

export function tokenRoutes(route: Route, { tokens }: Hookwright): void {
  route("GET /token", {
    id: "token.list",
    summary: "List admin tokens",
    access: "operator",
    query: closed(ORDERED_PAGE_FIELDS),
    response: { 200: pageOut(TokenOut) },
    handler: ({ query }) => tokens.list(query),
  });

  route("POST /token", {
    id: "token.create",
    summary: "Create an admin token, which is shown this once",
    access: "operator",
    body: TokenInput,
    response: { 201: closed({ ...TokenOut.properties, token: Text }) },
    handler: async (request, reply) => {
      const created = await tokens.create(request.body, callOptions(request));
      // The reply holds the token, so no cache may keep it.
      reply.header("cache-control", "no-store");
      return created;
    },
  });

  route("DELETE /token/:token_id", {
    id: "token.revoke",
    summary: "Revoke an admin token",
    access: "operator",
    response: { 204: NoContent },
    handler: ({ params }) => tokens.revoke(params.token_id),
  });
}
