import { Type } from "typebox";
import { closed, Instant, nullable, stringMap, text } from "../../../domain/schemas.js";
import { TransformationChanges, TransformationDraft } from "../../../endpoints/transformations.js";
import type { OwnedResources } from "../../../history/resources.js";
import { shownTransformation } from "../../portal/views.js";
import type { OwnedRoute } from "../../route.js";
import { NoContent, NullableText, Text } from "../../wire/shapes.js";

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

export function transformationRoutes(route: OwnedRoute, { endpoints }: OwnedResources): void {
  route("GET /endpoint/:endpoint_id/transformation", {
    id: "endpoint.getTransformation",
    summary: "Get the transformation",
    access: "operator",
    portal: { needs: "ViewBase", view: shownTransformation },
    response: { 200: TransformationOut },
    handler: ({ params, principal }) => endpoints.getTransformation(params.owner_id, params.endpoint_id, principal),
  });

  route("PATCH /endpoint/:endpoint_id/transformation", {
    id: "endpoint.patchTransformation",
    summary: "Set, enable or disable the transformation",
    access: "operator",
    portal: { needs: "ManageTransformations" },
    body: TransformationChanges,
    response: { 204: NoContent },
    handler: ({ params, body, principal }) =>
      endpoints.patchTransformation(params.owner_id, params.endpoint_id, body, principal),
  });

  // This POST ignores an Idempotency-Key, because a trial changes nothing.
  route("POST /endpoint/:endpoint_id/transformation/try", {
    id: "endpoint.tryTransformation",
    summary: "Run a transformation on a stored message, and send nothing",
    access: "operator",
    portal: { needs: "ManageTransformations" },
    body: TrialIn,
    response: { 200: TrialOut },
    handler: async ({ params, body: { msgId, ...draft }, principal }) => {
      const trial = await endpoints.tryTransformation(params.owner_id, params.endpoint_id, msgId, draft, principal);
      return trial.outcome === "send" ? { ...trial, body: trial.body.toString() } : trial;
    },
  });
}
