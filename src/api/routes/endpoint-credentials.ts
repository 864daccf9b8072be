import { Type } from "typebox";
import { closed, maybe, stringMap } from "../../domain/fields.js";
import type { Hookwright } from "../../hookwright.js";
import { HeaderChanges, HeadersInput, SecretRotation } from "../../messages/endpoints/inputs.js";
import type { Api } from "../api.js";
import { callOptions } from "../auth.js";
import { EndpointPath, NoContent, Text } from "../wire/shapes.js";

const HeadersOut = closed({ headers: stringMap(Text, 100), sensitive: Type.Array(Text) }, "HeadersOut");
const HeadersPatch = closed(
  {
    headers: maybe(HeaderChanges.properties.headers),
    deleteHeaders: maybe(Type.Array(Text, { maxItems: 100 })),
  },
  "HeadersPatch",
);

export function endpointCredentialRoutes(api: Api, { endpoints }: Hookwright): void {
  api.get(
    "/app/:app_id/endpoint/:endpoint_id/secret",
    {
      schema: {
        operationId: "endpoint.getSecret",
        summary: "Get the secret, or the public key, that verifies deliveries",
        params: EndpointPath,
        response: { 200: closed({ key: Text }) },
      },
    },
    async ({ params }) => ({ key: await endpoints.getSecret(params.app_id, params.endpoint_id) }),
  );

  api.post(
    "/app/:app_id/endpoint/:endpoint_id/secret/rotate",
    {
      schema: {
        operationId: "endpoint.rotateSecret",
        summary: "Replace the secret, with an overlap",
        params: EndpointPath,
        body: SecretRotation,
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      await endpoints.rotateSecret(
        request.params.app_id,
        request.params.endpoint_id,
        request.body,
        callOptions(request),
      );
      reply.code(204);
    },
  );

  api.get(
    "/app/:app_id/endpoint/:endpoint_id/headers",
    {
      schema: {
        operationId: "endpoint.getHeaders",
        summary: "Get the custom headers",
        params: EndpointPath,
        response: { 200: HeadersOut },
      },
    },
    ({ params }) => endpoints.getHeaders(params.app_id, params.endpoint_id),
  );

  api.put(
    "/app/:app_id/endpoint/:endpoint_id/headers",
    {
      schema: {
        operationId: "endpoint.setHeaders",
        summary: "Replace the custom headers",
        params: EndpointPath,
        body: HeadersInput,
        response: { 204: NoContent },
      },
    },
    async ({ params, body }, reply) => {
      await endpoints.setHeaders(params.app_id, params.endpoint_id, body.headers);
      reply.code(204);
    },
  );

  api.patch(
    "/app/:app_id/endpoint/:endpoint_id/headers",
    {
      schema: {
        operationId: "endpoint.patchHeaders",
        summary: "Add, change or remove custom headers",
        params: EndpointPath,
        body: HeadersPatch,
        response: { 204: NoContent },
      },
    },
    async ({ params, body }, reply) => {
      const removals = Object.fromEntries((body.deleteHeaders ?? []).map((name) => [name, null]));
      await endpoints.patchHeaders(params.app_id, params.endpoint_id, { ...removals, ...body.headers });
      reply.code(204);
    },
  );
}
