import { mapPage } from "../../../domain/paging.js";
import { closed, ORDERED_PAGE_FIELDS } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import {
  changesIn,
  EventTypeIn,
  EventTypeOut,
  EventTypePatch,
  EventTypeUpdate,
  eventTypeOut,
  replacementIn,
  withoutContent,
} from "../../wire/event-type.js";
import { EventTypePath, Flag, NoContent, pageOut } from "../../wire/shapes.js";

const ListQuery = closed({ ...ORDERED_PAGE_FIELDS, include_archived: Flag, with_content: Flag });

export function eventTypeRoutes(api: Api, { eventTypes }: Hookwright): void {
  api.get(
    "/event-type",
    {
      schema: {
        operationId: "eventType.list",
        summary: "List event types",
        querystring: ListQuery,
        response: { 200: pageOut(EventTypeOut) },
      },
    },
    async ({ query: { include_archived, with_content, ...paging } }) => {
      const page = await eventTypes.list({ ...paging, includeArchived: include_archived });
      return mapPage(page, with_content ? eventTypeOut : withoutContent);
    },
  );

  api.post(
    "/event-type",
    {
      schema: {
        operationId: "eventType.create",
        summary: "Create an event type, or revive an archived one",
        body: EventTypeIn,
        response: { 201: EventTypeOut },
      },
    },
    async (request, reply) => {
      const input = { ...changesIn(request.body), name: request.body.name };
      return reply.code(201).send(eventTypeOut(await eventTypes.create(input, callOptions(request))));
    },
  );

  api.get(
    "/event-type/:event_type_name",
    {
      schema: {
        operationId: "eventType.get",
        summary: "Get an event type",
        params: EventTypePath,
        response: { 200: EventTypeOut },
      },
    },
    async ({ params }) => eventTypeOut(await eventTypes.get(params.event_type_name)),
  );

  api.put(
    "/event-type/:event_type_name",
    {
      schema: {
        operationId: "eventType.upsert",
        summary: "Create or replace an event type",
        params: EventTypePath,
        body: EventTypeUpdate,
        response: { 200: EventTypeOut, 201: EventTypeOut },
      },
    },
    async ({ params, body }, reply) => {
      const { created, ...eventType } = await eventTypes.upsert(replacementIn(params.event_type_name, body));
      return reply.code(created ? 201 : 200).send(eventTypeOut(eventType));
    },
  );

  api.patch(
    "/event-type/:event_type_name",
    {
      schema: {
        operationId: "eventType.patch",
        summary: "Change an event type",
        params: EventTypePath,
        body: EventTypePatch,
        response: { 200: EventTypeOut },
      },
    },
    async ({ params, body }) => eventTypeOut(await eventTypes.update(params.event_type_name, changesIn(body))),
  );

  api.delete(
    "/event-type/:event_type_name",
    {
      schema: {
        operationId: "eventType.delete",
        summary: "Archive or expunge an event type",
        params: EventTypePath,
        querystring: closed({ expunge: Flag }),
        response: { 204: NoContent },
      },
    },
    async ({ params, query }, reply) => {
      await eventTypes.delete(params.event_type_name, query);
      reply.code(204);
    },
  );
}
