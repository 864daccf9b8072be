import { Type } from "typebox";
import { closed, Instant, nullable } from "../../../domain/schemas.js";
import { PageOptions } from "../../../history/deliveries.js";
import { ErrorText } from "../../redaction.js";
import type { Route } from "../../route.js";
import { NullableText, pageOut, Text } from "../../wire/shapes.js";

const RejectionOut = closed(
  { id: Text, at: Instant, address: NullableText, code: Text, reason: ErrorText, omitted: Type.Integer() },
  "RejectionOut",
);
const ReconciliationOut = closed(
  {
    id: Text,
    name: Text,
    since: Instant,
    until: Instant,
    startedAt: Instant,
    finishedAt: Instant,
    found: Type.Integer(),
    error: nullable(ErrorText),
  },
  "ReconciliationOut",
);

export function sourceHistoryRoutes(route: Route): void {
  route("GET /source/:owner_id/rejection", {
    id: "ingest.rejection.list",
    summary: "List the requests that a source refused",
    access: "read",
    query: PageOptions,
    response: { 200: pageOut(RejectionOut) },
    handler: ({ hooks, params, query }) => hooks.sources.rejections.list(params.owner_id, query),
  });

  route("GET /source/:owner_id/reconciliation", {
    id: "ingest.reconciliation.list",
    summary: "List the runs of a source's reconciliation jobs",
    access: "read",
    query: PageOptions,
    response: { 200: pageOut(ReconciliationOut) },
    handler: ({ hooks, params, query }) => hooks.sources.reconciliations.list(params.owner_id, query),
  });
}
