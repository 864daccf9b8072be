import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
import { type OwnedRoute, routesOn } from "../../route.js";
import { attemptRoutes } from "./attempts.js";
import { deliveryRoutes } from "./deliveries.js";
import { endpointAuthenticationRoutes } from "./endpoint-authentication.js";
import { endpointCredentialRoutes } from "./endpoint-credentials.js";
import { endpointKindRoutes } from "./endpoint-kinds.js";
import { endpointRoutes } from "./endpoints.js";
import { expungingRoutes } from "./expunging.js";
import { orderingRoutes } from "./ordering.js";
import { patternRoutes } from "./patterns.js";
import { pollerRoutes } from "./pollers.js";
import { receivedMessageRoutes } from "./received-messages.js";
import { recoveryRoutes } from "./recovery.js";
import { seriesRoutes } from "./series.js";
import { transformationRoutes } from "./transformations.js";

const SHARED = [
  endpointCredentialRoutes,
  endpointAuthenticationRoutes,
  endpointKindRoutes,
  deliveryRoutes,
  orderingRoutes,
  attemptRoutes,
  transformationRoutes,
  recoveryRoutes,
  expungingRoutes,
  seriesRoutes,
];

/** Adds the routes that every owner has. The pollers' are not among them, since an operational endpoint is never one. */
export function ownedRoutes(route: OwnedRoute, sdkSendsEventTypes = true): void {
  endpointRoutes(route, sdkSendsEventTypes);
  for (const add of SHARED) add(route);
}

export function applicationOwnedRoutes(api: Api, hooks: Hookwright): void {
  const route: OwnedRoute = routesOn(api, hooks, { path: "/app/:owner_id", idPrefix: "", portal: "all" });
  ownedRoutes(route);
  pollerRoutes(route, api);
}

/** A source's portal token can only view, because a source's endpoints may reach the operator's private network. */
export function sourceOwnedRoutes(api: Api, hooks: Hookwright): void {
  const route: OwnedRoute = routesOn(api, hooks, { path: "/source/:owner_id", idPrefix: "ingest.", portal: "viewing" });
  ownedRoutes(route, false);
  patternRoutes(route);
  receivedMessageRoutes(route);
  pollerRoutes(route, api);
}

/** No portal token opens a group's routes, because they show the messages of many tenants. */
export function groupOwnedRoutes(api: Api, hooks: Hookwright): void {
  const route: OwnedRoute = routesOn(api, hooks, {
    path: "/group/:owner_id",
    idPrefix: "ingest.group.",
    portal: "none",
  });
  ownedRoutes(route);
  patternRoutes(route);
  receivedMessageRoutes(route);
}
