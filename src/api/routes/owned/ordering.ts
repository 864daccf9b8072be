import { Type } from "typebox";
import { mapPage } from "../../../domain/paging.js";
import { closed, Instant } from "../../../domain/schemas.js";
import { PageOptions } from "../../../history/deliveries.js";
import { SkipOptions } from "../../../history/ordering.js";
import type { OwnedResources } from "../../../history/resources.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { DeliveryPath, EndpointPath, NoContent, NullableText, pageOut, Text } from "../../wire/shapes.js";
import type { OwnerRoutes } from "./owner.js";

export const BlockedKeyOut = closed(
  {
    orderingKey: NullableText,
    msgId: Text,
    reason: NullableText,
    since: Instant,
    failed: Type.Integer(),
    waiting: Type.Integer(),
  },
  "BlockedKeyOut",
);

const ENDINGS = [
  { name: "cancel", body: closed({}), summary: "Cancel a delivery that waits for an attempt" },
  { name: "skip", body: SkipOptions, summary: "Cancel a delivery that holds its key back" },
];

export function orderingRoutes(api: Api, { deliveries }: OwnedResources, owner: OwnerRoutes): void {
  api.get(
    `${owner.path}/endpoint/:endpoint_id/blocked`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.listBlocked`,
        summary: "List the ordering keys that a failure has blocked",
        params: EndpointPath,
        querystring: PageOptions,
        response: { 200: pageOut(BlockedKeyOut) },
      },
    },
    async ({ params, query }) =>
      mapPage(await deliveries.listBlocked(params.owner_id, params.endpoint_id, query), ({ messageId, ...key }) => ({
        ...key,
        msgId: messageId,
      })),
  );

  for (const { name, body, summary } of ENDINGS) {
    api.post(
      `${owner.path}/msg/:msg_id/endpoint/:endpoint_id/${name}`,
      {
        schema: {
          operationId: `${owner.operations}messageAttempt.${name}`,
          summary,
          params: DeliveryPath,
          body,
          response: { 204: NoContent },
        },
      },
      async (request, reply) => {
        const { owner_id, msg_id, endpoint_id } = request.params;
        await deliveries.skip(owner_id, msg_id, endpoint_id, request.body, callOptions(request));
        reply.code(204);
      },
    );
  }
}
