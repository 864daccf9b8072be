import { Type } from "typebox";
import { invalid } from "../../../domain/errors.js";
import { closed, Instant, maybe, nullable, stringMap, text } from "../../../domain/schemas.js";
import {
  TransformationChanges,
  TransformationDraft,
  TransformationSample,
} from "../../../endpoints/transformations.js";
import { shownTransformation } from "../../portal/views.js";
import type { OwnedRoute } from "../../route.js";
import { NoContent, NullableText, Text } from "../../wire/shapes.js";

const TransformationOut = closed(
  { code: NullableText, enabled: Type.Boolean(), variables: stringMap(Text, 100), updatedAt: nullable(Instant) },
  "TransformationOut",
);

const TrialIn = closed(
  { msgId: maybe(text(256, 1)), sample: maybe(TransformationSample), ...TransformationDraft.properties },
  "TransformationTrialIn",
);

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

export function transformationRoutes(route: OwnedRoute): void {
  route("GET /endpoint/:endpoint_id/transformation", {
    id: "endpoint.getTransformation",
    summary: "Get the transformation",
    access: "read",
    portal: { needs: "ViewBase", view: shownTransformation },
    response: { 200: TransformationOut },
    handler: ({ owned, params }) => owned.endpoints.getTransformation(params.owner_id, params.endpoint_id),
  });

  route("PATCH /endpoint/:endpoint_id/transformation", {
    id: "endpoint.patchTransformation",
    summary: "Set, enable or disable the transformation",
    access: "write",
    portal: { needs: "ManageTransformations" },
    body: TransformationChanges,
    response: { 204: NoContent },
    handler: ({ owned, params, body }) =>
      owned.endpoints.patchTransformation(params.owner_id, params.endpoint_id, body),
  });

  // This POST ignores an Idempotency-Key, because a trial changes nothing.
  route("POST /endpoint/:endpoint_id/transformation/try", {
    id: "endpoint.tryTransformation",
    summary: "Run a transformation on a stored message or a sample, and send nothing",
    access: "payloads",
    portal: { needs: "ManageTransformations" },
    body: TrialIn,
    response: { 200: TrialOut },
    handler: async ({ owned, params, body: { msgId, sample, ...draft } }) => {
      const message = msgId ?? sample;
      if (!message || (msgId && sample)) throw invalid(["msgId"], "give exactly one of msgId and sample");
      const trial = await owned.endpoints.tryTransformation(params.owner_id, params.endpoint_id, message, draft);
      return trial.outcome === "send" ? { ...trial, body: trial.body.toString() } : trial;
    },
  });
}
