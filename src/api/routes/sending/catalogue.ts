import { Type } from "typebox";
import { closed } from "../../../domain/schemas.js";
import { Body, CatalogueChanges, OpenApiExport } from "../../../sending/catalogue.js";
import { jsonBytes } from "../../portal/public-catalogue.js";
import type { Route } from "../../route.js";

const CatalogueOut = closed({ public: Type.Boolean(), body: Body }, "CatalogueOut");

export function catalogueRoutes(route: Route): void {
  route("GET /catalogue/export", {
    id: "catalogue.exportOpenapi",
    summary: "Export the event types as an OpenAPI document",
    access: "read",
    forApps: true,
    query: OpenApiExport,
    response: { 200: jsonBytes("An OpenAPI 3.1 document.") },
    handler: async ({ hooks, query }, reply) => {
      const document = await hooks.catalogue.exportOpenapi(query);
      reply.type("application/json; charset=utf-8");
      return Buffer.from(document);
    },
  });

  route("GET /catalogue", {
    id: "catalogue.get",
    summary: "Get the catalogue's settings",
    access: "admin",
    response: { 200: CatalogueOut },
    handler: ({ hooks }) => hooks.catalogue.get(),
  });

  route("PATCH /catalogue", {
    id: "catalogue.patch",
    summary: "Make the catalogue public or private, or say which body it describes",
    access: "admin",
    body: CatalogueChanges,
    response: { 200: CatalogueOut },
    handler: ({ hooks, body }) => hooks.catalogue.update(body),
  });
}
