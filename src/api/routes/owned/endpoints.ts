import { ifFound } from "../../../domain/errors.js";
import { mapPage } from "../../../domain/paging.js";
import { EndpointListOptions } from "../../../endpoints/endpoints.js";
import { replacement } from "../../../endpoints/inputs.js";
import type { OwnedResources } from "../../../history/resources.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { EndpointIn, EndpointOut, EndpointPatch, endpointIn, endpointOut } from "../../wire/endpoint.js";
import { EndpointPath, NoContent, OwnerPath, pageOut } from "../../wire/shapes.js";
import type { OwnerRoutes } from "./owner.js";

export function endpointRoutes(api: Api, { endpoints }: Pick<OwnedResources, "endpoints">, owner: OwnerRoutes): void {
  api.get(
    `${owner.path}/endpoint`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.list`,
        summary: "List endpoints",
        params: OwnerPath,
        querystring: EndpointListOptions,
        response: { 200: pageOut(EndpointOut) },
      },
    },
    async ({ params, query }) => mapPage(await endpoints.list(params.owner_id, query), endpointOut),
  );

  api.post(
    `${owner.path}/endpoint`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.create`,
        summary: "Create an endpoint",
        params: OwnerPath,
        body: EndpointIn,
        response: { 201: EndpointOut },
      },
    },
    async (request, reply) => {
      const { secret: _, ...endpoint } = await endpoints.create(
        request.params.owner_id,
        endpointIn(request.body, request.bodyText),
        callOptions(request),
      );
      return reply.code(201).send(endpointOut(endpoint));
    },
  );

  api.get(
    `${owner.path}/endpoint/:endpoint_id`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.get`,
        summary: "Get an endpoint",
        params: EndpointPath,
        response: { 200: EndpointOut },
      },
    },
    async ({ params }) => endpointOut(await endpoints.get(params.owner_id, params.endpoint_id)),
  );

  api.put(
    `${owner.path}/endpoint/:endpoint_id`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.upsert`,
        summary: "Create or replace an endpoint",
        params: EndpointPath,
        body: EndpointIn,
        response: { 200: EndpointOut, 201: EndpointOut },
      },
    },
    async (request, reply) => {
      const { params, body, bodyText } = request;
      const input = endpointIn(body, bodyText);
      if (!owner.sdkSendsEventTypes && input.eventTypes === undefined)
        input.eventTypes = (await ifFound(endpoints.get(params.owner_id, params.endpoint_id)))?.eventTypes ?? null;
      const { created, ...endpoint } = await endpoints.upsert(
        params.owner_id,
        params.endpoint_id,
        replacement(input),
        request.principal,
      );
      return reply.code(created ? 201 : 200).send(endpointOut(endpoint));
    },
  );

  api.patch(
    `${owner.path}/endpoint/:endpoint_id`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.patch`,
        summary: "Change an endpoint",
        params: EndpointPath,
        body: EndpointPatch,
        response: { 200: EndpointOut },
      },
    },
    async (request) => {
      const { params, body, bodyText } = request;
      return endpointOut(
        await endpoints.update(params.owner_id, params.endpoint_id, endpointIn(body, bodyText), request.principal),
      );
    },
  );

  api.delete(
    `${owner.path}/endpoint/:endpoint_id`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.delete`,
        summary: "Delete an endpoint",
        params: EndpointPath,
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      await endpoints.delete(request.params.owner_id, request.params.endpoint_id, request.principal);
      reply.code(204);
    },
  );
}
