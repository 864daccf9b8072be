import { Type } from "typebox";
import { requireScriptStays } from "../../../access/permissions.js";
import { externalIdOf } from "../../../destinations/aws/roles.js";
import { ifFound, invalid, notFound } from "../../../domain/errors.js";
import { mapPage } from "../../../domain/paging.js";
import { closed, ORDERED_PAGE_FIELDS } from "../../../domain/schemas.js";
import type { Endpoint } from "../../../endpoints/endpoint.js";
import { replacement, SecretRotation } from "../../../endpoints/inputs.js";
import { DESTINATION_TYPES } from "../../../endpoints/svix-destinations.js";
import { TransformationDraft } from "../../../endpoints/transformations.js";
import type { Calls } from "../../../library-calls.js";
import { fromBatchForm, toBatchForm } from "../../../scripts/batch-form.js";
import { callOptions } from "../../auth.js";
import { HttpError } from "../../errors.js";
import type { Route } from "../../route.js";
import {
  DestinationIn,
  DestinationOut,
  destinationIn,
  destinationOut,
  typeNamed,
  typeOfKind,
} from "../../wire/destination.js";
import { RotatedOut, rotatedOut } from "../../wire/rotation.js";
import { NoContent, NullableText, pageOut } from "../../wire/shapes.js";

const KINDS = DESTINATION_TYPES.map(({ kind }) => kind);

async function find(
  { endpoints }: Calls,
  { owner_id, poller_id }: Record<"owner_id" | "poller_id", string>,
): Promise<Endpoint> {
  const endpoint = await endpoints.inspect(owner_id, poller_id);
  if (!typeOfKind(endpoint.kind)) throw notFound("destination", poller_id);
  return endpoint;
}

const findExternalId = async ({ apps }: Calls, app: string): Promise<string> => externalIdOf((await apps.get(app)).id);

function checkTypeStays({ kind }: Endpoint, name: string): void {
  if (typeNamed(name).kind === kind) return;
  const present = typeOfKind(kind)?.type ?? `an endpoint of the kind ${kind}`;
  throw invalid(["type"], `cannot change, and this is ${present}. Create another destination`);
}

/** Adds the routes by which Svix's 2.x SDK manages an application's pollers, queues and buckets. */
export function destinationRoutes(route: Route): void {
  route("GET /app/:owner_id/destination", {
    id: "destination.list",
    summary: "List destinations",
    access: "read",
    portal: { needs: "ViewBase" },
    query: closed(ORDERED_PAGE_FIELDS),
    response: { 200: pageOut(DestinationOut) },
    handler: async ({ hooks, params, query }) => {
      const page = await hooks.endpoints.inspectAll(params.owner_id, KINDS, query);
      const externalId = await findExternalId(hooks, params.owner_id);
      return mapPage(page, (endpoint) => destinationOut(endpoint, externalId));
    },
  });

  route("POST /app/:owner_id/destination", {
    id: "destination.create",
    summary: "Create a destination",
    access: "write",
    portal: { needs: "ManageEndpoint" },
    body: DestinationIn,
    response: { 201: DestinationOut },
    handler: async (request) => {
      const { hooks, params, body } = request;
      const externalId = await findExternalId(hooks, params.owner_id);
      const input = destinationIn(body, "create", externalId);
      const options = callOptions(request, "destination ");
      return destinationOut(await hooks.endpoints.create(params.owner_id, input, options), externalId);
    },
  });

  route("GET /app/:owner_id/destination/:poller_id", {
    id: "destination.get",
    summary: "Get a destination",
    access: "read",
    portal: { needs: "ViewBase" },
    response: { 200: DestinationOut },
    handler: async ({ hooks, params }) =>
      destinationOut(await find(hooks, params), await findExternalId(hooks, params.owner_id)),
  });

  route("PUT /app/:owner_id/destination/:poller_id", {
    id: "destination.upsert",
    summary: "Create or replace a destination",
    access: "write",
    portal: {
      needs: "ManageEndpoint",
      check: async ({ hooks, params, body }, session) =>
        requireScriptStays(
          session,
          hooks.endpoints,
          params.poller_id,
          destinationIn(body, "replace", externalIdOf(session.owner.id)),
        ),
    },
    body: DestinationIn,
    response: { 200: DestinationOut, 201: DestinationOut },
    handler: async ({ hooks, params: { owner_id, poller_id }, body }, reply) => {
      const externalId = await findExternalId(hooks, owner_id);
      const current = await ifFound(hooks.endpoints.inspect(owner_id, poller_id));
      if (current) checkTypeStays(current, body.type);
      const input = replacement({ paused: false, ...destinationIn(body, current ? "replace" : "create", externalId) });
      const { created, ...endpoint } = await hooks.endpoints.upsert(owner_id, poller_id, input);
      if (created) reply.code(201);
      return destinationOut(endpoint, externalId);
    },
  });

  route("PATCH /app/:owner_id/destination/:poller_id", {
    id: "destination.patch",
    summary: "Change a destination",
    access: "write",
    portal: {
      needs: "ManageEndpoint",
      check: async ({ hooks, params, body }, session) =>
        requireScriptStays(
          session,
          hooks.endpoints,
          params.poller_id,
          destinationIn(body, "patch", externalIdOf(session.owner.id)),
        ),
    },
    body: DestinationIn,
    response: { 200: DestinationOut },
    handler: async ({ hooks, params, body }) => {
      const current = await find(hooks, params);
      checkTypeStays(current, body.type);
      const externalId = await findExternalId(hooks, params.owner_id);
      const changes = destinationIn(body, "patch", externalId);
      return destinationOut(await hooks.endpoints.update(params.owner_id, current.id, changes), externalId);
    },
  });

  route("DELETE /app/:owner_id/destination/:poller_id", {
    id: "destination.delete",
    summary: "Delete a destination",
    access: "write",
    portal: { needs: "ManageEndpoint" },
    response: { 204: NoContent },
    handler: async ({ hooks, params }) => hooks.endpoints.delete(params.owner_id, (await find(hooks, params)).id),
  });

  route("POST /app/:owner_id/destination/:poller_id/secret/rotate", {
    id: "destination.rotateSecret",
    summary: "Replace a destination's signing secret, or a poller's token, with an overlap",
    access: "secrets",
    portal: { needs: "ManageEndpointSecret" },
    body: SecretRotation,
    response: { 200: RotatedOut },
    handler: async (request) => {
      const { hooks, params, body, principal } = request;
      const destination = await find(hooks, params);
      await hooks.endpoints.rotateSecret(params.owner_id, destination.id, body, callOptions(request, "destination "));
      return rotatedOut(principal, hooks.endpoints, params.owner_id, destination.id);
    },
  });

  route("GET /app/:owner_id/destination/:poller_id/transformation", {
    id: "destination.getTransformation",
    summary: "Get a destination's transformation",
    access: "read",
    response: { 200: closed({ code: NullableText, enabled: Type.Boolean() }, "DestinationTransformationOut") },
    handler: async ({ hooks, params }) => {
      const { id } = await find(hooks, params);
      const { code, enabled } = await hooks.endpoints.getTransformation(params.owner_id, id);
      return { code: code && toBatchForm(code), enabled };
    },
  });

  route("PATCH /app/:owner_id/destination/:poller_id/transformation", {
    id: "destination.patchTransformation",
    summary: "Set or remove a destination's transformation, which takes a batch of one event",
    access: "write",
    body: closed({ code: TransformationDraft.properties.code }, "DestinationTransformIn"),
    response: { 200: closed({}) },
    handler: async ({ hooks, params, body: { code } }) => {
      const { id, kind } = await find(hooks, params);
      if (code && kind === "s3") {
        const detail =
          "A script cannot name an object here. Use the endpoint's config.key and its own /transformation.";
        throw new HttpError(400, "not_supported", detail);
      }
      const script = { code: code ? fromBatchForm(code) : null, enabled: !!code };
      if (code !== undefined) await hooks.endpoints.patchTransformation(params.owner_id, id, script);
      return {};
    },
  });
}
