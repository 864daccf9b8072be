import { Type } from "typebox";
import { mapPage } from "../../../domain/paging.js";
import { closed, nullable } from "../../../domain/schemas.js";
import { PageOptions, StatsOptions } from "../../../history/deliveries.js";
import { RecoverOptions, ReplayRange } from "../../../history/tasks/replays.js";
import { callOptions } from "../../auth.js";
import { redactDelivery, shownDelivery, shownEndpointDelivery } from "../../portal/views.js";
import { SecretUrl } from "../../redaction.js";
import type { OwnedRoute } from "../../route.js";
import { EndpointOut, endpointOut } from "../../wire/endpoint.js";
import { MessageOut, messageOut } from "../../wire/message.js";
import {
  Count,
  Flag,
  HISTORY_QUERY,
  historyOptions,
  historyPageOut,
  mayEndEarly,
  NullableText,
  pageOut,
  Text,
} from "../../wire/shapes.js";
import { BY_NUMBER, DELIVERY_OUT, deliveryOut, StatusNumber } from "../../wire/status.js";
import { TaskOut, taskOut } from "../../wire/task.js";
import { SHAPING_OUT } from "./attempts.js";

const StatsOut = closed({ success: Count, pending: Count, sending: Count, fail: Count, canceled: Count }, "StatsOut");
const ListQuery = closed({ ...HISTORY_QUERY, status: Type.Optional(StatusNumber), expanded_statuses: Flag });

export const LOGGED_DELIVERY_OUT = {
  ...DELIVERY_OUT,
  attempt: nullable(closed({ id: Text, endpointId: Text, url: SecretUrl, ...SHAPING_OUT })),
  endpointDeleted: Type.Boolean(),
};

export function deliveryRoutes(route: OwnedRoute): void {
  route("GET /endpoint/:endpoint_id/msg", {
    id: "messageAttempt.listAttemptedMessages",
    summary: "List an endpoint's messages, each with its delivery's status",
    access: "read",
    portal: { needs: "ViewBase", view: shownDelivery },
    redact: redactDelivery,
    query: ListQuery,
    response: { 200: historyPageOut(closed({ ...MessageOut.properties, ...LOGGED_DELIVERY_OUT })) },
    handler: async ({ owned, params, query, headers }) => {
      const status = query.status === undefined ? undefined : BY_NUMBER[query.status];
      const page = await owned.deliveries.listByEndpoint(params.owner_id, params.endpoint_id, {
        ...historyOptions(query),
        ...mayEndEarly({ headers }),
        status,
      });
      return mapPage(page, (each) => ({
        ...messageOut(each.message, query.with_content),
        ...deliveryOut(each, query.expanded_statuses),
        attempt: each.attempt,
        endpointDeleted: each.endpointDeleted,
      }));
    },
  });

  route("GET /msg/:msg_id/endpoint", {
    id: "messageAttempt.listAttemptedDestinations",
    summary: "List a message's endpoints, each with its delivery's status",
    access: "read",
    portal: { needs: "ViewBase", view: shownEndpointDelivery },
    redact: redactDelivery,
    query: PageOptions,
    response: { 200: pageOut(closed({ ...EndpointOut.properties, ...LOGGED_DELIVERY_OUT, groupId: NullableText })) },
    handler: async ({ owned, params, query }) =>
      mapPage(await owned.deliveries.listByMessage(params.owner_id, params.msg_id, query), (each) => ({
        ...endpointOut(each.endpoint),
        ...deliveryOut(each),
        attempt: each.attempt,
        endpointDeleted: each.endpointDeleted,
        groupId: each.groupId,
      })),
  });

  route("GET /endpoint/:endpoint_id/stats", {
    id: "endpoint.getStats",
    summary: "Count an endpoint's deliveries by status",
    access: "read",
    portal: { needs: "ViewBase" },
    query: StatsOptions,
    response: { 200: StatsOut },
    handler: async ({ owned, params, query }) => {
      const { delivered, pending, sending, failed, cancelled } = await owned.deliveries.stats(
        params.owner_id,
        params.endpoint_id,
        query,
      );
      return { success: delivered, pending, sending, fail: failed, canceled: cancelled };
    },
  });

  route("POST /msg/:msg_id/endpoint/:endpoint_id/resend", {
    id: "messageAttempt.resend",
    summary: "Make one more attempt",
    access: "replay",
    portal: { needs: "CreateAttempts" },
    response: { 202: closed({}) },
    handler: async (request) => {
      const { owner_id, msg_id, endpoint_id } = request.params;
      await request.owned.deliveries.resend(owner_id, msg_id, endpoint_id, callOptions(request));
      return {};
    },
  });

  route("POST /endpoint/:endpoint_id/recover", {
    id: "endpoint.recover",
    summary: "Resend what has failed for good",
    access: "replay",
    portal: { needs: "CreateAttempts" },
    body: RecoverOptions,
    response: { 202: TaskOut },
    handler: async (request) => {
      const { params, body } = request;
      return taskOut(
        await request.owned.deliveries.recover(params.owner_id, params.endpoint_id, body, callOptions(request)),
      );
    },
  });

  route("POST /endpoint/:endpoint_id/replay-missing", {
    id: "endpoint.replayMissing",
    summary: "Deliver what the endpoint was never sent",
    access: "replay",
    portal: { needs: "CreateAttempts" },
    body: ReplayRange,
    response: { 202: TaskOut },
    handler: async (request) => {
      const { params, body } = request;
      return taskOut(
        await request.owned.deliveries.replayMissing(params.owner_id, params.endpoint_id, body, callOptions(request)),
      );
    },
  });
}
