// Each host has its usual body parsers and security headers, a sign-in by cookie, and routes of its own.
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import formbody from "@fastify/formbody";
import fastifyHelmet from "@fastify/helmet";
import { createAdaptorServer } from "@hono/node-server";
import express from "express";
import Fastify from "fastify";
import helmet from "helmet";
import { Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import type { DashboardUser, MountedApi } from "../../src/api/index.js";
import type { AtEnd } from "./folder.js";

export const BASE_PATH = "/my/webhooks";

const userIn = (cookie: string | null | undefined): any => {
  const role = /(?:^|; )role=(\w+)/.exec(cookie ?? "")?.[1];
  return role && { id: `user_${role}`, name: "Support desk", role, passwordHash: "never read" };
};

/** Express and Fastify have put the user on their request by now. A `Request` has only its cookie. */
export const authenticate = (request: Request | { user?: DashboardUser }): DashboardUser | undefined =>
  "arrayBuffer" in request ? userIn(request.headers.get("cookie")) : request.user;

const settingsPage = (link: unknown) =>
  `<!doctype html><title>Settings</title><link rel="icon" href="data:,"><iframe title="Webhooks" width="1100" height="800" src="${link}"></iframe>`;

export async function listening(server: Server, atEnd: AtEnd): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  atEnd(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Each starts a server with `api` at BASE_PATH, and gives its URL. Its page /settings frames what `link` gives. */
export const HOSTS: Record<string, (api: MountedApi, atEnd: AtEnd, link?: () => Promise<string>) => Promise<string>> = {
  async express(api, atEnd, link) {
    const app = express().use(helmet({ xFrameOptions: { action: "deny" } }));
    app.use((request, _, next) => {
      Object.assign(request, { user: userIn(request.headers.cookie) });
      next();
    });
    const verify = (request: object, _: unknown, rawBody: Buffer) => void Object.assign(request, { rawBody });
    app.use(express.json({ verify }), express.urlencoded({ verify }));
    app.use(BASE_PATH, api.node);
    app.post(`${BASE_PATH}/own`, (request, response) => void response.json(request.body));
    app.get("/settings", async (_, response) => void response.send(settingsPage(await link?.())));
    return listening(createServer(app), atEnd);
  },

  async fastify(api, atEnd, link) {
    const app = Fastify();
    await app.register(fastifyHelmet).register(formbody);
    app.addHook("preHandler", async (request) => void Object.assign(request, { user: userIn(request.headers.cookie) }));
    await app.register(api.fastify);
    app.post(`${BASE_PATH}/own`, async (request) => request.body);
    app.get("/settings", async (_, reply) => reply.type("text/html").send(settingsPage(await link?.())));
    await app.ready();
    return listening(app.server, atEnd);
  },

  async hono(api, atEnd, link) {
    const app = new Hono<{ Bindings: object }>().use(secureHeaders({ xFrameOptions: "DENY" }));
    app.post(`${BASE_PATH}/own`, async (c) => c.json(await c.req.json()));
    app.all(`${BASE_PATH}/*`, (c) => api.fetch(c.req.raw, c.env));
    app.get("/settings", async (c) => c.html(settingsPage(await link?.())));
    return listening(createAdaptorServer({ fetch: app.fetch, overrideGlobalObjects: false }) as Server, atEnd);
  },
};
