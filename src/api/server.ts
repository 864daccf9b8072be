import Fastify, { type FastifyBaseLogger, LogController } from "fastify";
import { API_PARTS, type ApiPart } from "../access/mounts.js";
import { MIB, MINUTE, SECOND } from "../domain/quantities.js";
import type { Hookwright } from "../hookwright.js";
import type { Api } from "./api.js";
import { guardRoutes } from "./auth.js";
import { createIdentify, type IdentifyOptions } from "./authentication.js";
import { sendClientError, sendError } from "./errors.js";
import { Exposure, exposeRoutes } from "./exposure.js";
import { registerJsonBodies } from "./json-body.js";
import { registerOpenApi } from "./openapi.js";
import { allowPortalPages } from "./portal/cross-origin.js";
import { publicCatalogueRoutes } from "./portal/public-catalogue.js";
import { routesOn } from "./route.js";
import { auditRoutes } from "./routes/instance/audit.js";
import { identityRoutes } from "./routes/instance/identity.js";
import { metricsRoute } from "./routes/instance/metrics.js";
import { operationalRoutes } from "./routes/instance/operational-webhooks.js";
import { overviewRoutes } from "./routes/instance/overview.js";
import { portalRoutes, sourcePortalRoutes } from "./routes/instance/portal.js";
import { healthRoutes, publicRoutes } from "./routes/instance/public.js";
import { taskRoutes } from "./routes/instance/tasks.js";
import { tokenRoutes } from "./routes/instance/tokens.js";
import { unsupportedRoutes } from "./routes/instance/unsupported.js";
import { applicationOwnedRoutes, groupOwnedRoutes, sourceOwnedRoutes } from "./routes/owned/owner.js";
import { groupRoutes } from "./routes/receiving/groups.js";
import { ingestRoutes } from "./routes/receiving/ingest.js";
import { sourceHistoryRoutes } from "./routes/receiving/source-history.js";
import { sourceRoutes } from "./routes/receiving/sources.js";
import { applicationRoutes } from "./routes/sending/applications.js";
import { catalogueRoutes } from "./routes/sending/catalogue.js";
import { contractRoutes } from "./routes/sending/contracts.js";
import { destinationRoutes } from "./routes/sending/destinations.js";
import { environmentRoutes } from "./routes/sending/environment.js";
import { eventTypeRoutes } from "./routes/sending/event-types.js";
import { inputRoutes } from "./routes/sending/inputs.js";
import { messageRoutes } from "./routes/sending/messages.js";
import { outboxRoutes } from "./routes/sending/outbox.js";
import { statisticsRoutes } from "./routes/sending/statistics.js";
import { serialise } from "./serialise.js";
import { sessionRoutes } from "./sign-in/session-routes.js";
import { checkIdempotencyKey, compileValidator } from "./validator.js";
import { registerWebApp } from "./web-app.js";
import { acceptEmptyBodies } from "./wire/empty-body.js";
import { fitToJavaClient } from "./wire/java-client.js";
import { fitToClient } from "./wire/typed-clients.js";

function sendingRoutes(api: Api, hooks: Hookwright): void {
  const route = routesOn(api, hooks);
  for (const add of [applicationRoutes, eventTypeRoutes, messageRoutes, taskRoutes, outboxRoutes]) add(route, hooks);
  for (const add of [contractRoutes, inputRoutes, overviewRoutes, sessionRoutes]) add(route);
  for (const add of [catalogueRoutes, publicCatalogueRoutes]) add(route, hooks);
  for (const add of [environmentRoutes, statisticsRoutes]) add(route);
  applicationOwnedRoutes(api, hooks);
  operationalRoutes(api, hooks);
  for (const add of [destinationRoutes, identityRoutes, tokenRoutes, portalRoutes, auditRoutes]) add(route, hooks);
}

function receivingRoutes(api: Api, hooks: Hookwright): void {
  const route = routesOn(api, hooks);
  for (const add of [sourceRoutes, sourceHistoryRoutes, sourcePortalRoutes, groupRoutes]) add(route);
  sourceOwnedRoutes(api, hooks);
  groupOwnedRoutes(api, hooks);
}

interface ServerOptions extends IdentifyOptions {
  /** By default, every part is served. */
  expose?: readonly ApiPart[] | undefined;
  /** The path under which a host hands requests over. A server that listens by itself has none. */
  basePath?: string | undefined;
  /** With this, the server speaks HTTPS. `host` is a name on the certificate, for the server's own URLs. */
  tls?: { cert: string; key: string; host: string | undefined } | undefined;
  log: FastifyBaseLogger;
}

/** Gives the URL of a server that is listening, under one of its names. */
export function originOf({ listeningOrigin }: Api, host: string): string {
  return listeningOrigin.replace(/\/\/.*:/, `//${host.includes(":") ? `[${host}]` : host}:`);
}

/** Builds the routes of the exposed parts, for `serve` to listen with or for `createApi` to hand to a host. */
export async function createServer(hooks: Hookwright, options: ServerOptions): Promise<Api> {
  const { tls, signIn } = options;
  const exposure = new Exposure(options.expose ?? API_PARTS, options.basePath);
  const api: Api = Fastify({
    ...(tls && { https: { cert: tls.cert, key: tls.key, handshakeTimeout: 10 * SECOND } }),
    loggerInstance: options.log,
    // Requests are not logged, so they need no logger of their own.
    logController: new LogController({ disableRequestLogging: true }),
    childLoggerFactory: (log) => log,
    bodyLimit: 4 * MIB,
    requestTimeout: 2 * MINUTE,
    routerOptions: { ignoreTrailingSlash: true, ignoreDuplicateSlashes: true, maxParamLength: 1024 },
    frameworkErrors: sendError,
    clientErrorHandler: sendClientError,
    exposeHeadRoutes: false,
    // A request on a kept-alive connection is still served while closing, which is better than a 503.
    return503OnClosing: false,
  });

  if (exposure.has("portal")) allowPortalPages(api, hooks);
  // Both checks are on the root, so they cover every route, whichever plugin adds it.
  exposeRoutes(api, exposure);
  guardRoutes(api, hooks, createIdentify(hooks, exposure, options));
  api.decorateRequest("bodyText", "");
  registerJsonBodies(api, hooks.bodies);
  api.addHook("preValidation", checkIdempotencyKey);
  api.setValidatorCompiler(compileValidator);
  api.setSerializerCompiler(() => serialise);
  api.setErrorHandler(sendError);

  fitToJavaClient(api);
  await registerOpenApi(api);
  healthRoutes(api, hooks);
  metricsRoute(api, hooks);
  if (!exposure.has("portal", "ingest", "api", "dashboard")) return api;
  publicRoutes(api, hooks);
  ingestRoutes(api, hooks);
  if (signIn && exposure.has("dashboard")) {
    hooks.holders.sessions.acceptUnder(signIn);
    // The OpenID Connect library is loaded only by a server that uses it.
    (await import("./sign-in/provider-routes.js")).providerRoutes(api, hooks, signIn);
  }
  if (exposure.has("portal", "dashboard"))
    await registerWebApp(api, { singleSignOn: signIn !== undefined, byHost: options.authenticate !== undefined });
  api.addHook("onListen", async () => {
    if (tls?.host) hooks.publicUrl ??= new URL(originOf(api, tls.host)).origin;
    // A browser cannot open the address that stands for every interface, so links use localhost instead.
    hooks.publicUrl ??= api.listeningOrigin.replace(/\/\/(0\.0\.0\.0|\[::\]):/, "//localhost:");
  });
  for (const [prefix, register] of Object.entries({ "/api/v1": sendingRoutes, "/ingest/api/v1": receivingRoutes })) {
    await api.register(
      async (scope: Api) => {
        scope.addHook("preSerialization", (request, _reply, body, done) => done(null, fitToClient(request, body)));
        acceptEmptyBodies(scope);
        register(scope, hooks);
        unsupportedRoutes(scope);
      },
      { prefix },
    );
  }
  return api;
}
