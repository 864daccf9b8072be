import { Type } from "typebox";
import { closed, Instant } from "../../../domain/schemas.js";
import {
  EnvironmentInput,
  EnvironmentSettings,
  MAX_DOCUMENT_BYTES,
} from "../../../svix-import/environment-document.js";
import { callOptions } from "../../auth.js";
import type { Route } from "../../route.js";
import { EventTypeOut } from "../../wire/event-type.js";
import { Count, Text } from "../../wire/shapes.js";

const { versions: _versions, featureFlag: _featureFlag, ...EXPORTED_TYPE } = EventTypeOut.properties;

const EnvironmentOut = closed(
  {
    version: Count,
    createdAt: Instant,
    eventTypes: Type.Array(closed(EXPORTED_TYPE)),
    settings: EnvironmentSettings,
    connectors: Type.Array(Type.Unknown(), { description: "Always empty." }),
  },
  "EnvironmentOut",
);

export function environmentRoutes(route: Route): void {
  route("POST /environment/export", {
    id: "environment.export",
    summary: "Export the event types, the branding and the catalogue's settings",
    access: ["read", "admin"],
    response: { 200: EnvironmentOut },
    handler: ({ hooks }) => hooks.environment.export(),
  });

  route("POST /environment/import", {
    id: "environment.import",
    summary: "Import an export of Hookwright's or of Svix's, and list what was left out",
    access: ["write", "admin"],
    // A client may indent the document, or escape its text.
    bodyLimit: 2 * MAX_DOCUMENT_BYTES,
    body: EnvironmentInput,
    response: { 200: closed({ leftOut: Type.Array(closed({ path: Text, reason: Text })) }, "EnvironmentImportOut") },
    handler: (request) => request.hooks.environment.import(request.body, callOptions(request)),
  });
}
