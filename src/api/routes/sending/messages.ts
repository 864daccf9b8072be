import type { FastifyRequest } from "fastify";
import { type Static, Type } from "typebox";
import { itemsUnder } from "../../../domain/json/json-text.js";
import { mapPage } from "../../../domain/paging.js";
import { KIB, MIB } from "../../../domain/quantities.js";
import { closed } from "../../../domain/schemas.js";
import type { TraceOptions } from "../../../domain/trace.js";
import type { Hookwright } from "../../../hookwright.js";
import { MAX_BATCH, type PublishOptions } from "../../../sending/publisher.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import {
  MessageIn,
  MessageListQuery,
  MessageOut,
  messageIn,
  messageListOptions,
  messageOut,
  StoredMessageOut,
  storedMessageOut,
} from "../../wire/message.js";
import { ContentQuery, historyPageOut, MessagePath, OwnerPath } from "../../wire/shapes.js";

const MAX_BATCH_BYTES = 64 * MIB;

const BatchIn = closed({ messages: Type.Array(MessageIn, { minItems: 1, maxItems: MAX_BATCH }) }, "BatchIn");

function publishOptions(request: FastifyRequest<{ Querystring: Static<typeof ContentQuery> }>): PublishOptions {
  // Node joins a header that is repeated, so each is one text.
  const { traceparent, tracestate } = request.headers as TraceOptions;
  const { idempotencyKey } = callOptions(request);
  return { withContent: request.query.with_content ?? true, idempotencyKey, traceparent, tracestate };
}

export function messageRoutes(api: Api, hooks: Hookwright): void {
  const config = { ownLimit: "A payload has a lower limit of its own, the server's --max-payload." };
  // A raw payload arrives as a JSON string, and escaping its non-ASCII text makes it three times as long.
  const bodyLimit = 3 * hooks.maxPayloadBytes + 64 * KIB;
  // For what is refused before it reaches the library. A stranger's request is not a publish.
  const onError = async ({ tokenId }: FastifyRequest, _: unknown, error: Error): Promise<void> => {
    if (tokenId) hooks.diagnostics.announceError("app", error, "bad_request");
  };

  api.post(
    "/app/:owner_id/msg",
    {
      bodyLimit,
      config,
      onError,
      schema: {
        operationId: "message.create",
        summary: "Publish a message",
        params: OwnerPath,
        querystring: ContentQuery,
        body: MessageIn,
        response: { 202: MessageOut },
      },
    },
    async (request, reply) => {
      const event = messageIn(request.body, request.bodyText);
      const message = await hooks.publish(request.params.owner_id, event, publishOptions(request));
      reply.code(202);
      return messageOut(message);
    },
  );

  api.post(
    "/app/:owner_id/msg/batch",
    {
      bodyLimit: Math.max(bodyLimit, MAX_BATCH_BYTES),
      config,
      onError,
      schema: {
        operationId: "message.createBatch",
        summary: "Publish several messages, all or none",
        params: OwnerPath,
        querystring: ContentQuery,
        body: BatchIn,
        response: { 202: closed({ data: Type.Array(MessageOut) }) },
      },
    },
    async (request, reply) => {
      const texts = itemsUnder(request.bodyText, "messages");
      const events = request.body.messages.map((body, index) =>
        messageIn(body, texts[index] as string, ["messages", String(index)]),
      );
      const messages = await hooks.publishBatch(request.params.owner_id, events, publishOptions(request));
      reply.code(202);
      return { data: messages.map((message) => messageOut(message)) };
    },
  );

  api.get(
    "/app/:owner_id/msg",
    {
      schema: {
        operationId: "message.list",
        summary: "List an application's messages",
        params: OwnerPath,
        querystring: MessageListQuery,
        response: { 200: historyPageOut(StoredMessageOut) },
      },
    },
    async (request) => {
      const page = await hooks.messages.list(request.params.owner_id, messageListOptions(request));
      return mapPage(page, (message) => storedMessageOut(message, request.query.with_content));
    },
  );

  api.get(
    "/app/:owner_id/msg/:msg_id",
    {
      schema: {
        operationId: "message.get",
        summary: "Get a message by its id or eventId",
        params: MessagePath,
        querystring: ContentQuery,
        response: { 200: StoredMessageOut },
      },
    },
    async ({ params, query }) =>
      storedMessageOut(
        await hooks.messages.get(params.owner_id, params.msg_id, { withContent: query.with_content }),
        query.with_content,
      ),
  );
}
