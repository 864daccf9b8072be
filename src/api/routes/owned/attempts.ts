import { type Static, Type } from "typebox";
import { mapPage, type Page } from "../../../domain/paging.js";
import { closed, Instant, Name, nullable } from "../../../domain/schemas.js";
import { type Attempt, type AttemptListOptions, StatusCodeClass } from "../../../history/attempts.js";
import { redactAttempt, shownAttempt } from "../../portal/views.js";
import { ErrorText, needing, SecretUrl } from "../../redaction.js";
import type { OwnedRoute } from "../../route.js";
import { GroupedSource, MessageOut, messageOut } from "../../wire/message.js";
import {
  Flag,
  HISTORY_QUERY,
  historyOptions,
  historyPageOut,
  mayEndEarly,
  NoContent,
  NullableText,
  pageOut,
  pickFields,
  Text,
} from "../../wire/shapes.js";
import { BY_NUMBER, STATUS_OUT, StatusNumber, statusOut } from "../../wire/status.js";

// `expanded_statuses` changes nothing here, because an attempt is never cancelled.
const ListQuery = closed({
  ...HISTORY_QUERY,
  status: Type.Optional(StatusNumber),
  status_code_class: Type.Optional(StatusCodeClass),
  expanded_statuses: Flag,
  with_msg: Flag,
});
type ListQuery = Static<typeof ListQuery>;

export const SHAPING_OUT = {
  transformed: nullable(Type.Boolean({ description: "Whether a transformation made the request, if that is known." })),
  downgradedTo: nullable(Type.String({ description: "The version that was sent, if it is not the message's." })),
};

export const AttemptOut = closed(
  {
    id: Text,
    msgId: Text,
    source: GroupedSource,
    endpointId: Text,
    endpointDeleted: Type.Boolean(),
    url: SecretUrl,
    ...SHAPING_OUT,
    ...STATUS_OUT,
    triggerType: Type.Integer({ description: "0 scheduled, 1 manual." }),
    timestamp: Instant,
    responseStatusCode: Type.Integer({ description: "0 if nothing answered." }),
    responseDurationMs: Type.Integer(),
    response: needing(
      "payloads",
      Type.String({ description: "The first 16 KiB of the response, or the error if nothing answered." }),
      "",
    ),
    error: nullable(closed({ code: Text, message: ErrorText })),
    payloadBytes: Type.Integer(),
    msg: Type.Optional(MessageOut),
  },
  "AttemptOut",
);
type AttemptOut = Static<typeof AttemptOut>;

export const RequestOut = closed({ method: NullableText, headers: Type.Record(Text, Text) });

function attemptOut(attempt: Attempt, { with_content = true, with_msg = false }: ListQuery): AttemptOut {
  const { error, statusCode } = attempt;
  // Svix's SDKs drop `error`, so its message is also given as the response when no response came.
  const response = attempt.expunged ? "EXPUNGED" : statusCode === 0 && error ? error.message : attempt.response;
  return pickFields(AttemptOut.properties, {
    ...attempt,
    msgId: attempt.message.id,
    source: attempt.message.source,
    ...statusOut(attempt.succeeded ? "delivered" : "failed"),
    triggerType: attempt.trigger === "manual" ? 1 : 0,
    timestamp: attempt.startedAt,
    responseStatusCode: statusCode,
    responseDurationMs: attempt.durationMs,
    response: with_content ? response : "",
    msg: with_msg ? messageOut(attempt.message, false) : undefined,
  });
}

async function listOut(
  query: ListQuery,
  list: (options: AttemptListOptions) => Promise<Page<Attempt>>,
): Promise<Page<AttemptOut>> {
  const status = query.status === undefined ? undefined : BY_NUMBER[query.status];
  const succeeded = status && status === "delivered";
  const page = await list({ ...historyOptions(query), succeeded, statusCodeClass: query.status_code_class });
  // A listed attempt has either succeeded or failed, so a filter for any other status matches nothing.
  if (status && status !== "delivered" && status !== "failed")
    return { data: [], iterator: null, prevIterator: null, done: true };
  return mapPage(page, (attempt) => attemptOut(attempt, query));
}

export function attemptRoutes(route: OwnedRoute): void {
  route("GET /attempt/endpoint/:endpoint_id", {
    id: "messageAttempt.listByEndpoint",
    summary: "List an endpoint's attempts",
    access: "read",
    portal: { needs: "ViewBase", view: shownAttempt },
    redact: redactAttempt,
    query: ListQuery,
    response: { 200: historyPageOut(AttemptOut) },
    handler: ({ owned, params, query, headers }) =>
      listOut(query, (options) =>
        owned.attempts.listByEndpoint(params.owner_id, params.endpoint_id, { ...options, ...mayEndEarly({ headers }) }),
      ),
  });

  route("GET /attempt/msg/:msg_id", {
    id: "messageAttempt.listByMsg",
    summary: "List a message's attempts",
    access: "read",
    portal: { needs: "ViewBase", view: shownAttempt },
    redact: redactAttempt,
    query: closed({ ...ListQuery.properties, endpoint_id: Type.Optional(Name) }),
    response: { 200: pageOut(AttemptOut) },
    handler: ({ owned, params, query }) =>
      listOut(query, (options) =>
        owned.attempts.listByMessage(params.owner_id, params.msg_id, { ...options, endpoint: query.endpoint_id }),
      ),
  });

  route("GET /msg/:msg_id/attempt/:attempt_id", {
    id: "messageAttempt.get",
    summary: "Get an attempt",
    access: "read",
    portal: { needs: "ViewBase", view: shownAttempt },
    redact: redactAttempt,
    query: closed({ expanded_statuses: Flag }),
    response: { 200: closed({ ...AttemptOut.properties, request: needing("payloads", nullable(RequestOut), null) }) },
    handler: async ({ owned, params }) => {
      const attempt = await owned.attempts.get(params.owner_id, params.msg_id, params.attempt_id);
      return { ...attemptOut(attempt, {}), request: attempt.request };
    },
  });

  route("DELETE /msg/:msg_id/attempt/:attempt_id/content", {
    id: "messageAttempt.expungeContent",
    summary: "Remove an attempt's stored response",
    access: "erase",
    response: { 204: NoContent },
    handler: ({ owned, params }) => owned.attempts.expungeResponse(params.owner_id, params.msg_id, params.attempt_id),
  });
}
