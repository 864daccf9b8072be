import { requireScriptStays } from "../../../access/permissions.js";
import { ifFound } from "../../../domain/errors.js";
import { mapPage } from "../../../domain/paging.js";
import { EndpointListOptions } from "../../../endpoints/endpoints.js";
import { replacement } from "../../../endpoints/inputs.js";
import { callOptions } from "../../auth.js";
import { shownEndpoint } from "../../portal/views.js";
import type { OwnedRoute } from "../../route.js";
import { EndpointIn, EndpointOut, EndpointPatch, endpointIn, endpointOut } from "../../wire/endpoint.js";
import { NoContent, pageOut } from "../../wire/shapes.js";

/** Where Svix's SDKs do not know an endpoint's `eventTypes`, as for a source's, a PUT without them keeps them. */
export function endpointRoutes(route: OwnedRoute, sdkSendsEventTypes: boolean): void {
  route("GET /endpoint", {
    id: "endpoint.list",
    summary: "List endpoints",
    access: "read",
    portal: { needs: "ViewBase", view: shownEndpoint },
    query: EndpointListOptions,
    response: { 200: pageOut(EndpointOut) },
    handler: async ({ owned, params, query }) =>
      mapPage(await owned.endpoints.list(params.owner_id, query), endpointOut),
  });

  route("POST /endpoint", {
    id: "endpoint.create",
    summary: "Create an endpoint",
    access: "write",
    portal: { needs: "ManageEndpoint", view: shownEndpoint },
    body: EndpointIn,
    response: { 201: EndpointOut },
    handler: async (request) => {
      const { secret: _, ...endpoint } = await request.owned.endpoints.create(
        request.params.owner_id,
        endpointIn(request),
        callOptions(request),
      );
      return endpointOut(endpoint);
    },
  });

  route("GET /endpoint/:endpoint_id", {
    id: "endpoint.get",
    summary: "Get an endpoint",
    access: "read",
    portal: { needs: "ViewBase", view: shownEndpoint },
    response: { 200: EndpointOut },
    handler: async ({ owned, params }) => endpointOut(await owned.endpoints.get(params.owner_id, params.endpoint_id)),
  });

  route("PUT /endpoint/:endpoint_id", {
    id: "endpoint.upsert",
    summary: "Create or replace an endpoint",
    access: "write",
    portal: {
      needs: "ManageEndpoint",
      check: ({ owned, params, body }, session) =>
        requireScriptStays(session, owned.endpoints, params.endpoint_id, body),
      view: shownEndpoint,
    },
    body: EndpointIn,
    response: { 200: EndpointOut, 201: EndpointOut },
    handler: async (request, reply) => {
      const { owned, params } = request;
      const input = endpointIn(request);
      if (!sdkSendsEventTypes && input.eventTypes === undefined)
        input.eventTypes =
          (await ifFound(owned.endpoints.inspect(params.owner_id, params.endpoint_id)))?.eventTypes ?? null;
      const { created, ...endpoint } = await owned.endpoints.upsert(
        params.owner_id,
        params.endpoint_id,
        replacement(input),
      );
      if (created) reply.code(201);
      return endpointOut(endpoint);
    },
  });

  route("PATCH /endpoint/:endpoint_id", {
    id: "endpoint.patch",
    summary: "Change an endpoint",
    access: "write",
    portal: {
      needs: "ManageEndpoint",
      check: ({ owned, params, body }, session) =>
        requireScriptStays(session, owned.endpoints, params.endpoint_id, body),
      view: shownEndpoint,
    },
    body: EndpointPatch,
    response: { 200: EndpointOut },
    handler: async (request) => {
      const { owned, params } = request;
      return endpointOut(await owned.endpoints.update(params.owner_id, params.endpoint_id, endpointIn(request)));
    },
  });

  route("DELETE /endpoint/:endpoint_id", {
    id: "endpoint.delete",
    summary: "Delete an endpoint",
    access: "write",
    portal: { needs: "ManageEndpoint" },
    response: { 204: NoContent },
    handler: ({ owned, params }) => owned.endpoints.delete(params.owner_id, params.endpoint_id),
  });
}
