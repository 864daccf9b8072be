import { type Static, Type } from "typebox";
import { notFound } from "../../../domain/errors.js";
import { mapPage } from "../../../domain/paging.js";
import { closed, ORDERED_PAGE_FIELDS } from "../../../domain/schemas.js";
import type { Endpoint } from "../../../endpoints/endpoint.js";
import { replacement } from "../../../endpoints/inputs.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { DestinationIn, DestinationOut, destinationIn, destinationOut } from "../../wire/destination.js";
import { NoContent, OwnerPath, pageOut, Text } from "../../wire/shapes.js";

const ALL = "/app/:owner_id/destination";
const ONE = `${ALL}/:poller_id`;
const DestinationPath = Type.Object({ owner_id: Text, poller_id: Text });

/** An application's pollers, as Svix's 2.x SDK manages them. */
export function destinationRoutes(api: Api, { endpoints }: Hookwright): void {
  async function find({ owner_id, poller_id }: Static<typeof DestinationPath>): Promise<Endpoint> {
    const endpoint = await endpoints.get(owner_id, poller_id);
    if (endpoint.kind !== "poller") throw notFound("destination", poller_id);
    return endpoint;
  }

  api.get(
    ALL,
    {
      schema: {
        operationId: "destination.list",
        summary: "List pollers",
        params: OwnerPath,
        querystring: closed(ORDERED_PAGE_FIELDS),
        response: { 200: pageOut(DestinationOut) },
      },
    },
    async ({ params, query }) =>
      mapPage(await endpoints.list(params.owner_id, { ...query, kind: "poller" }), destinationOut),
  );

  api.post(
    ALL,
    {
      schema: {
        operationId: "destination.create",
        summary: "Create a poller",
        params: OwnerPath,
        body: DestinationIn,
        response: { 201: DestinationOut },
      },
    },
    async (request, reply) => {
      const options = callOptions(request, "destination ");
      const poller = await endpoints.create(request.params.owner_id, destinationIn(request.body), options);
      return reply.code(201).send(destinationOut(poller));
    },
  );

  api.get(
    ONE,
    {
      schema: {
        operationId: "destination.get",
        summary: "Get a poller",
        params: DestinationPath,
        response: { 200: DestinationOut },
      },
    },
    async ({ params }) => destinationOut(await find(params)),
  );

  api.put(
    ONE,
    {
      schema: {
        operationId: "destination.upsert",
        summary: "Create or replace a poller",
        params: DestinationPath,
        body: DestinationIn,
        response: { 200: DestinationOut, 201: DestinationOut },
      },
    },
    async ({ params, body }, reply) => {
      const input = replacement({ paused: false, ...destinationIn(body) });
      const { created, ...poller } = await endpoints.upsert(params.owner_id, params.poller_id, input);
      return reply.code(created ? 201 : 200).send(destinationOut(poller));
    },
  );

  api.patch(
    ONE,
    {
      schema: {
        operationId: "destination.patch",
        summary: "Change a poller",
        params: DestinationPath,
        body: DestinationIn,
        response: { 200: DestinationOut },
      },
    },
    async ({ params, body }) => {
      const changes = destinationIn(body);
      return destinationOut(await endpoints.update(params.owner_id, (await find(params)).id, changes));
    },
  );

  api.delete(
    ONE,
    {
      schema: {
        operationId: "destination.delete",
        summary: "Delete a poller",
        params: DestinationPath,
        response: { 204: NoContent },
      },
    },
    async ({ params }, reply) => {
      await endpoints.delete(params.owner_id, (await find(params)).id);
      reply.code(204);
    },
  );
}
