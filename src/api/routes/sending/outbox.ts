import { Type } from "typebox";
import { closed, Instant } from "../../../domain/schemas.js";
import { PageOptions } from "../../../history/deliveries.js";
import type { Hookwright } from "../../../hookwright.js";
import { callOptions } from "../../auth.js";
import type { Route } from "../../route.js";
import { NoContent, NullableText, pageOut, Text } from "../../wire/shapes.js";

const RefusedRowOut = closed(
  {
    id: Text,
    app: NullableText,
    type: NullableText,
    eventId: NullableText,
    data: NullableText,
    dataBytes: Type.Integer(),
    reason: Text,
    refusedAt: Instant,
  },
  "RefusedRowOut",
);

export function outboxRoutes(route: Route, { outbox }: Hookwright): void {
  route("GET /outbox/refused", {
    id: "outbox.listRefused",
    summary: "List the outbox rows that could not become messages",
    access: "operator",
    query: PageOptions,
    response: { 200: pageOut(RefusedRowOut) },
    handler: ({ query }) => outbox.listRefused(query),
  });

  route("POST /outbox/refused/:row_id/retry", {
    id: "outbox.retryRefused",
    summary: "Relay a refused row again",
    access: "operator",
    response: { 202: closed({}) },
    handler: async (request) => {
      await outbox.retryRefused(request.params.row_id, callOptions(request));
      return {};
    },
  });

  route("DELETE /outbox/refused/:row_id", {
    id: "outbox.deleteRefused",
    summary: "Delete a refused row",
    access: "operator",
    response: { 204: NoContent },
    handler: ({ params }) => outbox.deleteRefused(params.row_id),
  });
}
