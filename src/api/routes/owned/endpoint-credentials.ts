import { Type } from "typebox";
import { closed, maybe, stringMap } from "../../../domain/schemas.js";
import { HeaderChanges, HeadersInput, SecretRotation } from "../../../endpoints/inputs.js";
import type { OwnedResources } from "../../../history/resources.js";
import { callOptions } from "../../auth.js";
import { shownHeaders } from "../../portal/views.js";
import type { OwnedRoute } from "../../route.js";
import { NoContent, Text } from "../../wire/shapes.js";

const HeadersOut = closed({ headers: stringMap(Text, 100), sensitive: Type.Array(Text) }, "HeadersOut");
const HeadersPatch = closed(
  {
    headers: maybe(HeaderChanges.properties.headers),
    deleteHeaders: maybe(Type.Array(Text, { maxItems: 100 })),
  },
  "HeadersPatch",
);

export function endpointCredentialRoutes(route: OwnedRoute, { endpoints }: OwnedResources): void {
  route("GET /endpoint/:endpoint_id/secret", {
    id: "endpoint.getSecret",
    summary: "Get the secret, or the public key, that verifies deliveries",
    access: "operator",
    portal: { needs: "ViewEndpointSecret" },
    response: { 200: closed({ key: Text }) },
    handler: async ({ params }) => ({ key: await endpoints.getSecret(params.owner_id, params.endpoint_id) }),
  });

  route("POST /endpoint/:endpoint_id/secret/rotate", {
    id: "endpoint.rotateSecret",
    summary: "Replace the secret, with an overlap",
    access: "operator",
    portal: { needs: "ManageEndpointSecret" },
    body: SecretRotation,
    response: { 204: NoContent },
    handler: (request) =>
      endpoints.rotateSecret(request.params.owner_id, request.params.endpoint_id, request.body, callOptions(request)),
  });

  route("GET /endpoint/:endpoint_id/headers", {
    id: "endpoint.getHeaders",
    summary: "Get the custom headers",
    access: "operator",
    portal: { needs: "ViewBase", view: shownHeaders },
    response: { 200: HeadersOut },
    handler: ({ params }) => endpoints.getHeaders(params.owner_id, params.endpoint_id),
  });

  route("PUT /endpoint/:endpoint_id/headers", {
    id: "endpoint.setHeaders",
    summary: "Replace the custom headers",
    access: "operator",
    portal: { needs: "ManageEndpoint" },
    body: HeadersInput,
    response: { 204: NoContent },
    handler: ({ params, body, principal }) =>
      endpoints.setHeaders(params.owner_id, params.endpoint_id, body.headers, principal),
  });

  route("PATCH /endpoint/:endpoint_id/headers", {
    id: "endpoint.patchHeaders",
    summary: "Add, change or remove custom headers",
    access: "operator",
    portal: { needs: "ManageEndpoint" },
    body: HeadersPatch,
    response: { 204: NoContent },
    handler: ({ params, body, principal }) => {
      const removals = Object.fromEntries((body.deleteHeaders ?? []).map((name) => [name, null]));
      return endpoints.patchHeaders(params.owner_id, params.endpoint_id, { ...removals, ...body.headers }, principal);
    },
  });
}
