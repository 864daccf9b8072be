import { Type } from "typebox";
import { closed, Instant, nullable } from "../../../domain/schemas.js";
import type { OwnedResources } from "../../../history/resources.js";
import { SeriesOptions } from "../../../history/series.js";
import type { Api } from "../../api.js";
import { Count, EndpointPath, OwnerPath } from "../../wire/shapes.js";
import type { OwnerRoutes } from "./owner.js";

const SERIES_VALUES = {
  accepted: Count,
  duplicates: Count,
  rejected: Count,
  succeeded: Type.Integer({ description: "Attempts." }),
  failed: Type.Integer({ description: "Attempts." }),
  gaveUp: Type.Integer({ description: "Deliveries that failed for good." }),
  p50Ms: nullable(Count),
  p95Ms: nullable(Count),
};
export const SeriesOut = closed(
  {
    step: Type.Integer({ description: "In seconds." }),
    points: Type.Array(closed({ at: Instant, ...SERIES_VALUES })),
    totals: closed(SERIES_VALUES),
  },
  "SeriesOut",
);

export function seriesRoutes(api: Api, { series }: OwnedResources, owner: OwnerRoutes): void {
  api.get(
    `${owner.path}/series`,
    {
      schema: {
        operationId: `${owner.operations}series.get`,
        summary: "Chart messages, attempts and latency",
        params: OwnerPath,
        querystring: SeriesOptions,
        response: { 200: SeriesOut },
      },
    },
    ({ params, query }) => series.get(params.owner_id, query),
  );

  api.get(
    `${owner.path}/endpoint/:endpoint_id/series`,
    {
      schema: {
        operationId: `${owner.operations}endpoint.getSeries`,
        summary: "Chart an endpoint's messages, attempts and latency",
        params: EndpointPath,
        querystring: SeriesOptions,
        response: { 200: SeriesOut },
      },
    },
    ({ params, query }) => series.getByEndpoint(params.owner_id, params.endpoint_id, query),
  );
}
