import { Type } from "typebox";
import { mapPage } from "../../../domain/paging.js";
import { closed, Instant, nullable } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import { SearchOptions, TrafficOptions } from "../../../operations/metrics/overview.js";
import type { Api } from "../../api.js";
import { StoredMessageOut, storedMessageOut } from "../../wire/message.js";
import { Count, historyPageOut, NullableText, Text } from "../../wire/shapes.js";
import { SeriesOut } from "../owned/series.js";

const OwnerOut = closed({ kind: Type.Enum(["app", "source"]), id: Text, uid: NullableText, name: Text });
const BacklogOut = closed(
  { due: Count, scheduled: Count, capped: Type.Boolean(), oldestDueAt: nullable(Instant) },
  "BacklogOut",
);
const AttentionOut = closed(
  {
    kind: Type.Enum([
      "endpoint_failing",
      "endpoint_disabled",
      "key_blocked",
      "deliveries_failed",
      "messages_invalid",
      "requests_rejected",
      "outbox_refused",
      "reconciliation_failed",
    ]),
    owner: nullable(OwnerOut),
    endpoint: nullable(closed({ id: Text, uid: NullableText, url: Text, kind: Text })),
    count: Count,
    since: nullable(Instant),
    detail: Text,
    msgId: Type.Optional(Text),
    orderingKey: Type.Optional(NullableText),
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

const { eventTypes, ...SAME_NAME } = SearchOptions.properties;

export function overviewRoutes(api: Api, { overview }: Hookwright): void {
  api.get(
    "/overview",
    {
      schema: {
        operationId: "overview.get",
        summary: "Get the backlog, and what needs attention",
        response: { 200: OverviewOut },
      },
    },
    () => overview.get(),
  );

  api.get(
    "/series",
    {
      schema: {
        operationId: "overview.getSeries",
        summary: "Chart all that was sent, or all that was received",
        querystring: TrafficOptions,
        response: { 200: SeriesOut },
      },
    },
    ({ query }) => overview.series(query),
  );

  api.get(
    "/msg",
    {
      schema: {
        operationId: "overview.listMessages",
        summary: "List or search the messages of all applications and sources",
        querystring: closed({ ...SAME_NAME, event_types: eventTypes }),
        response: { 200: historyPageOut(closed({ ...StoredMessageOut.properties, owner: OwnerOut })) },
      },
    },
    async ({ query: { event_types, ...query } }) =>
      mapPage(await overview.messages({ ...query, eventTypes: event_types }), (message) => ({
        ...storedMessageOut(message, false),
        owner: message.owner,
      })),
  );
}
