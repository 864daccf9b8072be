import { Type } from "typebox";
import { closed, Instant } from "../../../domain/schemas.js";
import { RefusedListOptions } from "../../../sending/outbox/refused.js";
import { callOptions } from "../../auth.js";
import { ErrorText, needing } from "../../redaction.js";
import type { Route } from "../../route.js";
import { NoContent, NullableText, pageOut, Text } from "../../wire/shapes.js";

const RefusedRowOut = closed(
  {
    id: Text,
    app: NullableText,
    type: NullableText,
    eventId: NullableText,
    data: needing("payloads", NullableText, null),
    dataBytes: Type.Integer(),
    reason: ErrorText,
    refusedAt: Instant,
    input: NullableText,
    position: NullableText,
  },
  "RefusedRowOut",
);

export function outboxRoutes(route: Route): void {
  route("GET /outbox/refused", {
    id: "outbox.listRefused",
    summary: "List the outbox rows that could not become messages",
    access: "read",
    query: RefusedListOptions,
    response: { 200: pageOut(RefusedRowOut) },
    handler: ({ hooks, query }) => hooks.outbox.listRefused(query),
  });

  route("POST /outbox/refused/:row_id/retry", {
    id: "outbox.retryRefused",
    summary: "Relay a refused row again",
    access: "replay",
    response: { 202: closed({}) },
    handler: async (request) => {
      await request.hooks.outbox.retryRefused(request.params.row_id, callOptions(request));
      return {};
    },
  });

  route("DELETE /outbox/refused/:row_id", {
    id: "outbox.deleteRefused",
    summary: "Delete a refused row",
    access: "erase",
    response: { 204: NoContent },
    handler: ({ hooks, params }) => hooks.outbox.deleteRefused(params.row_id),
  });
}
