import { notFound } from "../../../domain/errors.js";
import { mapPage } from "../../../domain/paging.js";
import { closed, ORDERED_PAGE_FIELDS } from "../../../domain/schemas.js";
import type { Endpoint } from "../../../endpoints/endpoint.js";
import { replacement } from "../../../endpoints/inputs.js";
import type { Hookwright } from "../../../hookwright.js";
import { callOptions } from "../../auth.js";
import type { Route } from "../../route.js";
import { DestinationIn, DestinationOut, destinationIn, destinationOut } from "../../wire/destination.js";
import { NoContent, pageOut } from "../../wire/shapes.js";

/** Adds the routes by which Svix's 2.x SDK manages an application's pollers, which it calls destinations. */
export function destinationRoutes(route: Route, { endpoints }: Hookwright): void {
  async function find({ owner_id, poller_id }: Record<"owner_id" | "poller_id", string>): Promise<Endpoint> {
    const endpoint = await endpoints.get(owner_id, poller_id);
    if (endpoint.kind !== "poller") throw notFound("destination", poller_id);
    return endpoint;
  }

  route("GET /app/:owner_id/destination", {
    id: "destination.list",
    summary: "List pollers",
    access: "operator",
    query: closed(ORDERED_PAGE_FIELDS),
    response: { 200: pageOut(DestinationOut) },
    handler: async ({ params, query }) =>
      mapPage(await endpoints.list(params.owner_id, { ...query, kind: "poller" }), destinationOut),
  });

  route("POST /app/:owner_id/destination", {
    id: "destination.create",
    summary: "Create a poller",
    access: "operator",
    body: DestinationIn,
    response: { 201: DestinationOut },
    handler: async (request) => {
      const options = callOptions(request, "destination ");
      const poller = await endpoints.create(request.params.owner_id, destinationIn(request.body), options);
      return destinationOut(poller);
    },
  });

  route("GET /app/:owner_id/destination/:poller_id", {
    id: "destination.get",
    summary: "Get a poller",
    access: "operator",
    response: { 200: DestinationOut },
    handler: async ({ params }) => destinationOut(await find(params)),
  });

  route("PUT /app/:owner_id/destination/:poller_id", {
    id: "destination.upsert",
    summary: "Create or replace a poller",
    access: "operator",
    body: DestinationIn,
    response: { 200: DestinationOut, 201: DestinationOut },
    handler: async ({ params, body, principal }, reply) => {
      const input = replacement({ paused: false, ...destinationIn(body) });
      const { created, ...poller } = await endpoints.upsert(params.owner_id, params.poller_id, input, principal);
      if (created) reply.code(201);
      return destinationOut(poller);
    },
  });

  route("PATCH /app/:owner_id/destination/:poller_id", {
    id: "destination.patch",
    summary: "Change a poller",
    access: "operator",
    body: DestinationIn,
    response: { 200: DestinationOut },
    handler: async ({ params, body, principal }) => {
      const changes = destinationIn(body);
      return destinationOut(await endpoints.update(params.owner_id, (await find(params)).id, changes, principal));
    },
  });

  route("DELETE /app/:owner_id/destination/:poller_id", {
    id: "destination.delete",
    summary: "Delete a poller",
    access: "operator",
    response: { 204: NoContent },
    handler: async ({ params, principal }) => endpoints.delete(params.owner_id, (await find(params)).id, principal),
  });
}
