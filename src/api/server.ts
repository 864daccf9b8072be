import Fastify, { type FastifyBaseLogger, LogController } from "fastify";
import { MIB, MINUTE } from "../domain/quantities.js";
import { closed } from "../domain/schemas.js";
import type { Hookwright } from "../hookwright.js";
import type { Api } from "./api.js";
import { authenticator } from "./auth.js";
import { HttpError, sendError } from "./errors.js";
import { registerJsonBodies } from "./json-body.js";
import { registerOpenApi } from "./openapi.js";
import { applyRule, createGate } from "./portal/scope.js";
import { identityRoutes } from "./routes/instance/identity.js";
import { metricsRoute } from "./routes/instance/metrics.js";
import { operationalRoutes } from "./routes/instance/operational-webhooks.js";
import { overviewRoutes } from "./routes/instance/overview.js";
import { portalRoutes, sourcePortalRoutes } from "./routes/instance/portal.js";
import { healthRoute, publicRoutes } from "./routes/instance/public.js";
import { taskRoutes } from "./routes/instance/tasks.js";
import { tokenRoutes } from "./routes/instance/tokens.js";
import { unsupportedRoutes } from "./routes/instance/unsupported.js";
import { attemptRoutes } from "./routes/owned/attempts.js";
import { deliveryRoutes } from "./routes/owned/deliveries.js";
import { endpointCredentialRoutes } from "./routes/owned/endpoint-credentials.js";
import { endpointRoutes } from "./routes/owned/endpoints.js";
import { expungingRoutes } from "./routes/owned/expunging.js";
import { orderingRoutes } from "./routes/owned/ordering.js";
import { OF_APPLICATION, OF_SOURCE } from "./routes/owned/owner.js";
import { pollerRoutes } from "./routes/owned/pollers.js";
import { recoveryRoutes } from "./routes/owned/recovery.js";
import { seriesRoutes } from "./routes/owned/series.js";
import { transformationRoutes } from "./routes/owned/transformations.js";
import { ingestRoutes } from "./routes/receiving/ingest.js";
import { sourceHistoryRoutes } from "./routes/receiving/source-history.js";
import { sourceRoutes } from "./routes/receiving/sources.js";
import { applicationRoutes } from "./routes/sending/applications.js";
import { contractRoutes } from "./routes/sending/contracts.js";
import { destinationRoutes } from "./routes/sending/destinations.js";
import { eventTypeRoutes } from "./routes/sending/event-types.js";
import { messageRoutes } from "./routes/sending/messages.js";
import { outboxRoutes } from "./routes/sending/outbox.js";
import { serialise } from "./serialise.js";
import { compileValidator } from "./validator.js";
import { registerWebApp } from "./web-app.js";
import { fitToClient } from "./wire/typed-clients.js";

const OWNED = [
  endpointRoutes,
  endpointCredentialRoutes,
  deliveryRoutes,
  orderingRoutes,
  attemptRoutes,
  transformationRoutes,
  recoveryRoutes,
  expungingRoutes,
  seriesRoutes,
];
/** An operational endpoint cannot be a poller. */
const OWNED_AND_POLLED = [...OWNED, pollerRoutes];

function sendingRoutes(api: Api, hooks: Hookwright): void {
  for (const register of [applicationRoutes, eventTypeRoutes, messageRoutes, taskRoutes, outboxRoutes])
    register(api, hooks);
  contractRoutes(api, hooks);
  overviewRoutes(api, hooks);
  for (const register of OWNED_AND_POLLED) register(api, hooks, OF_APPLICATION);
  operationalRoutes(api, hooks, OWNED);
  destinationRoutes(api, hooks);
  identityRoutes(api, hooks);
  tokenRoutes(api, hooks);
  portalRoutes(api, hooks);
}

function receivingRoutes(api: Api, hooks: Hookwright): void {
  for (const register of [sourceRoutes, sourceHistoryRoutes]) register(api, hooks);
  sourcePortalRoutes(api, hooks);
  for (const register of OWNED_AND_POLLED) register(api, hooks.sources, OF_SOURCE);
}

const NO_QUERY = closed({});

interface ServerOptions {
  /** Accepted beside the stored tokens. */
  adminToken?: string | undefined;
  /** For a process that only delivers. */
  healthOnly?: boolean | undefined;
  log: FastifyBaseLogger;
}

export async function createServer(hooks: Hookwright, options: ServerOptions): Promise<Api> {
  const api: Api = Fastify({
    loggerInstance: options.log,
    // Requests are not logged, so they need no logger of their own.
    logController: new LogController({ disableRequestLogging: true }),
    childLoggerFactory: (log) => log,
    bodyLimit: 4 * MIB,
    requestTimeout: 2 * MINUTE,
    routerOptions: { ignoreTrailingSlash: true, ignoreDuplicateSlashes: true, maxParamLength: 1024 },
    frameworkErrors: sendError,
    exposeHeadRoutes: false,
    // A request on a kept-alive connection is still served while closing, which is better than a 503.
    return503OnClosing: false,
  }).withTypeProvider();

  api.decorateRequest("bodyText", "").decorateRequest("tokenId", "").decorateRequest("portal", null);
  api.decorateRequest("admin", false).decorateRequest("principal");
  registerJsonBodies(api, hooks.bodies);
  api.setValidatorCompiler(compileValidator);
  api.setSerializerCompiler(() => serialise);
  api.setErrorHandler(sendError);
  api.setNotFoundHandler((request) => {
    const route = `${request.method} ${request.url.split("?", 1)[0]}`;
    throw new HttpError(
      404,
      "not_found",
      `Hookwright has no route ${route}. GET /api/v1/openapi.json lists those it has.`,
    );
  });

  await registerOpenApi(api);
  healthRoute(api, hooks);
  const authenticate = authenticator(hooks, options.adminToken, createGate());
  metricsRoute(api, hooks, authenticate);
  if (options.healthOnly) return api;
  publicRoutes(api, hooks);
  ingestRoutes(api, hooks);
  await registerWebApp(api);
  api.addHook("onListen", async () => {
    // "Every interface" is no address that a browser will open.
    hooks.publicUrl ??= api.listeningOrigin.replace(/\/\/(0\.0\.0\.0|\[::\]):/, "//localhost:");
  });
  for (const [prefix, register] of Object.entries({ "/api/v1": sendingRoutes, "/ingest/api/v1": receivingRoutes })) {
    await api.register(
      async (guarded: Api) => {
        guarded.addHook("onRequest", authenticate);
        guarded.addHook("preSerialization", (request, _reply, body, done) => done(null, fitToClient(request, body)));
        // A parameter is refused, never ignored, on routes that take none too.
        guarded.addHook("onRoute", (route) => {
          route.schema = { querystring: NO_QUERY, ...route.schema };
          applyRule(route, hooks);
        });
        register(guarded, hooks);
        unsupportedRoutes(guarded);
      },
      { prefix },
    );
  }
  return api;
}
