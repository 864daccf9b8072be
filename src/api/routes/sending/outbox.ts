import { Type } from "typebox";
import { closed, Instant } from "../../../domain/schemas.js";
import { PageOptions } from "../../../history/deliveries.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { NoContent, NullableText, pageOut, Text } from "../../wire/shapes.js";

const RowPath = Type.Object({ row_id: Text });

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

export function outboxRoutes(api: Api, { outbox }: Hookwright): void {
  api.get(
    "/outbox/refused",
    {
      schema: {
        operationId: "outbox.listRefused",
        summary: "List the outbox rows that could not become messages",
        querystring: PageOptions,
        response: { 200: pageOut(RefusedRowOut) },
      },
    },
    ({ query }) => outbox.listRefused(query),
  );

  api.post(
    "/outbox/refused/:row_id/retry",
    {
      schema: {
        operationId: "outbox.retryRefused",
        summary: "Relay a refused row again",
        params: RowPath,
        body: closed({}),
        response: { 202: closed({}) },
      },
    },
    async (request, reply) => {
      await outbox.retryRefused(request.params.row_id, callOptions(request));
      return reply.code(202).send({});
    },
  );

  api.delete(
    "/outbox/refused/:row_id",
    {
      schema: {
        operationId: "outbox.deleteRefused",
        summary: "Delete a refused row",
        params: RowPath,
        response: { 204: NoContent },
      },
    },
    async ({ params }, reply) => {
      await outbox.deleteRefused(params.row_id);
      reply.code(204);
    },
  );
}
