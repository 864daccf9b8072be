import { Type } from "typebox";
import { mapPage } from "../../../domain/paging.js";
import { closed } from "../../../domain/schemas.js";
import { PageOptions, StatsOptions } from "../../../history/deliveries.js";
import type { OwnedResources } from "../../../history/resources.js";
import { RecoverOptions, ReplayRange } from "../../../history/tasks/replays.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { EndpointOut, endpointOut } from "../../wire/endpoint.js";
import { MessageOut, messageOut } from "../../wire/message.js";
import {
  Count,
  DeliveryPath,
  EndpointPath,
  Flag,
  HISTORY_QUERY,
  historyOptions,
  historyPageOut,
  MessagePath,
  mayEndEarly,
  pageOut,
} from "../../wire/shapes.js";
import { BY_NUMBER, DELIVERY_OUT, deliveryOut, StatusNumber } from "../../wire/status.js";
import { TaskOut, taskOut } from "../../wire/task.js";
import type { OwnerRoutes } from "./owner.js";

const StatsOut = closed({ success: Count, pending: Count, sending: Count, fail: Count, canceled: Count }, "StatsOut");
const ListQuery = closed({ ...HISTORY_QUERY, status: Type.Optional(StatusNumber), expanded_statuses: Flag });

const REPLAYS = [
  { path: "recover", call: "recover", body: RecoverOptions, summary: "Resend what has failed for good" },
  {
    path: "replay-missing",
    call: "replayMissing",
    body: ReplayRange,
    summary: "Deliver what the endpoint was never sent",
  },
] as const;

export function deliveryRoutes(api: Api, { deliveries }: OwnedResources, owner: OwnerRoutes): void {
  api.get(
    `${owner.path}/endpoint/:endpoint_id/msg`,
    {
      schema: {
        operationId: `${owner.operations}messageAttempt.listAttemptedMessages`,
        summary: "List an endpoint's messages, each with its delivery's status",
        params: EndpointPath,
        querystring: ListQuery,
        response: { 200: historyPageOut(closed({ ...MessageOut.properties, ...DELIVERY_OUT })) },
      },
    },
    async ({ params, query, headers }) => {
      const status = query.status === undefined ? undefined : BY_NUMBER[query.status];
      const page = await deliveries.listByEndpoint(params.owner_id, params.endpoint_id, {
        ...historyOptions(query),
        ...mayEndEarly({ headers }),
        status,
      });
      return mapPage(page, (each) => ({
        ...messageOut(each.message, query.with_content),
        ...deliveryOut(each, query.expanded_statuses),
      }));
    },
  );

  api.get(
    `${owner.path}/msg/:msg_id/endpoint`,
    {
      schema: {
        operationId: `${owner.operations}messageAttempt.listAttemptedDestinations`,
        summary: "List a message's endpoints, each with its delivery's status",
        params: MessagePath,
        querystring: PageOptions,
        response: { 200: pageOut(closed({ ...EndpointOut.properties, ...DELIVERY_OUT })) },
      },
    },
    async ({ params, query }) =>
      mapPage(await deliveries.listByMessage(params.owner_id, params.msg_id, query), (each) => ({
        ...endpointOut(each.endpoint),
        ...deliveryOut(each),
      })),
  );

  api.get(
    `${owner.path}/endpoint/:endpoint_id/stats`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.getStats`,
        summary: "Count an endpoint's deliveries by status",
        params: EndpointPath,
        querystring: StatsOptions,
        response: { 200: StatsOut },
      },
    },
    async ({ params, query }) => {
      const { delivered, pending, sending, failed, cancelled } = await deliveries.stats(
        params.owner_id,
        params.endpoint_id,
        query,
      );
      return { success: delivered, pending, sending, fail: failed, canceled: cancelled };
    },
  );

  api.post(
    `${owner.path}/msg/:msg_id/endpoint/:endpoint_id/resend`,
    {
      schema: {
        operationId: `${owner.operations}messageAttempt.resend`,
        summary: "Make one more attempt",
        params: DeliveryPath,
        body: closed({}),
        response: { 202: closed({}) },
      },
    },
    async (request, reply) => {
      const { owner_id, msg_id, endpoint_id } = request.params;
      await deliveries.resend(owner_id, msg_id, endpoint_id, callOptions(request));
      return reply.code(202).send({});
    },
  );

  for (const { path, call, body, summary } of REPLAYS) {
    api.post(
      `${owner.path}/endpoint/:endpoint_id/${path}`,
      {
        schema: {
          operationId: `${owner.operations}endpoint.${call}`,
          summary,
          params: EndpointPath,
          body,
          response: { 202: TaskOut },
        },
      },
      async (request, reply) => {
        const task = await deliveries[call](
          request.params.owner_id,
          request.params.endpoint_id,
          request.body,
          callOptions(request),
        );
        return reply.code(202).send(taskOut(task));
      },
    );
  }
}
