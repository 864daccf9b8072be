import { Type } from "typebox";
import { closed, maybe, stringMap } from "../../../domain/schemas.js";
import { HeaderChanges, HeadersInput, SecretRotation } from "../../../endpoints/inputs.js";
import type { OwnedResources } from "../../../history/resources.js";
import type { Api } from "../../api.js";
import { callOptions } from "../../auth.js";
import { EndpointPath, NoContent, Text } from "../../wire/shapes.js";
import type { OwnerRoutes } from "./owner.js";

const HeadersOut = closed({ headers: stringMap(Text, 100), sensitive: Type.Array(Text) }, "HeadersOut");
const HeadersPatch = closed(
  {
    headers: maybe(HeaderChanges.properties.headers),
    deleteHeaders: maybe(Type.Array(Text, { maxItems: 100 })),
  },
  "HeadersPatch",
);

export function endpointCredentialRoutes(
  api: Api,
  { endpoints }: Pick<OwnedResources, "endpoints">,
  owner: OwnerRoutes,
): void {
  api.get(
    `${owner.path}/endpoint/:endpoint_id/secret`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.getSecret`,
        summary: "Get the secret, or the public key, that verifies deliveries",
        params: EndpointPath,
        response: { 200: closed({ key: Text }) },
      },
    },
    async ({ params }) => ({ key: await endpoints.getSecret(params.owner_id, params.endpoint_id) }),
  );

  api.post(
    `${owner.path}/endpoint/:endpoint_id/secret/rotate`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.rotateSecret`,
        summary: "Replace the secret, with an overlap",
        params: EndpointPath,
        body: SecretRotation,
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      await endpoints.rotateSecret(
        request.params.owner_id,
        request.params.endpoint_id,
        request.body,
        callOptions(request),
      );
      reply.code(204);
    },
  );

  api.get(
    `${owner.path}/endpoint/:endpoint_id/headers`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.getHeaders`,
        summary: "Get the custom headers",
        params: EndpointPath,
        response: { 200: HeadersOut },
      },
    },
    ({ params }) => endpoints.getHeaders(params.owner_id, params.endpoint_id),
  );

  api.put(
    `${owner.path}/endpoint/:endpoint_id/headers`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.setHeaders`,
        summary: "Replace the custom headers",
        params: EndpointPath,
        body: HeadersInput,
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      const { params, body } = request;
      await endpoints.setHeaders(params.owner_id, params.endpoint_id, body.headers, request.principal);
      reply.code(204);
    },
  );

  api.patch(
    `${owner.path}/endpoint/:endpoint_id/headers`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.patchHeaders`,
        summary: "Add, change or remove custom headers",
        params: EndpointPath,
        body: HeadersPatch,
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      const { params, body } = request;
      const removals = Object.fromEntries((body.deleteHeaders ?? []).map((name) => [name, null]));
      await endpoints.patchHeaders(
        params.owner_id,
        params.endpoint_id,
        {
          ...removals,
          ...body.headers,
        },
        request.principal,
      );
      reply.code(204);
    },
  );
}
