import { Type } from "typebox";
import { mapPage } from "../../../domain/paging.js";
import { closed, Instant } from "../../../domain/schemas.js";
import { PageOptions } from "../../../history/deliveries.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { MessageListQuery, messageListOptions } from "../../wire/message.js";
import {
  ContentQuery,
  historyPageOut,
  MessagePath,
  NullableText,
  OwnerPath,
  pageOut,
  Text,
} from "../../wire/shapes.js";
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

export function sourceHistoryRoutes(api: Api, { sources }: Hookwright): void {
  api.get(
    "/source/:owner_id/msg",
    {
      schema: {
        operationId: "ingest.message.list",
        summary: "List a source's messages",
        params: OwnerPath,
        querystring: MessageListQuery,
        response: { 200: historyPageOut(SourceMessageOut) },
      },
    },
    async (request) => {
      const page = await sources.messages.list(request.params.owner_id, messageListOptions(request));
      return mapPage(page, (message) => sourceMessageOut(message, request.query.with_content));
    },
  );

  api.get(
    "/source/:owner_id/msg/:msg_id",
    {
      schema: {
        operationId: "ingest.message.get",
        summary: "Get a message by its id or the provider's",
        params: MessagePath,
        querystring: ContentQuery,
        response: { 200: SourceMessageOut },
      },
    },
    async ({ params, query: { with_content: withContent } }) =>
      sourceMessageOut(await sources.messages.get(params.owner_id, params.msg_id, { withContent }), withContent),
  );

  api.get(
    "/source/:owner_id/rejection",
    {
      schema: {
        operationId: "ingest.rejection.list",
        summary: "List the requests that a source refused",
        params: OwnerPath,
        querystring: PageOptions,
        response: { 200: pageOut(RejectionOut) },
      },
    },
    ({ params, query }) => sources.rejections.list(params.owner_id, query),
  );

  api.get(
    "/source/:owner_id/reconciliation",
    {
      schema: {
        operationId: "ingest.reconciliation.list",
        summary: "List the runs of a source's reconciliation jobs",
        params: OwnerPath,
        querystring: PageOptions,
        response: { 200: pageOut(ReconciliationOut) },
      },
    },
    ({ params, query }) => sources.reconciliations.list(params.owner_id, query),
  );
}
