import type { FastifyReply, FastifyRequest } from "fastify";
import { inUtf8 } from "../domain/body-text.js";
import { invalid, messageOf } from "../domain/errors.js";
import { MAX_JSON_DEPTH, nestsDeeperThan } from "../domain/json/json-text.js";
import { formatSize, KIB } from "../domain/quantities.js";
import type { BodyBudget } from "../runtime/bodies/budget.js";
import { HeldBody } from "../runtime/bodies/held-body.js";
import { readRequest } from "../runtime/streams.js";
import type { Api } from "./api.js";
import { HttpError } from "./errors.js";

declare module "fastify" {
  interface FastifyRequest {
    heldBody: HeldBody | null;
  }
  interface FastifyContextConfig {
    /** For a request that is too large: the limit that the caller has to keep to, if it is not that of the request. */
    ownLimit?: string;
  }
}

// In a batch a payload stands inside an object, a list and an object.
const WRAPPING_DEPTH = 3;
// A socket takes this much at once, whether or not the client reads.
const MAX_UNWATCHED_REPLY = 64 * KIB;

const utf8 = new TextDecoder("utf-8", { fatal: true });

function decode(bytes: Buffer): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new HttpError(400, "invalid_utf8", "The body is not valid UTF-8.");
  }
}

function parse(request: FastifyRequest, bytes: Buffer): unknown {
  if (bytes.length === 0) return undefined;
  const text = decode(inUtf8(bytes, request.headers["content-type"]));
  if (nestsDeeperThan(text, MAX_JSON_DEPTH + WRAPPING_DEPTH))
    throw invalid([], `nests more than ${MAX_JSON_DEPTH} deep`, "too_deep");
  request.bodyText = text;
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new HttpError(400, "invalid_json", `The body is not valid JSON: ${messageOf(error)}.`);
  }
}

const tooLarge = (maxBytes: number, ownLimit = ""): Error =>
  new HttpError(413, "payload_too_large", `The request is over ${formatSize(maxBytes)}. ${ownLimit}`.trim());
const cutOff = (): Error => new HttpError(400, "bad_request", "The request ended before its body did.");

function letGo(request: FastifyRequest, reply: FastifyReply, payload?: unknown): void {
  const held = request.heldBody;
  if (!held) return;
  request.heldBody = null;
  const { socket, complete } = request.raw;
  // Fastify would close with the rest unread, and the caller would see a reset in place of our answer.
  if (!complete) reply.removeHeader("connection");
  if (typeof payload === "string" && payload.length > MAX_UNWATCHED_REPLY && !socket.destroyed) {
    request.body = undefined;
    request.bodyText = "";
    held.awaitClient(() => socket.destroy());
    reply.raw.once("close", () => held.release());
  } else held.release();
}

/** Reads every body under the budget, and holds its part until the work is done, even if the caller hangs up. */
export function registerJsonBodies(api: Api, budget: BodyBudget): void {
  api.decorateRequest("heldBody", null);
  api.removeAllContentTypeParsers();

  api.addContentTypeParser("application/json", (request, _stream, done) => {
    // Nothing has authenticated such a request.
    if (request.is404) return done(null);
    const maxBytes = request.routeOptions.bodyLimit;
    request.heldBody = new HeldBody(budget);
    request.heldBody
      .read({
        declared: request.headers["content-length"],
        maxBytes,
        maxInMemory: budget.maxApiBytes,
        tooLarge: () => tooLarge(maxBytes, request.routeOptions.config.ownLimit),
        isForm: false,
        readBody: (take) => readRequest(request.raw, take, cutOff),
      })
      .then((bytes) => parse(request, bytes))
      .then((body) => done(null, body), done);
  });

  api.addHook("onSend", (request, reply, payload, done) => {
    letGo(request, reply, payload);
    done();
  });

  // Fastify sends nothing if a handler returns nothing and its caller has gone.
  api.addHook("onRoute", (route) => {
    if (route.method === "GET") return;
    const { handler } = route;
    route.handler = function (request, reply) {
      const result = handler.call(this, request, reply);
      if (result instanceof Promise)
        result.then(
          (body) => body === undefined && letGo(request, reply),
          () => {},
        );
      return result;
    };
  });
}
