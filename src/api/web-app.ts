import { readdir, readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, extname, join } from "node:path";
import type { FastifyRequest } from "fastify";
import type { ApiPart } from "../access/mounts.js";
import type { Api } from "./api.js";
import { FetchRequest } from "./mount/fetch-exchange.js";
import { hostedOf } from "./mount/hosted.js";

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  // Images may be data: URLs, because the operator's logo is one.
  "img-src 'self' data:",
  "connect-src 'self'",
  "base-uri 'self'",
  "form-action 'none'",
  // With no Trusted Types policy allowed, the browser refuses to turn any string into markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join("; ");

const SHARED_HEADERS = { "x-content-type-options": "nosniff", "referrer-policy": "no-referrer" };
const DASHBOARD_HEADERS = { "content-security-policy": `${POLICY}; frame-ancestors 'none'`, "x-frame-options": "DENY" };
const PORTAL_HEADERS = { "content-security-policy": POLICY };
// Any page may frame the portal, since it uses no cookies. Saying so makes browsers ignore a host's X-Frame-Options.
const MOUNTED_PORTAL_HEADERS = {
  "content-security-policy": `${POLICY}; frame-ancestors *`,
  "cross-origin-resource-policy": "cross-origin",
};

const CONTENT_TYPES: Record<string, string> = {
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};
const TAKES_GZIP = /\bgzip\b(?! *; *q=0(\.0*)? *(,|$))/i;

const PORTAL = /^\/portal(\/|$)/;
const NOT_A_PAGE = /^\/+(api|auth|ingest|assets|metrics)(\/|$)/;
const BOTH: ApiPart[] = ["portal", "dashboard"];

async function assetRoutes(api: Api, folder: string): Promise<void> {
  for (const name of (await readdir(folder)).filter((name) => !name.endsWith(".gz"))) {
    api.get(`/assets/${name}`, {
      config: { access: "public", partOf: name.startsWith("operator-") ? ["dashboard"] : BOTH },
      schema: { hide: true },
      exposeHeadRoute: true,
      async handler({ headers, raw }, reply) {
        // Next.js drops a Response's Content-Encoding, so a host that uses fetch is left to compress for itself.
        const zipped = !(raw instanceof FetchRequest) && TAKES_GZIP.test(headers["accept-encoding"] ?? "");
        const bytes = await readFile(join(folder, zipped ? `${name}.gz` : name));
        reply.type(CONTENT_TYPES[extname(name)] ?? "application/octet-stream").headers({
          ...SHARED_HEADERS,
          ...(zipped && { "content-encoding": "gzip" }),
          vary: [reply.getHeader("vary") ?? [], "accept-encoding"].flat().join(", "),
          // A browser may keep an asset for good, because its name holds a hash of its content.
          "cache-control": "public, max-age=31536000, immutable",
        });
        return bytes;
      },
    });
  }
}

/** The root is relative, so that the page also works under a proxy's path prefix. */
function rootOf(request: FastifyRequest, path: string): string {
  const { basePath } = request.server.exposure;
  // At the base path with no slash after it, "./" would be the folder above.
  if (basePath && hostedOf(request.raw)?.target.split("?", 1)[0] === basePath)
    return `./${basePath.split("/").at(-1)}/`;
  return "../".repeat(path.split("/").length - 2) || "./";
}

/** Serves the dashboard at `/` and the portal at `/portal`. Both are one built page, which holds no data. */
export async function registerWebApp(api: Api, signIn: { singleSignOn: boolean; byHost: boolean }): Promise<void> {
  const { exposure } = api;
  const mounted = exposure.basePath !== undefined;
  const file = createRequire(import.meta.url).resolve("#web-page");
  // The page reads these attributes to know how people sign in, and what else this server has.
  const facts = Object.entries({
    "single-sign-on": signIn.singleSignOn,
    "host-sign-in": signIn.byHost,
    "no-tokens": !exposure.has("api"),
    "no-portal": !exposure.has("portal"),
    mounted,
  }).flatMap(([name, holds]) => (holds ? ` data-${name}` : []));
  const page = (await readFile(file, "utf8")).replace("<html", `<html${facts.join("")}`);

  await assetRoutes(api, join(dirname(file), "assets"));
  api.get("/*", { config: { access: "public", partOf: BOTH }, schema: { hide: true } }, (request, reply) => {
    const path = request.url.split("?", 1)[0] as string;
    const portal = PORTAL.test(path);
    // A program that has mistyped a path is better served by a 404 than by a page.
    const wanted = path === "/" || path === "/portal" || request.headers.accept?.includes("text/html");
    if (!wanted || NOT_A_PAGE.test(path) || !exposure.has(portal ? "portal" : "dashboard")) return reply.callNotFound();
    return reply
      .type("text/html; charset=utf-8")
      .headers({
        ...SHARED_HEADERS,
        ...(portal ? (mounted ? MOUNTED_PORTAL_HEADERS : PORTAL_HEADERS) : DASHBOARD_HEADERS),
        "cache-control": "no-store",
      })
      .send(page.replace("__ROOT__", rootOf(request, path)).replace("__APP__", portal ? "portal" : "operator"));
  });
}
