import { requireScriptStays } from "../../../access/permissions.js";
import { ifFound } from "../../../domain/errors.js";
import { mapPage } from "../../../domain/paging.js";
import { EndpointListOptions } from "../../../endpoints/endpoints.js";
import { replacement } from "../../../endpoints/inputs.js";
import type { OwnedResources } from "../../../history/resources.js";
import { callOptions } from "../../auth.js";
import { shownEndpoint } from "../../portal/views.js";
import type { OwnedRoute } from "../../route.js";
import { EndpointIn, EndpointOut, EndpointPatch, endpointIn, endpointOut } from "../../wire/endpoint.js";
import { NoContent, pageOut } from "../../wire/shapes.js";

/** Where Svix's SDKs do not know an endpoint's `eventTypes`, as for a source's, a PUT without them keeps them. */
export function endpointRoutes(route: OwnedRoute, { endpoints }: OwnedResources, sdkSendsEventTypes: boolean): void {
  route("GET /endpoint", {
    id: "endpoint.list",
    summary: "List endpoints",
    access: "operator",
    portal: { needs: "ViewBase", view: shownEndpoint },
    query: EndpointListOptions,
    response: { 200: pageOut(EndpointOut) },
    handler: async ({ params, query }) => mapPage(await endpoints.list(params.owner_id, query), endpointOut),
  });

  route("POST /endpoint", {
    id: "endpoint.create",
    summary: "Create an endpoint",
    access: "operator",
    portal: { needs: "ManageEndpoint", view: shownEndpoint },
    body: EndpointIn,
    response: { 201: EndpointOut },
    handler: async (request) => {
      const { secret: _, ...endpoint } = await endpoints.create(
        request.params.owner_id,
        endpointIn(request.body, request.bodyText),
        callOptions(request),
      );
      return endpointOut(endpoint);
    },
  });

  route("GET /endpoint/:endpoint_id", {
    id: "endpoint.get",
    summary: "Get an endpoint",
    access: "operator",
    portal: { needs: "ViewBase", view: shownEndpoint },
    response: { 200: EndpointOut },
    handler: async ({ params }) => endpointOut(await endpoints.get(params.owner_id, params.endpoint_id)),
  });

  route("PUT /endpoint/:endpoint_id", {
    id: "endpoint.upsert",
    summary: "Create or replace an endpoint",
    access: "operator",
    portal: {
      needs: "ManageEndpoint",
      check: ({ params, body }, session) => requireScriptStays(session, endpoints, params.endpoint_id, body.url),
      view: shownEndpoint,
    },
    body: EndpointIn,
    response: { 200: EndpointOut, 201: EndpointOut },
    handler: async ({ params, body, bodyText, principal }, reply) => {
      const input = endpointIn(body, bodyText);
      if (!sdkSendsEventTypes && input.eventTypes === undefined)
        input.eventTypes = (await ifFound(endpoints.get(params.owner_id, params.endpoint_id)))?.eventTypes ?? null;
      const { created, ...endpoint } = await endpoints.upsert(
        params.owner_id,
        params.endpoint_id,
        replacement(input),
        principal,
      );
      if (created) reply.code(201);
      return endpointOut(endpoint);
    },
  });

  route("PATCH /endpoint/:endpoint_id", {
    id: "endpoint.patch",
    summary: "Change an endpoint",
    access: "operator",
    portal: {
      needs: "ManageEndpoint",
      check: ({ params, body }, session) => requireScriptStays(session, endpoints, params.endpoint_id, body.url),
      view: shownEndpoint,
    },
    body: EndpointPatch,
    response: { 200: EndpointOut },
    handler: async ({ params, body, bodyText, principal }) =>
      endpointOut(await endpoints.update(params.owner_id, params.endpoint_id, endpointIn(body, bodyText), principal)),
  });

  route("DELETE /endpoint/:endpoint_id", {
    id: "endpoint.delete",
    summary: "Delete an endpoint",
    access: "operator",
    portal: { needs: "ManageEndpoint" },
    response: { 204: NoContent },
    handler: ({ params, principal }) => endpoints.delete(params.owner_id, params.endpoint_id, principal),
  });
}
