import { mapPage } from "../../domain/paging.js";
import type { Hookwright } from "../../hookwright.js";
import { EndpointListOptions } from "../../messages/endpoints/endpoints.js";
import type { Api } from "../api.js";
import { callOptions } from "../auth.js";
import { EndpointIn, EndpointOut, EndpointPatch, endpointIn, endpointOut } from "../wire/endpoint.js";
import { AppPath, EndpointPath, NoContent, pageOut } from "../wire/shapes.js";

export function endpointRoutes(api: Api, { endpoints }: Hookwright): void {
  api.get(
    "/app/:app_id/endpoint",
    {
      schema: {
        operationId: "endpoint.list",
        summary: "List an application's endpoints",
        params: AppPath,
        querystring: EndpointListOptions,
        response: { 200: pageOut(EndpointOut) },
      },
    },
    async ({ params, query }) => mapPage(await endpoints.list(params.app_id, query), endpointOut),
  );

  api.post(
    "/app/:app_id/endpoint",
    {
      schema: {
        operationId: "endpoint.create",
        summary: "Create an endpoint",
        params: AppPath,
        body: EndpointIn,
        response: { 201: EndpointOut },
      },
    },
    async (request, reply) => {
      const { secret: _, ...endpoint } = await endpoints.create(
        request.params.app_id,
        endpointIn(request.body),
        callOptions(request),
      );
      return reply.code(201).send(endpointOut(endpoint));
    },
  );

  api.get(
    "/app/:app_id/endpoint/:endpoint_id",
    {
      schema: {
        operationId: "endpoint.get",
        summary: "Get an endpoint",
        params: EndpointPath,
        response: { 200: EndpointOut },
      },
    },
    async ({ params }) => endpointOut(await endpoints.get(params.app_id, params.endpoint_id)),
  );

  api.put(
    "/app/:app_id/endpoint/:endpoint_id",
    {
      schema: {
        operationId: "endpoint.upsert",
        summary: "Create or replace an endpoint",
        params: EndpointPath,
        body: EndpointIn,
        response: { 200: EndpointOut, 201: EndpointOut },
      },
    },
    async ({ params, body }, reply) => {
      const { created, ...endpoint } = await endpoints.upsert(params.app_id, params.endpoint_id, endpointIn(body));
      return reply.code(created ? 201 : 200).send(endpointOut(endpoint));
    },
  );

  api.patch(
    "/app/:app_id/endpoint/:endpoint_id",
    {
      schema: {
        operationId: "endpoint.patch",
        summary: "Change an endpoint",
        params: EndpointPath,
        body: EndpointPatch,
        response: { 200: EndpointOut },
      },
    },
    async ({ params, body }) =>
      endpointOut(await endpoints.update(params.app_id, params.endpoint_id, endpointIn(body))),
  );

  api.delete(
    "/app/:app_id/endpoint/:endpoint_id",
    {
      schema: {
        operationId: "endpoint.delete",
        summary: "Delete an endpoint",
        params: EndpointPath,
        response: { 204: NoContent },
      },
    },
    async ({ params }, reply) => {
      await endpoints.delete(params.app_id, params.endpoint_id);
      reply.code(204);
    },
  );
}
