import { Type } from "typebox";
import { mapPage } from "../../../domain/paging.js";
import { closed, Instant, nullable } from "../../../domain/schemas.js";
import { TrafficOptions } from "../../../operations/metrics/overview.js";
import { EndpointSearchOptions, SearchOptions } from "../../../operations/search.js";
import { PROBLEM_KINDS } from "../../../store/shared/attention/attention.js";
import { SecretUrl } from "../../redaction.js";
import type { Route } from "../../route.js";
import { StoredMessageOut, storedMessageOut } from "../../wire/message.js";
import { Count, historyPageOut, NoContent, NullableText, Text } from "../../wire/shapes.js";
import { SeriesOut } from "../owned/series.js";

const OwnerOut = closed({ kind: Type.Enum(["app", "source", "group"]), id: Text, uid: NullableText, name: Text });
const BacklogOut = closed(
  { due: Count, scheduled: Count, capped: Type.Boolean(), oldestDueAt: nullable(Instant) },
  "BacklogOut",
);
const AttentionOut = closed(
  {
    id: Text,
    kind: Type.Enum(PROBLEM_KINDS),
    owner: nullable(OwnerOut),
    endpoint: nullable(closed({ id: Text, uid: NullableText, url: SecretUrl, kind: Text })),
    operational: Type.Optional(Type.Literal(true)),
    disabled: Type.Optional(Type.Literal(true)),
    count: Count,
    since: nullable(Instant),
    detail: Text,
    msgId: Type.Optional(Text),
    orderingKey: Type.Optional(NullableText),
    pattern: Type.Optional(Text),
    inputId: Type.Optional(Text),
  },
  "AttentionOut",
);
const OverviewOut = closed(
  {
    backlog: closed({ out: BacklogOut, in: BacklogOut }),
    counts: closed({ apps: Count, sources: Count, endpoints: Count }),
    attention: Type.Array(AttentionOut),
    truncated: Type.Boolean(),
  },
  "OverviewOut",
);

const FoundEndpointOut = closed({ id: Text, uid: NullableText, kind: Text, url: SecretUrl, owner: OwnerOut });

const { eventTypes, withPreview, ...SAME_NAME } = SearchOptions.properties;

export function overviewRoutes(route: Route): void {
  route("GET /overview", {
    id: "overview.get",
    summary: "Get the backlog, and what needs attention",
    access: "read",
    forApps: true,
    response: { 200: OverviewOut },
    handler: ({ hooks }) => hooks.overview.get(),
  });

  route("DELETE /overview/attention/:item_id", {
    id: "overview.dismiss",
    summary: "Dismiss an item that needs attention, until more goes wrong",
    access: "write",
    forApps: true,
    response: { 204: NoContent },
    handler: ({ hooks, params }) => hooks.overview.dismiss(params.item_id),
  });

  route("GET /series", {
    id: "overview.getSeries",
    summary: "Chart all that was sent, or all that was received",
    access: "read",
    forApps: true,
    query: TrafficOptions,
    response: { 200: SeriesOut },
    handler: ({ hooks, query }) => hooks.overview.series(query),
  });

  route("GET /msg", {
    id: "overview.listMessages",
    summary: "List or search the messages of all applications and sources",
    access: "read",
    forApps: true,
    query: closed({ ...SAME_NAME, event_types: eventTypes, with_preview: withPreview }),
    response: { 200: historyPageOut(closed({ ...StoredMessageOut.properties, owner: OwnerOut })) },
    handler: async ({ hooks, query: { event_types, with_preview, ...query } }) =>
      mapPage(
        await hooks.overview.messages({ ...query, eventTypes: event_types, withPreview: with_preview }),
        (message) => ({
          ...storedMessageOut(message, false),
          owner: message.owner,
        }),
      ),
  });

  route("GET /endpoint", {
    id: "overview.listEndpoints",
    summary: "Find endpoints of any application, source or group by id, uid or URL",
    access: "read",
    forApps: true,
    query: EndpointSearchOptions,
    response: { 200: historyPageOut(FoundEndpointOut) },
    handler: ({ hooks, query }) => hooks.overview.endpoints(query),
  });
}
