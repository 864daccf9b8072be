import type { IncomingMessage } from "node:http";
import { mountUrl } from "../../../access/mounts.js";
import type { Hookwright } from "../../../hookwright.js";
import { serveNode } from "../../../receiving/ingest/receiver.js";
import { CHECK_EVERY_MS } from "../../../receiving/ingest/refusal-limit.js";
import { Refusal } from "../../../receiving/ingest/rejections.js";
import type { IngestRequest } from "../../../receiving/ingest/request.js";
import { ingestPath } from "../../../receiving/sources/sources.js";
import type { Api } from "../../api.js";
import { hostedOf, keptChunks } from "../../mount/hosted.js";

export function ingestRoutes(api: Api, hooks: Hookwright): void {
  // A request that is being slowed leaves its connection idle only after the server has closed the idle ones.
  api.addHook("preClose", async () => {
    setTimeout(() => api.server.closeIdleConnections(), 2 * CHECK_EVERY_MS).unref();
  });

  function asHosted(request: IngestRequest, raw: IncomingMessage): IngestRequest {
    const hosted = hostedOf(raw);
    if (!hosted) return request;
    const { publicUrl } = hooks;
    const { basePath = "" } = api.exposure;
    return {
      ...request,
      // Some providers sign the URL, which must have the base path once, even if the public URL ends with it.
      target: mountUrl(publicUrl, basePath) === publicUrl ? hosted.target.slice(basePath.length) : hosted.target,
      ...(hosted.consumed && {
        readBody: keptChunks(hosted.consumed, (message) => new Refusal("body_consumed", message)),
      }),
    };
  }

  for (const more of ["", "/*"]) {
    api.all<{ Params: { source: string; token: string } }>(ingestPath(":source", ":token") + more, {
      // A provider has no bearer token. The receiver checks the token in the URL, and the request's signature.
      config: { access: "public", partOf: ["ingest"] },
      schema: { hide: true },
      // The request is taken over before Fastify's parsers run, since they refuse content types that providers send.
      onRequest({ params: { source, token }, raw }, reply) {
        reply.hijack();
        const rest = /\/in\/+[^/?]*([^?]*)/.exec(raw.url?.replace(/\/source\/+[^/]*/, "") ?? "")?.[1] ?? "";
        return serveNode((request) => hooks.ingest(source, asHosted(request, raw)), raw, reply.raw, { token, rest });
      },
      handler() {},
    });
  }
}
