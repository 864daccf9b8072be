import type { RouteOptions } from "fastify";
import { describe, expect, test } from "vitest";
import { type ApiPart, createApi } from "../../src/api/index.js";
import { serverWithRoutes } from "../support/http.js";
import { openInstance } from "../support/instance.js";
import { ON_SQLITE, share } from "../support/shared.js";

const BASE = "http://localhost/hooks";

/** The parts that each route which takes no token belongs to. They are written out apart from the routes, as the scopes are. */
const PUBLIC: [RegExp, ApiPart[]][] = [
  [/^\/api\/v1\/health/, ["api", "metrics"]],
  [/^\/api\/v1\/egress-ips$/, ["api", "portal"]],
  [/^\/api\/v1\/openapi\.json$/, ["api"]],
  [/^\/api\/v1\/catalogue\//, ["portal"]],
  [/^\/ingest\/api\/v1\/source\/:source\/in\//, ["ingest"]],
  [/^\/assets\/operator-/, ["dashboard"]],
  [/^\/assets\//, ["portal", "dashboard"]],
];

const isAppsPoller = ({ url }: RouteOptions) => url.startsWith("/api/v1/app/:owner_id/poller/");

function partsOf(route: RouteOptions): ApiPart[] {
  const { url, config } = route;
  if (url === "/metrics") return ["metrics"];
  if (config?.access !== "public")
    return config?.portal || isAppsPoller(route) ? ["api", "dashboard", "portal"] : ["api", "dashboard"];
  const listed = PUBLIC.find(([pattern]) => pattern.test(url));
  if (!listed) throw new Error(`${url} is public, and is not listed here.`);
  return listed[1];
}

describe.runIf(ON_SQLITE)("a mount", () => {
  const shared = share(async (atEnd) => {
    const { hooks } = await openInstance({ publicUrl: "http://localhost" }, atEnd);
    const { api, routes } = await serverWithRoutes(hooks);
    await api.ready();
    await hooks.apps.create({ uid: "acme", name: "Acme" });
    const poller = await hooks.endpoints.create("acme", { uid: "feed", kind: "poller" });
    const bearer = (token: unknown) => ({ authorization: `Bearer ${token}` });
    const callers = {
      admin: bearer((await hooks.tokens.create({ name: "admin" })).token),
      customer: bearer((await hooks.portal.access("acme")).token),
      reader: bearer(poller.token),
      person: { "hookwright-dashboard": "1" },
    };
    return { hooks, callers, routes: routes.filter(({ url, method }) => url !== "/*" && method !== "HEAD") };
  });

  test.each(["portal", "ingest", "api", "dashboard", "metrics"] as const)(
    "that exposes only %s has no other part's routes or pages, and takes no other part's tokens",
    async (exposed) => {
      const expose = [exposed];
      const has = (part: ApiPart) => part === exposed;
      const authenticate = has("dashboard") ? () => ({ id: "staff", role: "admin" as const }) : undefined;
      // The portal is what a mount exposes by default.
      const api = await createApi(shared.hooks, {
        basePath: "/hooks",
        authenticate,
        ...(!has("portal") && { expose }),
      });

      // The query and the body are ones that no route takes, so that no handler runs and nothing changes.
      async function outcomeOf({ method, url }: RouteOptions, headers: Record<string, string>) {
        const path = url
          .replace(":owner_id", "acme")
          .replace(":poller_id", "feed")
          .replace(/:\w+|\*/g, "x");
        const [verb] = [method].flat();
        const init = { method: verb, headers, ...(verb !== "GET" && { body: "plain text" }) };
        const response = await api.fetch(new Request(`${BASE}${path}?nonsense=1`, init));
        const text = await response.text();
        if (response.status === 404 && text.includes("Hookwright has no route")) return "absent";
        return response.status === 401 ? "refused" : response.status < 500 ? "there" : text;
      }

      const faults: string[] = [];
      let found = 0;
      for (const route of shared.routes) {
        const exists = partsOf(route).some(has);
        const isPublic = route.config?.access === "public";
        const taken = {
          admin: has("api") || route.url === "/metrics",
          customer: has("portal"),
          reader: has("api") || has("portal"),
          person: has("dashboard"),
        };
        found += Number(exists);
        for (const who of isPublic ? (["admin"] as const) : (Object.keys(taken) as (keyof typeof taken)[])) {
          // Where it is taken, a poller's token on any other route is a wrong token, and those are slowed.
          if (who === "reader" && has("api") && !isAppsPoller(route)) continue;
          const accepted = isPublic || (taken[who] && (who !== "reader" || isAppsPoller(route)));
          const [wanted, got] = [
            exists ? (accepted ? "there" : "refused") : "absent",
            await outcomeOf(route, shared.callers[who]),
          ];
          if (got !== wanted)
            faults.push(`${route.method} ${route.url} is ${got} for the ${who}, and must be ${wanted}`);
        }
      }
      expect(faults).toEqual([]);
      expect(found).toBeGreaterThan(0);
      expect(found).toBeLessThan(shared.routes.length);

      const statusOf = async (path: string) =>
        (await api.fetch(new Request(BASE + path, { headers: { accept: "text/html" } }))).status;
      for (const path of ["/portal", "/portal/messages"]) expect(await statusOf(path)).toBe(has("portal") ? 200 : 404);
      for (const path of ["", "/", "/apps"]) expect(await statusOf(path)).toBe(has("dashboard") ? 200 : 404);
      expect(await statusOf("/auth/login")).toBe(404);
      await api.close();
    },
  );

  test.each([
    [{ basePath: "hooks" }, /^basePath: must be a plain path/],
    [{ basePath: "/hooks/*" }, /^basePath: /],
    [{ basePath: "/a/../b" }, /^basePath: /],
    [{ expose: [] }, /^expose: must list some of portal, ingest/],
    [{ expose: "portal" }, /^expose: must list/],
    [{ expose: ["admin"] }, /^expose: "admin" is not one of/],
    [{ expose: ["dashboard"] }, /^expose: .*nobody could sign in/],
    [{ authenticate: () => null }, /^authenticate: .*"dashboard" must be in expose/],
    [{ prefix: "/hooks" }, /^prefix: is not a known option/],
  ])("refuses the options %j by name", async (options, message) => {
    await expect(createApi(shared.hooks, options as object)).rejects.toThrow(message);
  });
});
