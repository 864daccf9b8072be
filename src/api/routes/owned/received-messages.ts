import { mapPage } from "../../../domain/paging.js";
import type { Messages } from "../../../history/messages.js";
import type { OwnedResources } from "../../../history/resources.js";
import type { SourceMessage } from "../../../receiving/sources/source-message.js";
import { shownSourceMessage } from "../../portal/views.js";
import type { OwnedRoute } from "../../route.js";
import { MessageListQuery, messageListOptions } from "../../wire/message.js";
import { ContentQuery, historyPageOut } from "../../wire/shapes.js";
import { SourceMessageOut, sourceMessageOut } from "../../wire/source.js";

const messagesIn = ({ messages }: OwnedResources): Messages<SourceMessage> =>
  messages as Messages as Messages<SourceMessage>;

/** These routes are only for sources and groups, whose messages are what providers have sent. */
export function receivedMessageRoutes(route: OwnedRoute): void {
  route("GET /msg", {
    id: "message.list",
    summary: "List the received messages",
    access: "read",
    portal: { needs: "ViewBase", view: shownSourceMessage },
    query: MessageListQuery,
    response: { 200: historyPageOut(SourceMessageOut) },
    handler: async (request) => {
      const page = await messagesIn(request.owned).list(request.params.owner_id, messageListOptions(request));
      return mapPage(page, (message) => sourceMessageOut(message, request.query.with_content));
    },
  });

  route("GET /msg/:msg_id", {
    id: "message.get",
    summary: "Get a message by its id or, in a source, the provider's",
    access: "read",
    portal: { needs: "ViewBase", view: shownSourceMessage },
    query: ContentQuery,
    response: { 200: SourceMessageOut },
    handler: async ({ owned, params, query: { with_content: withContent } }) =>
      sourceMessageOut(await messagesIn(owned).get(params.owner_id, params.msg_id, { withContent }), withContent),
  });
}
