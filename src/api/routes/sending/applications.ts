import { hasCode } from "../../../domain/errors.js";
import { isId } from "../../../domain/ids.js";
import { mapPage } from "../../../domain/paging.js";
import { closed, ORDERED_PAGE_FIELDS, OwnerSearch } from "../../../domain/schemas.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { ApplicationIn, ApplicationOut, ApplicationPatch, applicationOut } from "../../wire/application.js";
import { Flag, NoContent, OwnerPath, pageOut, withThrottleRate } from "../../wire/shapes.js";

const ListQuery = closed({
  ...ORDERED_PAGE_FIELDS,
  q: OwnerSearch,
  exclude_apps_with_no_endpoints: Flag,
  exclude_apps_with_disabled_endpoints: Flag,
  exclude_apps_with_svix_play_endpoints: Flag,
});

export function applicationRoutes(api: Api, { apps }: Hookwright): void {
  api.get(
    "/app",
    {
      schema: {
        operationId: "application.list",
        summary: "List applications",
        querystring: ListQuery,
        response: { 200: pageOut(ApplicationOut) },
      },
    },
    async ({ query }) => {
      const page = await apps.list({
        limit: query.limit,
        iterator: query.iterator,
        order: query.order,
        q: query.q,
        excludeWithNoEndpoints: query.exclude_apps_with_no_endpoints,
        excludeWithOnlyDisabledEndpoints: query.exclude_apps_with_disabled_endpoints,
        excludeWithOnlyUrlsUnder: query.exclude_apps_with_svix_play_endpoints ? "https://play.svix.com/" : undefined,
      });
      return mapPage(page, applicationOut);
    },
  );

  api.post(
    "/app",
    {
      schema: {
        operationId: "application.create",
        summary: "Create an application",
        querystring: closed({ get_if_exists: Flag }),
        body: ApplicationIn,
        response: { 200: ApplicationOut, 201: ApplicationOut },
      },
    },
    async (request, reply) => {
      const make = request.query.get_if_exists ? apps.getOrCreate : apps.create;
      const { created, ...application } = {
        created: true,
        ...(await make(withThrottleRate(request.body), callOptions(request))),
      };
      return reply.code(created ? 201 : 200).send(applicationOut(application));
    },
  );

  api.get(
    "/app/:owner_id",
    {
      schema: {
        operationId: "application.get",
        summary: "Get an application",
        params: OwnerPath,
        response: { 200: ApplicationOut },
      },
    },
    async ({ params }) => applicationOut(await apps.get(params.owner_id)),
  );

  api.put(
    "/app/:owner_id",
    {
      schema: {
        operationId: "application.upsert",
        summary: "Create or replace an application",
        params: OwnerPath,
        body: ApplicationIn,
        response: { 200: ApplicationOut, 201: ApplicationOut },
      },
    },
    async ({ params: { owner_id }, body }, reply) => {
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
      // Another application's uid in the body is a conflict, and must not replace that one.
      const { created, ...application } = {
        created: true,
        ...(await (whole.uid === owner_id ? apps.upsert : apps.create)(whole)),
      };
      return reply.code(created ? 201 : 200).send(applicationOut(application));
    },
  );

  api.patch(
    "/app/:owner_id",
    {
      schema: {
        operationId: "application.patch",
        summary: "Change an application",
        params: OwnerPath,
        body: ApplicationPatch,
        response: { 200: ApplicationOut },
      },
    },
    async ({ params, body }) => applicationOut(await apps.update(params.owner_id, withThrottleRate(body))),
  );

  api.delete(
    "/app/:owner_id",
    {
      schema: {
        operationId: "application.delete",
        summary: "Delete an application and all that it owns",
        params: OwnerPath,
        response: { 204: NoContent },
      },
    },
    async ({ params }, reply) => {
      await apps.delete(params.owner_id);
      reply.code(204);
    },
  );
}
