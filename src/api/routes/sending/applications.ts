import { hasCode } from "../../../domain/errors.js";
import { isId } from "../../../domain/ids.js";
import { mapPage } from "../../../domain/paging.js";
import { closed, ORDERED_PAGE_FIELDS, OwnerSearch } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import { callOptions } from "../../auth.js";
import { shownApplication } from "../../portal/views.js";
import type { Route } from "../../route.js";
import { ApplicationIn, ApplicationOut, ApplicationPatch, applicationOut } from "../../wire/application.js";
import { Flag, NoContent, pageOut, pickFields, withThrottleRate } from "../../wire/shapes.js";

const ListQuery = closed({
  ...ORDERED_PAGE_FIELDS,
  q: OwnerSearch,
  exclude_apps_with_no_endpoints: Flag,
  exclude_apps_with_disabled_endpoints: Flag,
  exclude_apps_with_svix_play_endpoints: Flag,
});

export function applicationRoutes(route: Route, { apps }: Hookwright): void {
  route("GET /app", {
    id: "application.list",
    summary: "List applications",
    access: "operator",
    query: ListQuery,
    response: { 200: pageOut(ApplicationOut) },
    handler: async ({ query }) => {
      const page = await apps.list({
        ...pickFields(ORDERED_PAGE_FIELDS, query),
        q: query.q,
        excludeWithNoEndpoints: query.exclude_apps_with_no_endpoints,
        excludeWithOnlyDisabledEndpoints: query.exclude_apps_with_disabled_endpoints,
        excludeWithOnlyUrlsUnder: query.exclude_apps_with_svix_play_endpoints ? "https://play.svix.com/" : undefined,
      });
      return mapPage(page, applicationOut);
    },
  });

  route("POST /app", {
    id: "application.create",
    summary: "Create an application",
    access: "operator",
    query: closed({ get_if_exists: Flag }),
    body: ApplicationIn,
    response: { 200: ApplicationOut, 201: ApplicationOut },
    handler: async (request, reply) => {
      const make = request.query.get_if_exists ? apps.getOrCreate : apps.create;
      const { created, ...application } = {
        created: true,
        ...(await make(withThrottleRate(request.body), callOptions(request))),
      };
      if (created) reply.code(201);
      return applicationOut(application);
    },
  });

  route("GET /app/:owner_id", {
    id: "application.get",
    summary: "Get an application",
    access: "operator",
    portal: { needs: "ViewBase", view: shownApplication },
    response: { 200: ApplicationOut },
    handler: async ({ params }) => applicationOut(await apps.get(params.owner_id)),
  });

  route("PUT /app/:owner_id", {
    id: "application.upsert",
    summary: "Create or replace an application",
    access: "operator",
    body: ApplicationIn,
    response: { 200: ApplicationOut, 201: ApplicationOut },
    handler: async ({ params: { owner_id }, body }, reply) => {
      const whole = {
        metadata: null,
        throttleRate: null,
        ...withThrottleRate(body),
        uid: body.uid ?? (isId("app", owner_id) ? null : owner_id),
      };
      try {
        return applicationOut(await apps.update(owner_id, whole));
      } catch (error) {
        // An id cannot be chosen, so creating here would make another application at every repeat.
        if (!hasCode(error, "not_found") || isId("app", owner_id)) throw error;
      }
      // A different uid in the body may be another application's. `create` refuses it, where `upsert` would overwrite it.
      const { created, ...application } = {
        created: true,
        ...(await (whole.uid === owner_id ? apps.upsert : apps.create)(whole)),
      };
      if (created) reply.code(201);
      return applicationOut(application);
    },
  });

  route("PATCH /app/:owner_id", {
    id: "application.patch",
    summary: "Change an application",
    access: "operator",
    body: ApplicationPatch,
    response: { 200: ApplicationOut },
    handler: async ({ params, body }) => applicationOut(await apps.update(params.owner_id, withThrottleRate(body))),
  });

  route("DELETE /app/:owner_id", {
    id: "application.delete",
    summary: "Delete an application and all that it owns",
    access: "operator",
    response: { 204: NoContent },
    handler: ({ params }) => apps.delete(params.owner_id),
  });
}
