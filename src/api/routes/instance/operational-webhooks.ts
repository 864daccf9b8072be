import { mapPage } from "../../../domain/paging.js";
import { OPERATIONS_ID } from "../../../domain/records.js";
import { closed, maybe, Name } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { type RouteGroup, routesOn } from "../../route.js";
import { MessageListQuery, MessageOut, messageOut } from "../../wire/message.js";
import { ContentQuery, historyOptions, historyPageOut } from "../../wire/shapes.js";
import { ownedRoutes } from "../owned/owner.js";

const GROUP: RouteGroup = {
  path: "/operational-webhook",
  idPrefix: "operationalWebhook.",
  portal: "none",
  operational: true,
};

const { state: _, ...LIST_QUERY } = MessageListQuery.properties;

/** Adds the routes of the operator's own events and endpoints, which no portal token may call. */
export function operationalRoutes(api: Api, hooks: Hookwright): void {
  const route = routesOn(api, hooks, GROUP);

  route("GET /msg", {
    id: "message.list",
    summary: "List operational events",
    access: "read",
    query: closed(LIST_QUERY),
    response: { 200: historyPageOut(MessageOut) },
    handler: async ({ owned, query }) => {
      const options = { ...historyOptions(query), q: query.q, withPreview: query.with_preview };
      const page = await owned.messages.list(OPERATIONS_ID, options);
      return mapPage(page, (message) => messageOut(message, query.with_content));
    },
  });

  route("GET /msg/:msg_id", {
    id: "message.get",
    summary: "Get an operational event",
    access: "read",
    query: ContentQuery,
    response: { 200: MessageOut },
    handler: async ({ owned, params, query: { with_content: withContent } }) =>
      messageOut(await owned.messages.get(OPERATIONS_ID, params.msg_id, { withContent }), withContent),
  });

  route("POST /endpoint/:endpoint_id/send-example", {
    id: "endpoint.sendExample",
    summary: "Send a made-up operational event to one endpoint",
    access: "replay",
    body: closed({ eventType: maybe(Name) }, "OperationalExampleIn"),
    response: { 200: MessageOut },
    handler: async (request) => {
      const { hooks, params, body } = request;
      const example = { type: body.eventType ?? null };
      return messageOut(
        await hooks.operations.endpoints.sendExample(params.endpoint_id, example, callOptions(request)),
      );
    },
  });

  api.register(async (scope: Api) => {
    // These paths name no owner, so it is filled in for the handlers that applications and sources share.
    scope.addHook("preHandler", async (request) => {
      request.params = { ...(request.params as object), owner_id: OPERATIONS_ID };
    });
    ownedRoutes(routesOn(scope, hooks, GROUP));
  });
}
