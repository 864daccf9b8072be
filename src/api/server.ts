import Fastify, { type FastifyBaseLogger, LogController } from "fastify";
import { closed } from "../domain/fields.js";
import { MIB, MINUTE } from "../domain/quantities.js";
import type { Hookwright } from "../hookwright.js";
import type { Api } from "./api.js";
import { authenticator } from "./auth.js";
import { HttpError, sendError } from "./errors.js";
import { parseJsonBody } from "./json-body.js";
import { registerOpenApi } from "./openapi.js";
import { applicationRoutes } from "./routes/applications.js";
import { attemptRoutes } from "./routes/attempts.js";
import { deliveryRoutes } from "./routes/deliveries.js";
import { endpointCredentialRoutes } from "./routes/endpoint-credentials.js";
import { endpointRoutes } from "./routes/endpoints.js";
import { eventTypeRoutes } from "./routes/event-types.js";
import { messageRoutes } from "./routes/messages.js";
import { outboxRoutes } from "./routes/outbox.js";
import { healthRoute, publicRoutes } from "./routes/public.js";
import { taskRoutes } from "./routes/tasks.js";
import { serialise } from "./serialise.js";
import { compileValidator } from "./validator.js";

const RESOURCES = [
  applicationRoutes,
  endpointRoutes,
  endpointCredentialRoutes,
  eventTypeRoutes,
  messageRoutes,
  deliveryRoutes,
  attemptRoutes,
  taskRoutes,
  outboxRoutes,
];

const NO_QUERY = closed({});

export interface ServerOptions {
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

  api.decorateRequest("bodyText", "").decorateRequest("tokenId", "");
  api.removeAllContentTypeParsers();
  api.addContentTypeParser("application/json", { parseAs: "buffer" }, parseJsonBody);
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
  if (options.healthOnly) return api;
  publicRoutes(api, hooks);
  await api.register(
    async (guarded: Api) => {
      guarded.addHook("onRequest", authenticator(hooks.tokens, options.adminToken));
      // A parameter is refused, never ignored, on routes that take none too.
      guarded.addHook("onRoute", (route) => {
        route.schema = { querystring: NO_QUERY, ...route.schema };
      });
      for (const register of RESOURCES) register(guarded, hooks);
    },
    { prefix: "/api/v1" },
  );
  return api;
}
