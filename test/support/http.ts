import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { FastifyInstance, RouteOptions } from "fastify";
import pino from "pino";
import { onTestFinished } from "vitest";
import type { SignInSettings } from "../../src/access/sign-in/sign-in-settings.js";
import { createServer } from "../../src/api/server.js";
import type { Hookwright, Options } from "../../src/index.js";
import type { AtEnd } from "./folder.js";
import { openInstance } from "./instance.js";

export const TOKEN = "a-token-for-tests-only";

/** Makes a function that calls the REST API. It sends text and bytes as they are, and any other body as JSON. */
export function caller(url: string, token = TOKEN) {
  return async (method: string, path: string, body?: unknown, headers: Record<string, string> = {}) => {
    const asIs = typeof body === "string" || body instanceof Uint8Array;
    const response = await fetch(`${url}${/^\/(source|group)/.test(path) ? "/ingest" : ""}/api/v1${path}`, {
      method,
      body: asIs ? body : JSON.stringify(body),
      headers: {
        authorization: `Bearer ${token}`,
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, json: text ? JSON.parse(text) : undefined };
  };
}

/** Builds a server that does not listen, and collects every route that is added to it. */
export async function serverWithRoutes(hooks: Hookwright) {
  const routes: RouteOptions[] = [];
  const collect = (message: unknown) =>
    (message as { fastify: FastifyInstance }).fastify.addHook("onRoute", (route) => void routes.push(route));
  subscribe("fastify.initialization", collect);
  const building = createServer(hooks, { adminToken: TOKEN, log: pino({ level: "silent" }) });
  unsubscribe("fastify.initialization", collect);
  return { api: await building, routes };
}

export async function startApi(
  { signIn, ...options }: Options & { signIn?: SignInSettings } = {},
  atEnd: AtEnd = onTestFinished,
) {
  const instance = await openInstance(options, atEnd);
  const api = await createServer(instance.hooks, { adminToken: TOKEN, signIn, log: pino({ level: "silent" }) });
  await instance.hooks.start();
  const url = await api.listen({ host: "127.0.0.1", port: 0 });
  atEnd(() => {
    api.server.closeAllConnections();
    return api.close();
  });
  return { ...instance, url, call: caller(url) };
}
