import { Type } from "typebox";
import { closed, Instant, maybe, nullable } from "../../../domain/schemas.js";
import { CAUSES } from "../../../history/explaining.js";
import type { OwnedResources } from "../../../history/resources.js";
import { BulkReplayOptions } from "../../../history/tasks/replays.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { DeliveryPath, EndpointPath, Text } from "../../wire/shapes.js";
import { BY_NUMBER, DELIVERY_OUT, deliveryOut, StatusNumber } from "../../wire/status.js";
import { TaskOut, taskOut } from "../../wire/task.js";
import type { OwnerRoutes } from "./owner.js";

const BulkReplayIn = closed({ ...BulkReplayOptions.properties, status: maybe(StatusNumber) }, "BulkReplayIn");

const ExplanationOut = closed(
  {
    cause: Type.Enum(CAUSES),
    detail: Text,
    delivery: nullable(closed(DELIVERY_OUT)),
    subscribed: Type.Boolean(),
    disabled: nullable(closed({ reason: Text, since: Instant, until: nullable(Instant) })),
    subscriptionChangedAt: nullable(Instant),
  },
  "ExplanationOut",
);

export function recoveryRoutes(api: Api, { deliveries }: OwnedResources, owner: OwnerRoutes): void {
  api.post(
    `${owner.path}/endpoint/:endpoint_id/bulk-replay`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.bulkReplay`,
        summary: "Resend what has succeeded or failed",
        params: EndpointPath,
        body: BulkReplayIn,
        response: { 202: TaskOut },
      },
    },
    async (request, reply) => {
      const { params, body } = request;
      const which = { ...body, status: BY_NUMBER[body.status ?? -1] ?? null };
      const task = await deliveries.bulkReplay(params.owner_id, params.endpoint_id, which, callOptions(request));
      return reply.code(202).send(taskOut(task));
    },
  );

  api.get(
    `${owner.path}/msg/:msg_id/endpoint/:endpoint_id/explain`,
    {
      schema: {
        operationId: `${owner.operations}messageAttempt.explain`,
        summary: "Say why an endpoint did or did not get a message",
        params: DeliveryPath,
        response: { 200: ExplanationOut },
      },
    },
    async ({ params }) => {
      const explanation = await deliveries.explain(params.owner_id, params.msg_id, params.endpoint_id);
      return { ...explanation, delivery: explanation.delivery && deliveryOut(explanation.delivery) };
    },
  );
}
