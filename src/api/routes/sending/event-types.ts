import { mayBeRounded, parseExact, withNotedIntegers } from "../../../domain/json/exact-integers.js";
import { type Fields, isFields } from "../../../domain/json/schema-parts.js";
import { mapPage } from "../../../domain/paging.js";
import { requireScopes } from "../../../domain/principal.js";
import { closed, ORDERED_PAGE_FIELDS } from "../../../domain/schemas.js";
import type { EventTypeChanges } from "../../../sending/event-types.js";
import { callOptions } from "../../auth.js";
import { listVisibleTypes, requireVisibleType, shownEventType } from "../../portal/visible-types.js";
import type { Route } from "../../route.js";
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
import { Flag, NoContent, pageOut } from "../../wire/shapes.js";

const ListQuery = closed({ ...ORDERED_PAGE_FIELDS, include_archived: Flag, with_content: Flag });

/** Gives a request's body, with the digits that parsing has rounded in its schemas. */
function exactBody<Body extends EventTypeChanges>(request: { body: Body; bodyText: string }): Body {
  const { body } = request;
  // The text is read only if it is needed, since a host's parser may have consumed it.
  if (!mayBeRounded(body)) return body;
  const { schemas, versions } = parseExact(request.bodyText) as Body;
  const named = Object.entries(schemas ?? {}).map(([name, schema]) => [
    name,
    isFields(schema) ? withNotedIntegers(schema) : body.schemas?.[name],
  ]);
  return {
    ...body,
    ...(schemas && { schemas: Object.fromEntries(named) }),
    ...(versions && {
      versions: versions.map((version) => ({ ...version, schema: withNotedIntegers(version.schema as Fields) })),
    }),
  };
}

export function eventTypeRoutes(route: Route): void {
  route("GET /event-type", {
    id: "eventType.list",
    summary: "List event types",
    access: "read",
    forApps: true,
    portal: { needs: "ViewBase", ownerless: "app", view: shownEventType },
    query: ListQuery,
    response: { 200: pageOut(EventTypeOut) },
    handler: async ({ hooks, query: { include_archived, with_content, ...paging }, principal }) => {
      const page = principal.session
        ? await listVisibleTypes(principal.session, hooks.eventTypes, paging)
        : await hooks.eventTypes.list({ ...paging, includeArchived: include_archived });
      return mapPage(page, with_content ? eventTypeOut : withoutContent);
    },
  });

  route("POST /event-type", {
    id: "eventType.create",
    summary: "Create an event type, or revive an archived one",
    access: "write",
    body: EventTypeIn,
    response: { 201: EventTypeOut },
    handler: async (request) => {
      const input = { ...changesIn(exactBody(request)), name: request.body.name };
      return eventTypeOut(await request.hooks.eventTypes.create(input, callOptions(request)));
    },
  });

  route("GET /event-type/:event_type_name", {
    id: "eventType.get",
    summary: "Get an event type",
    access: "read",
    forApps: true,
    portal: {
      needs: "ViewBase",
      ownerless: "app",
      check: async ({ hooks, params }, session) =>
        requireVisibleType(session, await hooks.eventTypes.get(params.event_type_name)),
      view: shownEventType,
    },
    response: { 200: EventTypeOut },
    handler: async ({ hooks, params }) => eventTypeOut(await hooks.eventTypes.get(params.event_type_name)),
  });

  route("PUT /event-type/:event_type_name", {
    id: "eventType.upsert",
    summary: "Create or replace an event type",
    access: "write",
    body: EventTypeUpdate,
    response: { 200: EventTypeOut, 201: EventTypeOut },
    handler: async (request, reply) => {
      const input = replacementIn(request.params.event_type_name, exactBody(request));
      const { created, ...eventType } = await request.hooks.eventTypes.upsert(input);
      if (created) reply.code(201);
      return eventTypeOut(eventType);
    },
  });

  route("PATCH /event-type/:event_type_name", {
    id: "eventType.patch",
    summary: "Change an event type",
    access: "write",
    body: EventTypePatch,
    response: { 200: EventTypeOut },
    handler: async (request) =>
      eventTypeOut(
        await request.hooks.eventTypes.update(request.params.event_type_name, changesIn(exactBody(request))),
      ),
  });

  route("DELETE /event-type/:event_type_name", {
    id: "eventType.delete",
    summary: "Archive or expunge an event type",
    access: "write",
    query: closed({ expunge: Flag }),
    response: { 204: NoContent },
    handler: ({ hooks, params, query, principal }) => {
      if (query.expunge) requireScopes(principal, ["erase"], "Expunging an event type");
      return hooks.eventTypes.delete(params.event_type_name, query);
    },
  });
}
