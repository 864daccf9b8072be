import type { IncomingMessage, ServerResponse } from "node:http";
import type { FastifyBaseLogger, FastifyInstance } from "fastify";
import type { Hookwright } from "../../hookwright.js";
import type { Logger } from "../../runtime/logger.js";
import { settingError } from "../../settings.js";
import { createServer } from "../server.js";
import { addToFastifyHost, serveFetchHost, serveNodeHost } from "./hosts.js";
import { Mount } from "./mount.js";
import { type ApiOptions, parseApiOptions } from "./options.js";

/** Hookwright's routes, in the shape that each kind of server takes. */
export interface MountedApi {
  /**
   * Answers a request in Express, NestJS or `node:http`. A request for none of its routes goes to `next`, or gets a 404.
   *
   * @example
   * import express from "express";
   * import { createApi } from "hookwright/server";
   *
   * const api = await createApi(hooks, { basePath: "/webhooks" });
   * express().use(api.node).listen(3000);
   */
  node(request: IncomingMessage, response: ServerResponse, next?: (error?: unknown) => void): Promise<void>;
  /**
   * Answers a `Request` in Hono, Next.js and the like. The client's `address` is used for the audit log, the limit on wrong
   * tokens and a source's `allowedIps`. Hono's `c.env` on Node gives it too.
   *
   * @example
   * import { Hono } from "hono";
   * import { createApi } from "hookwright/server";
   *
   * const api = await createApi(hooks, { basePath: "/webhooks" });
   * new Hono<{ Bindings: object }>().all("/webhooks/*", (c) => api.fetch(c.req.raw, c.env));
   */
  fetch(request: Request, connection?: object & { address?: string | undefined }): Promise<Response>;
  /**
   * A Fastify plugin. Your hooks run before its routes, and your body parsers do not.
   *
   * @example
   * import Fastify from "fastify";
   * import { createApi } from "hookwright/server";
   *
   * const api = await createApi(hooks, { basePath: "/webhooks" });
   * await Fastify().register(api.fastify).listen({ port: 3000 });
   */
  fastify(instance: object): Promise<void>;
  /** Ends waiting polls, gives other requests 3 seconds to finish, and answers later ones with a 503. `hooks` stays open. */
  close(): Promise<void>;
}

/** Passes Fastify's warnings and errors to the instance's log, without the request, whose URL may hold an ingest token. */
function forFastify(log: Logger): FastifyBaseLogger {
  const to = (level: keyof Logger) => (first: unknown, message?: unknown) => {
    const { req: _request, res: _reply, ...fields } = first instanceof Error ? { err: first } : Object(first);
    if (typeof first === "string") log[level]({}, first);
    else log[level](fields, String(message ?? "the server reported a fault"));
  };
  const ignore = (): void => {};
  const adapted: FastifyBaseLogger = {
    level: "warn",
    ...{ fatal: to("error"), error: to("error"), warn: to("warn") },
    ...{ info: ignore, debug: ignore, trace: ignore, silent: ignore },
    child: () => adapted,
  };
  return adapted;
}

/**
 * Makes the customer portal, and any other parts that `expose` lists, into routes for your own server. Portal links and
 * ingest URLs that `hooks` makes then lead there.
 *
 * @example
 * import express from "express";
 * import { createApi } from "hookwright/server";
 *
 * const api = await createApi(hooks, { basePath: "/webhooks", expose: ["portal", "ingest"] });
 * express().use(api.node).listen(3000);
 * const { url } = await hooks.portal.access("acme"); // /webhooks/portal#token=…
 */
export async function createApi<Events, HostRequest = IncomingMessage | Request>(
  hooks: Hookwright<Events>,
  options: ApiOptions<HostRequest> = {},
): Promise<MountedApi> {
  if (!hooks?.mounts) throw settingError("hooks", "must be what Hookwright.open resolves to");
  const settings = parseApiOptions(options);
  const api = await createServer(hooks as unknown as Hookwright, { ...settings, log: forFastify(hooks.log) });
  await api.ready();
  const mount = new Mount(api, settings.basePath);
  const remove = hooks.mounts.add(settings);
  return {
    node: (request, response, next) => serveNodeHost(mount, request, response, next),
    fetch: (request, connection) => serveFetchHost(mount, request, connection),
    fastify: async (instance) => addToFastifyHost(mount, instance as FastifyInstance),
    close: () => mount.close().finally(remove),
  };
}
