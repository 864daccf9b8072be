import { type Static, Type } from "typebox";
import { mapPage, type Page } from "../../../domain/paging.js";
import { closed, Instant, Name, nullable } from "../../../domain/schemas.js";
import { type Attempt, type AttemptListOptions, StatusCodeClass } from "../../../history/attempts.js";
import type { OwnedResources } from "../../../history/resources.js";
import type { Api } from "../../api.js";
import { MessageOut, messageOut } from "../../wire/message.js";
import {
  EndpointPath,
  Flag,
  HISTORY_QUERY,
  historyOptions,
  historyPageOut,
  MessagePath,
  mayEndEarly,
  NoContent,
  NullableText,
  pageOut,
  Text,
} from "../../wire/shapes.js";
import { BY_NUMBER, STATUS_OUT, StatusNumber, statusOut } from "../../wire/status.js";
import type { OwnerRoutes } from "./owner.js";

const AttemptPath = Type.Object({ ...MessagePath.properties, attempt_id: Text });

// `expanded_statuses` changes nothing here, because an attempt is never cancelled.
const ListQuery = closed({
  ...HISTORY_QUERY,
  status: Type.Optional(StatusNumber),
  status_code_class: Type.Optional(StatusCodeClass),
  expanded_statuses: Flag,
  with_msg: Flag,
});
type ListQuery = Static<typeof ListQuery>;

export const AttemptOut = closed(
  {
    id: Text,
    msgId: Text,
    endpointId: Text,
    url: Text,
    ...STATUS_OUT,
    triggerType: Type.Integer({ description: "0 scheduled, 1 manual." }),
    timestamp: Instant,
    responseStatusCode: Type.Integer({ description: "0 if nothing answered." }),
    responseDurationMs: Type.Integer(),
    response: Type.String({ description: "The first 16 KiB of the response, or the error if nothing answered." }),
    error: nullable(closed({ code: Text, message: Text })),
    payloadBytes: Type.Integer(),
    msg: Type.Optional(MessageOut),
  },
  "AttemptOut",
);
type AttemptOut = Static<typeof AttemptOut>;

export const RequestOut = closed({ method: NullableText, headers: Type.Record(Text, Text) });

function attemptOut(attempt: Attempt, { with_content = true, with_msg = false }: ListQuery): AttemptOut {
  const { id, endpointId, url, error, payloadBytes, statusCode } = attempt;
  // The SDKs drop `error`, so its words stand in for a response that never came.
  const response = attempt.expunged ? "EXPUNGED" : statusCode === 0 && error ? error.message : attempt.response;
  return {
    id,
    msgId: attempt.message.id,
    endpointId,
    url,
    ...statusOut(attempt.succeeded ? "delivered" : "failed"),
    triggerType: attempt.trigger === "manual" ? 1 : 0,
    timestamp: attempt.startedAt,
    responseStatusCode: statusCode,
    responseDurationMs: attempt.durationMs,
    response: with_content ? response : "",
    error,
    payloadBytes,
    msg: with_msg ? messageOut(attempt.message, false) : undefined,
  };
}

async function listOut(
  query: ListQuery,
  list: (options: AttemptListOptions) => Promise<Page<Attempt>>,
): Promise<Page<AttemptOut>> {
  const status = query.status === undefined ? undefined : BY_NUMBER[query.status];
  const succeeded = status && status === "delivered";
  const page = await list({ ...historyOptions(query), succeeded, statusCodeClass: query.status_code_class });
  // An attempt has ended by the time it is listed, so no other status matches one.
  if (status && status !== "delivered" && status !== "failed")
    return { data: [], iterator: null, prevIterator: null, done: true };
  return mapPage(page, (attempt) => attemptOut(attempt, query));
}

export function attemptRoutes(api: Api, { attempts }: OwnedResources, owner: OwnerRoutes): void {
  api.get(
    `${owner.path}/attempt/endpoint/:endpoint_id`,
    {
      schema: {
        operationId: `${owner.operations}messageAttempt.listByEndpoint`,
        summary: "List an endpoint's attempts",
        params: EndpointPath,
        querystring: ListQuery,
        response: { 200: historyPageOut(AttemptOut) },
      },
    },
    ({ params, query, headers }) =>
      listOut(query, (options) =>
        attempts.listByEndpoint(params.owner_id, params.endpoint_id, { ...options, ...mayEndEarly({ headers }) }),
      ),
  );

  api.get(
    `${owner.path}/attempt/msg/:msg_id`,
    {
      schema: {
        operationId: `${owner.operations}messageAttempt.listByMsg`,
        summary: "List a message's attempts",
        params: MessagePath,
        querystring: closed({ ...ListQuery.properties, endpoint_id: Type.Optional(Name) }),
        response: { 200: pageOut(AttemptOut) },
      },
    },
    ({ params, query }) =>
      listOut(query, (options) =>
        attempts.listByMessage(params.owner_id, params.msg_id, { ...options, endpoint: query.endpoint_id }),
      ),
  );

  api.get(
    `${owner.path}/msg/:msg_id/attempt/:attempt_id`,
    {
      schema: {
        operationId: `${owner.operations}messageAttempt.get`,
        summary: "Get an attempt",
        params: AttemptPath,
        querystring: closed({ expanded_statuses: Flag }),
        response: { 200: closed({ ...AttemptOut.properties, request: nullable(RequestOut) }) },
      },
    },
    async ({ params }) => {
      const attempt = await attempts.get(params.owner_id, params.msg_id, params.attempt_id);
      return { ...attemptOut(attempt, {}), request: attempt.request };
    },
  );

  api.delete(
    `${owner.path}/msg/:msg_id/attempt/:attempt_id/content`,
    {
      schema: {
        operationId: `${owner.operations}messageAttempt.expungeContent`,
        summary: "Remove an attempt's stored response",
        params: AttemptPath,
        response: { 204: NoContent },
      },
    },
    async ({ params }, reply) => {
      await attempts.expungeResponse(params.owner_id, params.msg_id, params.attempt_id);
      reply.code(204);
    },
  );
}
