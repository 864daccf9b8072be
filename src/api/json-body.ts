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
    /** A sentence that a 413 adds, for a route whose caller must keep to a tighter limit than that of the whole request. */
    ownLimit?: string;
  }
}

// In a batch a payload stands inside an object, a list and an object.
const WRAPPING_DEPTH = 3;
// A socket takes a reply of this length at once, whether or not the client reads, so it holds no memory here.
const MAX_UNWATCHED_REPLY = 64 * KIB;

const utf8 = new TextDecoder("utf-8", { fatal: true });

function decode(bytes: Buffer): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new HttpError(400, "invalid_utf8", "The body is not valid UTF-8.");
  }
}

function parse(request: FastifyRequest, held: HeldBody, bytes: Buffer): unknown {
  // A body counts at least twice, because the reply to a publish repeats it.
  held.holdForParsing(bytes, false, 2 * bytes.length);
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

function releaseBody(request: FastifyRequest, reply: FastifyReply, payload?: unknown): void {
  const held = request.heldBody;
  if (!held) return;
  request.heldBody = null;
  const { socket, complete } = request.raw;
  // Fastify would close with the rest unread, and the caller would see a reset in place of our answer.
  if (!complete) reply.removeHeader("connection");
  if (typeof payload === "string" && payload.length > MAX_UNWATCHED_REPLY && !socket.destroyed) {
    request.body = undefined;
    request.bodyText = "";
    held.holdForReply(() => socket.destroy());
    reply.raw.once("close", () => held.release());
  } else held.release();
}

/** Reads every body under the budget. Its bytes stay held until the work is done, even if the caller hangs up. */
export function registerJsonBodies(api: Api, budget: BodyBudget): void {
  api.decorateRequest("heldBody", null);
  api.removeAllContentTypeParsers();

  api.addContentTypeParser("application/json", (request, _stream, done) => {
    // A request for an unknown route has not been authenticated, so its body is not read.
    if (request.is404) return done(null);
    const held = new HeldBody(budget, {
      maxBytes: request.routeOptions.bodyLimit,
      maxInMemory: budget.maxApiBytes,
      tooLarge: (maxBytes) => tooLarge(maxBytes, request.routeOptions.config.ownLimit),
    });
    request.heldBody = held;
    held
      .read((take) => readRequest(request.raw, take, cutOff), request.headers["content-length"])
      .then((bytes) => parse(request, held, bytes))
      .then((body) => done(null, body), done);
  });

  api.addHook("onSend", (request, reply, payload, done) => {
    releaseBody(request, reply, payload);
    done();
  });

  // Fastify skips `onSend` if a handler returns nothing and its caller has gone, so that body is released here.
  api.addHook("onRoute", (route) => {
    if (route.method === "GET") return;
    const { handler } = route;
    route.handler = function (request, reply) {
      const result = handler.call(this, request, reply);
      if (result instanceof Promise)
        result.then(
          (body) => body === undefined && releaseBody(request, reply),
          () => {},
        );
      return result;
    };
  });
}
