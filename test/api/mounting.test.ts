import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import express from "express";
import Fastify from "fastify";
import twilio from "twilio";
import { describe, expect, onTestFinished, test } from "vitest";
import { type ApiOptions, createApi } from "../../src/api/index.js";
import type { Hookwright } from "../../src/index.js";
import { authenticate, BASE_PATH, HOSTS, listening } from "../support/host-servers.js";
import { caller } from "../support/http.js";
import { openInstance } from "../support/instance.js";
import { ON_SQLITE, share } from "../support/shared.js";

const EXACT = '{"id": 9007199254740993,  "total": 1.10}';
const PUBLISH = `{"eventType": "invoice.paid", "payload": ${EXACT}}`;
const JSON_BODY = { "content-type": "application/json" };
const AS_DASHBOARD = { "hookwright-dashboard": "1", cookie: "role=developer" };

/** Sends a form that Twilio's own library has signed for `signedUrl`. */
function sendAsTwilio(url: string, signedUrl = url, send: (request: Request) => Promise<Response> = fetch) {
  const form = { MessageSid: randomUUID(), Body: "a + b" };
  const headers = { "x-twilio-signature": twilio.getExpectedTwilioSignature("twilio-secret", signedUrl, form) };
  return send(new Request(url, { method: "POST", headers, body: new URLSearchParams(form) }));
}

async function furnish(hooks: Hookwright) {
  await hooks.apps.create({ uid: "acme", name: "Acme" });
  await hooks.sources.create({ uid: "sms", type: "twilio", config: { secret: "twilio-secret" } });
  return { ingestUrl: async () => (await hooks.sources.get("sms")).ingestUrl! };
}

describe.runIf(ON_SQLITE)("mounted", () => {
  const shared = share(async (atEnd) => {
    const instance = await openInstance({}, atEnd);
    const { hooks } = instance;
    const signIn = { answer: authenticate as (request: any) => unknown };
    const api = await createApi(hooks, {
      basePath: BASE_PATH,
      expose: ["portal", "ingest", "api", "dashboard"],
      authenticate: (request) => signIn.answer(request) as null,
    });
    atEnd(api.close);
    const { token } = await hooks.tokens.create({ name: "admin" });
    const send = (path: string, init?: RequestInit) =>
      api.fetch(new Request(`http://localhost${BASE_PATH}${path}`, { duplex: "half", ...init }));
    return { ...instance, ...(await furnish(hooks)), api, token, signIn, send };
  });
  const asAdmin = () => ({ authorization: `Bearer ${shared.token}`, ...JSON_BODY });
  const stored = async (id: string) => String((await shared.hooks.messages.get("acme", id)).body);

  describe.each(Object.keys(HOSTS))("in %s", (name) => {
    const host = share(async (atEnd) => ({ url: await HOSTS[name](shared.api, atEnd) }));

    test("a portal link leads to a page that can be framed, with its assets and its calls", async () => {
      const { url, token } = await shared.hooks.portal.access("acme");
      expect(url).toBe(`${BASE_PATH}/portal#token=${token}`);
      const page = await fetch(host.url + url);
      expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none';.*frame-ancestors \*$/);
      expect(page.headers.get("strict-transport-security")).toContain("max-age");
      const html = await page.text();
      const root = new URL(/<base href="(.*?)"/.exec(html)![1], page.url);
      const script = await fetch(new URL(/src="(.*?)"/.exec(html)![1], root));
      expect([script.headers.get("content-type"), (await script.text()).length > 10_000]).toEqual([
        "text/javascript; charset=utf-8",
        true,
      ]);
      const created = await caller(host.url + BASE_PATH, token)("POST", "/app/acme/endpoint", { kind: "poller" });
      expect(created.status).toBe(201);
      const deleted = await caller(host.url + BASE_PATH, token)("DELETE", `/app/acme/endpoint/${created.json.id}`);
      expect(deleted.status).toBe(204);
    });

    test("a payload's bytes, and a provider's signed URL and form, come through the parsers unchanged", async () => {
      const published = await caller(host.url + BASE_PATH, shared.token)("POST", "/app/acme/msg", PUBLISH);
      expect(await stored(published.json.id)).toBe(EXACT);
      const url = `${host.url}${await shared.ingestUrl()}?to=%2B1`;
      expect((await sendAsTwilio(url)).status).toBe(200);
      expect((await sendAsTwilio(url, url.replace(BASE_PATH, ""))).status).toBe(401);
    });

    test("the host keeps its own routes under the base path", async () => {
      const own = await fetch(`${host.url}${BASE_PATH}/own`, { method: "POST", headers: JSON_BODY, body: '{"a":1}' });
      expect(await own.json()).toEqual({ a: 1 });
      expect((await fetch(`${host.url}${BASE_PATH}/nothing`)).status).toBe(404);
    });

    test("the host's sign-in gives the role, and the audit log names the person and their address", async () => {
      const create = (cookie: string) =>
        caller(host.url + BASE_PATH)("POST", "/app", { name }, { ...AS_DASHBOARD, cookie });
      expect([(await create("")).status, (await create("role=viewer")).status]).toEqual([401, 403]);
      expect((await create("role=developer")).status).toBe(201);
      expect((await shared.hooks.audit.list({ limit: 1 })).data[0]).toMatchObject({
        actor: { kind: "person", id: "user_developer", name: "Support desk" },
        address: "127.0.0.1",
      });
    });
  });

  test("the host's cookie signs in only the dashboard's own pages, and never stands in for a customer's token", async () => {
    const statusWith = async (headers: Record<string, string>) =>
      (await shared.send("/api/v1/app", { headers })).status;
    for (const more of [{}, { "sec-fetch-site": "same-origin" }, { origin: "http://localhost" }] as object[])
      expect(await statusWith({ ...AS_DASHBOARD, ...more })).toBe(200);
    for (const more of [
      { "sec-fetch-site": "same-site" },
      { "sec-fetch-site": "cross-site" },
      { origin: "http://localhost:81" },
      { origin: "null" },
    ] as object[])
      expect(await statusWith({ ...AS_DASHBOARD, ...more })).toBe(401);
    expect(await statusWith({ cookie: "role=admin" })).toBe(401);
    const { token } = await shared.hooks.portal.access("acme");
    expect(await statusWith({ cookie: "role=admin", authorization: `Bearer ${token}` })).toBe(403);
  });

  test.each([
    ["throws", () => Promise.reject(Object.assign(new Error("private words"), { statusCode: 400 }))],
    ["gives no role", () => ({ id: "user_1" })],
    ["gives an unknown role", () => ({ id: "user_1", role: "owner" })],
    ["gives true", () => true],
  ])("an authenticate that %s lets nobody in, and is logged", async (_, answer) => {
    shared.signIn.answer = answer;
    onTestFinished(() => void Object.assign(shared.signIn, { answer: authenticate }));
    shared.logs.length = 0;
    const response = await shared.send("/api/v1/app", { headers: AS_DASHBOARD });
    expect([response.status, shared.logs.map(({ message }) => message)]).toEqual([
      500,
      ["authenticate failed, so the request was refused"],
    ]);
    expect((await response.text()) + JSON.stringify(shared.logs)).not.toContain("private words");
  });

  test("behind a parser that keeps no bytes, only what needs them fails, and the error names the fix", async () => {
    const app = express().use(express.json(), express.urlencoded(), shared.api.node);
    const url = await listening(createServer(app), onTestFinished);
    const call = caller(url + BASE_PATH, shared.token);
    expect((await call("POST", "/app/acme/endpoint", { kind: "poller" })).status).toBe(201);
    expect((await call("POST", "/app/acme/msg", "")).status).toBe(422);

    const lost = {
      code: "body_consumed",
      detail: expect.stringContaining("mount api.node before app.use(express.json())"),
    };
    const filtered = '{"kind": "poller", "filter": {"/id": {"eq": 9007199254740993}}}';
    expect((await call("POST", "/app/acme/endpoint", filtered)).json).toEqual(lost);
    expect((await call("POST", "/app/acme/msg", PUBLISH)).json).toEqual(lost);
    shared.logs.length = 0;
    expect((await sendAsTwilio(url + (await shared.ingestUrl()))).status).toBe(500);
    expect(shared.logs).toMatchObject([{ message: lost.detail }]);

    const asThePages = { "content-type": "application/vnd.hookwright+json" };
    expect((await call("POST", "/app/acme/endpoint", filtered, asThePages)).text).toContain("9007199254740993");
  });

  test("behind such a parser, an event type is saved unless a number in it may have been rounded", async () => {
    const url = await listening(createServer(express().use(express.json(), shared.api.node)), onTestFinished);
    const call = caller(url + BASE_PATH, shared.token);
    const outcomesWith = async (maximum: string) => {
      const schema = `{"type": "integer", "maximum": ${maximum}}`;
      const type = `{"name": "counted", "description": "", "schemas": {"1": ${schema}}}`;
      const operation = `{"requestBody": {"content": {"application/json": {"schema": ${schema}}}}}`;
      const spec = `{"spec": {"openapi": "3.1.0", "webhooks": {"imported": {"post": ${operation}}}}}`;
      const replies = [await call("POST", "/event-type", type), await call("POST", "/event-type/import/openapi", spec)];
      return replies.map(({ status, json }) => json.code ?? status);
    };
    for (const rounded of ["9007199254740993", "-1000000000000000000000001"])
      expect(await outcomesWith(rounded)).toEqual(["body_consumed", "body_consumed"]);
    expect(await outcomesWith("9007199254740991")).toEqual([201, 200]);
  });

  test("fetch leaves compressing to its host, since Next.js drops the header that names it", async () => {
    const script = /src="\.?\/?(.*?)"/.exec(await (await shared.send("/portal")).text())![1];
    const { status, headers } = await shared.send(`/${script}`, { headers: { "accept-encoding": "gzip" } });
    expect([status, headers.get("content-encoding")]).toEqual([200, null]);
  });

  test("Express gets back, unread and at its own URL, each request that is not ours", async () => {
    const app = express().use(
      shared.api.node,
      express.json(),
      (request: express.Request, response: express.Response) => {
        response.json([request.url, request.body]);
      },
    );
    const url = await listening(createServer(app), onTestFinished);
    for (const path of ["/other", `${BASE_PATH}2/portal`, `${BASE_PATH}/own?a=1`, `${BASE_PATH}/metrics`]) {
      const response = await fetch(url + path, { method: "POST", headers: JSON_BODY, body: "[1]" });
      expect(await response.json()).toEqual([path, [1]]);
    }
    expect(await (await fetch(`${url}${BASE_PATH}/metrics`)).json()).toEqual([`${BASE_PATH}/metrics`, null]);
  });

  test("a base path that differs from where the host has put the mount is named", async () => {
    const app = express().use("/elsewhere", shared.api.node);
    app.use(((error, _request, response, _next) => void response.send(error.message)) as express.ErrorRequestHandler);
    const url = await listening(createServer(app), onTestFinished);
    expect(await (await fetch(`${url}/elsewhere/portal`)).text()).toMatch(/^basePath: must be "\/elsewhere"/);
    await expect(Fastify().register(shared.api.fastify, { prefix: "/elsewhere" }).ready()).rejects.toThrow(
      /^basePath: /,
    );
    const prefixed = Fastify().register(shared.api.fastify, { prefix: BASE_PATH });
    for (const path of ["", "/", "/portal"]) expect((await prefixed.inject(BASE_PATH + path)).statusCode).toBe(200);
  });

  test("fetch reads a body only for a caller who is let in, and only up to the limit", async () => {
    let pulledBytes = 0;
    const endless = () =>
      new ReadableStream(
        {
          pull(controller) {
            pulledBytes += 65_536;
            controller.enqueue(new Uint8Array(65_536));
          },
        },
        { highWaterMark: 0 },
      );
    const refused = await shared.send("/api/v1/app", { method: "POST", headers: JSON_BODY, body: endless() });
    expect([refused.status, pulledBytes]).toEqual([401, 0]);
    const large = await shared.send("/api/v1/app", { method: "POST", headers: asAdmin(), body: endless() });
    expect([large.status, pulledBytes < 70 * 2 ** 20, shared.hooks.bodies.bytesInFlight]).toEqual([413, true, 0]);

    const read = new Request(`http://localhost${BASE_PATH}/api/v1/app`, {
      method: "POST",
      headers: asAdmin(),
      body: "{}",
    });
    await read.json();
    expect(await (await shared.api.fetch(read)).json()).toMatchObject({ code: "body_consumed" });
  });

  test("an aborted fetch gives back its body's memory", async () => {
    const [client, body] = [
      new AbortController(),
      new ReadableStream({ start: (it) => it.enqueue(new Uint8Array(100)) }),
    ];
    const answer = shared.send("/api/v1/app", { method: "POST", headers: asAdmin(), body, signal: client.signal });
    await expect.poll(() => shared.hooks.bodies.bytesInFlight).toBeGreaterThan(0);
    client.abort();
    expect((await answer).status).toBe(499);
    await expect.poll(() => shared.hooks.bodies.bytesInFlight).toBe(0);
  });

  test("the OpenAPI document and the page at the bare base path both keep to the base path", async () => {
    expect(await (await shared.send("/")).text()).toContain('<base href="./"');
    expect(await (await shared.send("?a=1")).text()).toContain('<base href="./webhooks/"');
    expect(((await (await shared.send("/api/v1/openapi.json")).json()) as any).servers).toEqual([{ url: BASE_PATH }]);
  });
});

describe.runIf(ON_SQLITE)("with a public URL", () => {
  async function mounted(publicUrl: string, options: ApiOptions) {
    const { hooks } = await openInstance({ publicUrl });
    return { hooks, ...(await furnish(hooks)), api: await createApi(hooks, options) };
  }

  test.each([
    ["https://shop.test/behind-proxy", "https://shop.test/behind-proxy/hooks"],
    ["https://shop.test/hooks", "https://shop.test/hooks"],
  ])("%s, links and signed URLs have the base path once", async (publicUrl, whole) => {
    const { hooks, api, ingestUrl } = await mounted(publicUrl, { basePath: "/hooks/", expose: ["portal", "ingest"] });
    const { url, token } = await hooks.portal.access("acme");
    expect(url).toBe(`${whole}/portal#token=${token}`);
    const headers = { authorization: `Bearer ${token}` };
    const whoami = await api.fetch(new Request("http://localhost/hooks/api/v1/whoami", { headers }));
    expect(await whoami.json()).toMatchObject({ publicUrl: whole });
    const signed = await ingestUrl();
    expect(signed.startsWith(`${whole}/ingest/`)).toBe(true);
    expect((await sendAsTwilio(signed.replace(whole, "http://localhost/hooks"), signed, api.fetch)).status).toBe(200);
    // A receiver on one of the host's own routes is not under the base path.
    const receiver = hooks.receiver("sms");
    expect((await sendAsTwilio("http://localhost/sms", `${publicUrl}/sms`, receiver.fetch)).status).toBe(200);
  });

  test("links lead to the mount that serves them, and closing one ends its polls and leaves the other working", async () => {
    const { hooks, api: office } = await mounted("https://shop.test", { basePath: "/office", expose: ["api"] });
    const portal = await createApi(hooks);
    const { token } = await hooks.tokens.create({ name: "admin" });
    const headers = { authorization: `Bearer ${token}` };
    const ask = (path: string, method = "GET") =>
      office.fetch(new Request(`http://localhost/office/api/v1${path}`, { method, headers }));
    const link = (await (await ask("/auth/app-portal-access/acme", "POST")).json()) as { url: string; token: string };
    expect(link.url).toBe(`https://shop.test/portal#token=${link.token}`);

    expect(await (await ask("/whoami")).json()).toMatchObject({ publicUrl: "https://shop.test" });

    await hooks.endpoints.create("acme", { uid: "feed", kind: "poller" });
    const poll = ask("/app/acme/poller/feed?wait=30");
    await office.close();
    expect([(await poll).status, (await ask("/app")).status]).toEqual([200, 503]);

    const app = express()
      .use(portal.node)
      .get("/own", (_, response) => void response.send("the host's"));
    const url = await listening(createServer(app), onTestFinished);
    expect((await caller(url, link.token)("GET", "/whoami")).status).toBe(200);
    await portal.close();
    expect((await caller(url, link.token)("GET", "/whoami")).status).toBe(503);
    expect(await (await fetch(`${url}/own`)).text()).toBe("the host's");
  });
});
