import type { IncomingMessage, ServerResponse } from "node:http";
import type { FastifyInstance, FastifyReply, FastifyRequest, RouteShorthandOptions } from "fastify";
import { settingError } from "../../settings.js";
import { FetchRequest, FetchResponse } from "./fetch-exchange.js";
import type { ConsumedBody } from "./hosted.js";
import { isUnder, type Mount } from "./mount.js";

/** A request with the fields that Express, Nest and some serverless hosts add. */
type NodeRequest = IncomingMessage & { originalUrl?: string; baseUrl?: string; body?: unknown; rawBody?: unknown };

/** What a host may give beside a `Request`. Hono's `c.env` on Node has `incoming`. */
interface Connection {
  address?: unknown;
  incoming?: { socket?: { remoteAddress?: unknown } };
}

const NODE_ADVICE =
  "In Express, mount api.node before app.use(express.json()). In NestJS, call app.use(api.node) before any parser is added.";
const FASTIFY_ADVICE = "Leave this path out of the plugin or the preParsing hook that reads bodies.";
const FETCH_ADVICE = "Give api.fetch the request before anything calls its json() or text(), or give it a clone().";
const INGEST_URL = /\/ingest\/api\/v1\/source\/[^/]+\/in\//;

function consumedFrom(
  raw: IncomingMessage,
  { rawBody, body }: { rawBody?: unknown; body?: unknown },
  advice: string,
): ConsumedBody | undefined {
  if (!raw.readableDidRead && !raw.readableEnded) return undefined;
  // A stream that has ended without giving any data had an empty body.
  if (!raw.readableDidRead) return { bytes: Buffer.alloc(0), advice };
  return { bytes: [rawBody, body].find(Buffer.isBuffer), parsed: body, advice };
}

/** Finds the mistake of a path given to Express's `use` that the base path does not start with. */
function misplacedAt({ baseUrl, url = "" }: NodeRequest, target: string, basePath: string): string | undefined {
  // A pattern with a wildcard takes the whole path into `baseUrl`, and leaves none.
  if (!baseUrl || isUnder(url, "/") || (basePath && isUnder(target, basePath))) return undefined;
  return isUnder(basePath.toLowerCase(), baseUrl.toLowerCase()) ? undefined : baseUrl;
}

export async function serveNodeHost(
  mount: Mount,
  request: NodeRequest,
  response: ServerResponse,
  next?: (error?: unknown) => void,
): Promise<void> {
  const target = request.originalUrl ?? request.url ?? "";
  const misplaced = next && misplacedAt(request, target, mount.basePath);
  if (misplaced) return next(settingError("basePath", `must be "${misplaced}", since api.node is mounted there`));
  await mount.serve(request, response, {
    request,
    target,
    next,
    consumed: consumedFrom(request, request, NODE_ADVICE),
  });
}

export function serveFetchHost(mount: Mount, request: Request, connection: Connection | undefined): Promise<Response> {
  return new Promise((resolve) => {
    const address = connection?.address ?? connection?.incoming?.socket?.remoteAddress;
    const response = new FetchResponse(request.method, resolve);
    const raw = new FetchRequest(
      request,
      new URL(request.url),
      typeof address === "string" ? address : undefined,
      response,
    );
    const hangUp = raw.socket.destroy;
    if (request.signal.aborted) return hangUp();
    request.signal.addEventListener("abort", hangUp);
    response.once("close", () => request.signal.removeEventListener("abort", hangUp));
    const consumed = request.bodyUsed || request.body?.locked ? { advice: FETCH_ADVICE } : undefined;
    void mount.serve(raw as unknown as IncomingMessage, response as unknown as ServerResponse, {
      request,
      target: raw.url,
      consumed,
    });
  });
}

/** Adds routes that run the host's hooks, such as its sign-in and its rate limits, but not its body parsers. */
export function addToFastifyHost(mount: Mount, host: FastifyInstance): void {
  const prefix = host.prefix.replace(/\/$/, "");
  if (!isUnder(mount.basePath, prefix))
    throw settingError("basePath", `must start with "${prefix}", since api.fastify is registered under that prefix`);

  function serve(request: FastifyRequest, reply: FastifyReply): void {
    const { raw } = request;
    for (const [name, value] of Object.entries(reply.getHeaders()))
      if (value !== undefined) reply.raw.setHeader(name, value);
    const consumed = consumedFrom(raw, request, FASTIFY_ADVICE);
    void mount.serve(raw, reply.raw, { request, target: request.url, next: () => reply.callNotFound(), consumed });
  }

  host.removeAllContentTypeParsers();
  host.addContentTypeParser("*", (_request, _stream, done) => done(null));
  const options: RouteShorthandOptions = {
    schema: { hide: true },
    // A provider's request is taken earlier, because Fastify refuses content types that providers send.
    preParsing: (request, reply, _stream, done) =>
      INGEST_URL.test(request.url.split("?", 1)[0] as string) ? serve(request, reply) : done(),
  };
  const path = mount.basePath.slice(prefix.length);
  host.all(`${path}/*`, options, serve);
  // Only the dashboard has a page at the base path itself, so otherwise the host may have one there.
  if (mount.basePath && mount.api.exposure.has("dashboard"))
    host.all(path || "/", { ...options, prefixTrailingSlash: "no-slash" }, serve);
}
