import Fastify, { type FastifyBaseLogger, LogController } from "fastify";
import type { SignInSettings } from "../access/sign-in/sign-in-settings.js";
import { MIB, MINUTE, SECOND } from "../domain/quantities.js";
import type { Hookwright } from "../hookwright.js";
import type { Api } from "./api.js";
import { guardRoutes } from "./auth.js";
import { createIdentify } from "./authentication.js";
import { HttpError, sendError } from "./errors.js";
import { registerJsonBodies } from "./json-body.js";
import { registerOpenApi } from "./openapi.js";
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
import { contractRoutes } from "./routes/sending/contracts.js";
import { destinationRoutes } from "./routes/sending/destinations.js";
import { eventTypeRoutes } from "./routes/sending/event-types.js";
import { inputRoutes } from "./routes/sending/inputs.js";
import { messageRoutes } from "./routes/sending/messages.js";
import { outboxRoutes } from "./routes/sending/outbox.js";
import { serialise } from "./serialise.js";
import { sessionRoutes } from "./sign-in/session-routes.js";
import { compileValidator } from "./validator.js";
import { registerWebApp } from "./web-app.js";
import { fitToClient } from "./wire/typed-clients.js";

function sendingRoutes(api: Api, hooks: Hookwright): void {
  const route = routesOn(api, hooks);
  for (const add of [applicationRoutes, eventTypeRoutes, messageRoutes, taskRoutes, outboxRoutes]) add(route, hooks);
  for (const add of [contractRoutes, inputRoutes, overviewRoutes, sessionRoutes]) add(route);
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

interface ServerOptions {
  /** An admin token that is accepted as well as the stored ones. */
  adminToken?: string | undefined;
  /** Serves only the health checks and the metrics, which is all that a process that only delivers needs. */
  healthOnly?: boolean | undefined;
  /** Without these, the server signs nobody in, and accepts no session. */
  signIn?: SignInSettings | undefined;
  /** With this, the server speaks HTTPS. `host` is a name on the certificate, for the server's own URLs. */
  tls?: { cert: string; key: string; host: string | undefined } | undefined;
  log: FastifyBaseLogger;
}

/** Gives the URL of a server that is listening, under one of its names. */
export function originOf({ listeningOrigin }: Api, host: string): string {
  return listeningOrigin.replace(/\/\/.*:/, `//${host.includes(":") ? `[${host}]` : host}:`);
}

/** Builds the HTTP server: the REST API, the ingest URLs, the dashboard and the portal. It does not listen yet. */
export async function createServer(hooks: Hookwright, options: ServerOptions): Promise<Api> {
  const { tls } = options;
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
    exposeHeadRoutes: false,
    // A request on a kept-alive connection is still served while closing, which is better than a 503.
    return503OnClosing: false,
  });

  // The guard is on the root, so it covers every route, whichever plugin adds it.
  guardRoutes(api, hooks, createIdentify(hooks, options.adminToken));
  api.decorateRequest("bodyText", "");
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
  healthRoutes(api, hooks);
  metricsRoute(api, hooks);
  if (options.healthOnly) return api;
  publicRoutes(api, hooks);
  ingestRoutes(api, hooks);
  if (options.signIn) {
    hooks.holders.sessions.acceptUnder(options.signIn);
    // The OpenID Connect library is loaded only by a server that uses it.
    (await import("./sign-in/provider-routes.js")).providerRoutes(api, hooks, options.signIn);
  }
  await registerWebApp(api, options.signIn !== undefined);
  api.addHook("onListen", async () => {
    if (tls?.host) hooks.publicUrl ??= new URL(originOf(api, tls.host)).origin;
    // A browser cannot open the address that stands for every interface, so links use localhost instead.
    hooks.publicUrl ??= api.listeningOrigin.replace(/\/\/(0\.0\.0\.0|\[::\]):/, "//localhost:");
  });
  for (const [prefix, register] of Object.entries({ "/api/v1": sendingRoutes, "/ingest/api/v1": receivingRoutes })) {
    await api.register(
      async (scope: Api) => {
        scope.addHook("preSerialization", (request, _reply, body, done) => done(null, fitToClient(request, body)));
        register(scope, hooks);
        unsupportedRoutes(scope);
      },
      { prefix },
    );
  }
  return api;
}
