import { expect, test } from "vitest";
import { serverWithRoutes, TOKEN } from "../support/http.js";
import { openInstance } from "../support/instance.js";

async function setUp() {
  const { hooks } = await openInstance({ publicUrl: "http://127.0.0.1" });
  return { hooks, ...(await serverWithRoutes(hooks)) };
}

test("a route that does not declare who may call it is closed to everyone, before its body is read", async () => {
  const { hooks, api } = await setUp();
  let calls = 0;
  const handler = async () => ({ calls: ++calls });
  api.post("/undeclared", handler);
  api.register(async (scope) => scope.post("/app/:owner_id/undeclared", handler), { prefix: "/api/v1" });
  api.post("/ingest/api/v1/undeclared", handler);
  api.post("/api/v1/app/:owner_id/half-declared", { config: { portal: { needs: "ViewBase" }, poller: true } }, handler);
  api.post("/declared", { config: { access: "write" } }, handler);

  await hooks.apps.create({ uid: "acme", name: "Acme" });
  const tokens = [
    undefined,
    TOKEN,
    (await hooks.tokens.create({ name: "stored" })).token,
    (await hooks.portal.access("acme")).token,
    (await hooks.endpoints.create("acme", { kind: "poller" })).token,
  ];
  const post = (url: string, token: string | undefined, payload: string) => {
    const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
    return api.inject({ method: "POST", url, headers, payload });
  };

  const closed = [
    "/undeclared",
    "/ingest/api/v1/undeclared",
    "/api/v1/app/acme/undeclared",
    "/api/v1/app/acme/half-declared",
  ];
  for (const url of closed)
    for (const token of tokens)
      for (const payload of ["{}", "not JSON"]) {
        const response = await post(url, token, payload);
        expect([url, response.statusCode, response.json().code]).toEqual([url, 403, "forbidden"]);
      }
  expect(calls).toBe(0);

  const statuses = [];
  for (const token of tokens) statuses.push((await post("/declared", token, "{}")).statusCode);
  expect(statuses).toEqual([401, 200, 200, 403, 401]);
});

test("every route declares who may call it, and only these are public", async () => {
  const { api, routes } = await setUp();
  await api.ready();
  expect(routes.filter(({ config }) => !config?.access).map(({ url }) => url)).toEqual([]);

  const open = routes.filter(({ config }) => config?.access === "public");
  expect([...new Set(open.map(({ url }) => url.replace(/^\/assets\/.*/, "/assets/…")))].sort()).toEqual([
    "/*",
    "/api/v1/catalogue/openapi.json",
    "/api/v1/catalogue/public",
    "/api/v1/egress-ips",
    "/api/v1/health",
    "/api/v1/health/ping",
    "/api/v1/openapi.json",
    "/assets/…",
    "/ingest/api/v1/source/:source/in/:token",
    "/ingest/api/v1/source/:source/in/:token/*",
  ]);
});

test("of the routes that owners share, a source's portal may only view and the operator's own take no portal token", async () => {
  const { api, routes } = await setUp();
  await api.ready();
  const needs = (prefix: string) =>
    new Set(routes.filter(({ url }) => url.startsWith(prefix)).map(({ config }) => config?.portal?.needs));
  expect(needs("/api/v1/app/")).toContain("ManageEndpoint");
  expect(needs("/ingest/")).toEqual(new Set([undefined, "ViewBase"]));
  expect(needs("/api/v1/operational-webhook/")).toEqual(new Set([undefined]));
});
