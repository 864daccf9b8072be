import { Type } from "typebox";
import { mapPage } from "../../../domain/paging.js";
import { closed, Instant } from "../../../domain/schemas.js";
import { PageOptions } from "../../../history/deliveries.js";
import type { Hookwright } from "../../../hookwright.js";
import { shownSourceMessage } from "../../portal/views.js";
import type { Route } from "../../route.js";
import { MessageListQuery, messageListOptions } from "../../wire/message.js";
import { ContentQuery, historyPageOut, NullableText, pageOut, Text } from "../../wire/shapes.js";
import { SourceMessageOut, sourceMessageOut } from "../../wire/source.js";

const RejectionOut = closed(
  { id: Text, at: Instant, address: NullableText, code: Text, reason: Text, omitted: Type.Integer() },
  "RejectionOut",
);
const ReconciliationOut = closed(
  {
    id: Text,
    name: Text,
    since: Instant,
    until: Instant,
    startedAt: Instant,
    finishedAt: Instant,
    found: Type.Integer(),
    error: NullableText,
  },
  "ReconciliationOut",
);

export function sourceHistoryRoutes(route: Route, { sources }: Hookwright): void {
  route("GET /source/:owner_id/msg", {
    id: "ingest.message.list",
    summary: "List a source's messages",
    access: "operator",
    portal: { needs: "ViewBase", view: shownSourceMessage },
    query: MessageListQuery,
    response: { 200: historyPageOut(SourceMessageOut) },
    handler: async (request) => {
      const page = await sources.messages.list(request.params.owner_id, messageListOptions(request));
      return mapPage(page, (message) => sourceMessageOut(message, request.query.with_content));
    },
  });

  route("GET /source/:owner_id/msg/:msg_id", {
    id: "ingest.message.get",
    summary: "Get a message by its id or the provider's",
    access: "operator",
    portal: { needs: "ViewBase", view: shownSourceMessage },
    query: ContentQuery,
    response: { 200: SourceMessageOut },
    handler: async ({ params, query: { with_content: withContent } }) =>
      sourceMessageOut(await sources.messages.get(params.owner_id, params.msg_id, { withContent }), withContent),
  });

  route("GET /source/:owner_id/rejection", {
    id: "ingest.rejection.list",
    summary: "List the requests that a source refused",
    access: "operator",
    query: PageOptions,
    response: { 200: pageOut(RejectionOut) },
    handler: ({ params, query }) => sources.rejections.list(params.owner_id, query),
  });

  route("GET /source/:owner_id/reconciliation", {
    id: "ingest.reconciliation.list",
    summary: "List the runs of a source's reconciliation jobs",
    access: "operator",
    query: PageOptions,
    response: { 200: pageOut(ReconciliationOut) },
    handler: ({ params, query }) => sources.reconciliations.list(params.owner_id, query),
  });
}
