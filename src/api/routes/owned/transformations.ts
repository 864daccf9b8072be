import { Type } from "typebox";
import { closed, Instant, nullable, stringMap, text } from "../../../domain/schemas.js";
import { TransformationChanges, TransformationDraft } from "../../../endpoints/transformations.js";
import type { OwnedResources } from "../../../history/resources.js";
import type { Api } from "../../api.js";
import { EndpointPath, NoContent, NullableText, Text } from "../../wire/shapes.js";
import type { OwnerRoutes } from "./owner.js";

const TransformationOut = closed(
  { code: NullableText, enabled: Type.Boolean(), variables: stringMap(Text, 100), updatedAt: nullable(Instant) },
  "TransformationOut",
);

const TrialIn = closed({ msgId: text(256, 1), ...TransformationDraft.properties }, "TransformationTrialIn");

const TrialOut = closed(
  {
    outcome: Type.Enum(["send", "cancel", "error"]),
    error: Type.Optional(Text),
    method: Type.Optional(Text),
    url: Type.Optional(Text),
    contentType: Type.Optional(Text),
    headers: Type.Optional(stringMap(Text, 100)),
    body: Type.Optional(Type.String({ description: "The body that would be sent, as text." })),
    logs: Type.Array(Text),
  },
  "TransformationTrialOut",
);

export function transformationRoutes(
  api: Api,
  { endpoints }: Pick<OwnedResources, "endpoints">,
  owner: OwnerRoutes,
): void {
  const path = `${owner.path}/endpoint/:endpoint_id/transformation`;

  api.get(
    path,
    {
      schema: {
        operationId: `${owner.operations}endpoint.getTransformation`,
        summary: "Get the transformation",
        params: EndpointPath,
        response: { 200: TransformationOut },
      },
    },
    (request) => endpoints.getTransformation(request.params.owner_id, request.params.endpoint_id, request.principal),
  );

  api.patch(
    path,
    {
      schema: {
        operationId: `${owner.operations}endpoint.patchTransformation`,
        summary: "Set, enable or disable the transformation",
        params: EndpointPath,
        body: TransformationChanges,
        response: { 204: NoContent },
      },
    },
    async (request, reply) => {
      const { params, body } = request;
      await endpoints.patchTransformation(params.owner_id, params.endpoint_id, body, request.principal);
      reply.code(204);
    },
  );

  // It has no effect, so an Idempotency-Key has nothing to guard.
  api.post(
    `${path}/try`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.tryTransformation`,
        summary: "Run a transformation on a stored message, and send nothing",
        params: EndpointPath,
        body: TrialIn,
        response: { 200: TrialOut },
      },
    },
    async (request) => {
      const {
        params,
        body: { msgId, ...draft },
      } = request;
      const trial = await endpoints.tryTransformation(
        params.owner_id,
        params.endpoint_id,
        msgId,
        draft,
        request.principal,
      );
      return trial.outcome === "send" ? { ...trial, body: trial.body.toString() } : trial;
    },
  );
}
