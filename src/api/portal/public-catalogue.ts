import { createHash } from "node:crypto";
import type { FastifyReply, FastifyRequest } from "fastify";
import { Type } from "typebox";
import type { Hookwright } from "../../hookwright.js";
import { HttpError } from "../errors.js";
import type { Route } from "../route.js";

/** A reply that is JSON already, and is sent as it is. */
export const jsonBytes = (description: string): Type.TUnsafe<Buffer> =>
  Type.Unsafe<Buffer>({ type: "object", description });

interface Prepared {
  bytes: Buffer;
  etag: string;
}

function prepare(json: string): Prepared {
  const bytes = Buffer.from(json);
  return { bytes, etag: `"${createHash("sha256").update(bytes).digest("base64url")}"` };
}

/** Adds the two routes that anyone may read while the catalogue is public. */
export function publicCatalogueRoutes(route: Route, hooks: Hookwright): void {
  const current = hooks.watchPublicCatalogue(async ({ openapi, ...page }) => ({
    openapi: prepare(openapi),
    page: prepare(JSON.stringify({ branding: await hooks.branding.get(), ...page })),
  }));

  const sending =
    (part: "openapi" | "page") =>
    async ({ headers }: FastifyRequest, reply: FastifyReply): Promise<Buffer> => {
      // A cache must ask again each time, so that switching the catalogue off applies at once.
      reply.header("cache-control", "no-cache");
      const prepared = (await current())?.[part];
      if (!prepared) throw new HttpError(404, "not_found", "The event catalogue is not public.");
      // Any origin may read it, so that the operator's documentation site can show it.
      const { bytes, etag } = prepared;
      reply.headers({ etag, "access-control-allow-origin": "*", "x-content-type-options": "nosniff" });
      reply.type("application/json; charset=utf-8");
      if (!headers["if-none-match"]?.includes(etag)) return bytes;
      reply.code(304);
      return Buffer.alloc(0);
    };

  route("GET /catalogue/openapi.json", {
    id: "catalogue.getPublicOpenapi",
    summary: "Get the public catalogue as an OpenAPI document",
    access: "public",
    config: { partOf: ["portal"] },
    response: { 200: jsonBytes("An OpenAPI 3.1 document.") },
    handler: sending("openapi"),
  });

  route("GET /catalogue/public", {
    id: "catalogue.getPublic",
    summary: "Get what the public catalogue's page shows",
    access: "public",
    config: { partOf: ["portal"] },
    response: { 200: jsonBytes("The branding, the signature headers and the event types.") },
    handler: sending("page"),
  });
}
