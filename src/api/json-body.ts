import type { FastifyReply, FastifyRequest } from "fastify";
import { inUtf8 } from "../domain/body-text.js";
import { invalid, messageOf } from "../domain/errors.js";
import { MAX_JSON_DEPTH, nestsDeeperThan } from "../domain/json/json-text.js";
import { formatSize, KIB } from "../domain/quantities.js";
import type { BodyBudget } from "../runtime/bodies/budget.js";
import { type ChunkSource, HeldBody } from "../runtime/bodies/held-body.js";
import { readRequest } from "../runtime/streams.js";
import type { Api } from "./api.js";
import { HttpError } from "./errors.js";
import { type ConsumedBody, hostedOf, keptChunks, lostBytes } from "./mount/hosted.js";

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

// A mounted page sends its bodies under the second type, which a host's JSON parser leaves alone.
const JSON_TYPES = ["application/json", "application/vnd.hookwright+json"];

const utf8 = new TextDecoder("utf-8", { fatal: true });

function decode(bytes: Buffer): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new HttpError(400, "invalid_utf8", "The body is not valid UTF-8.");
  }
}

const tooDeep = (): Error => invalid([], `nests more than ${MAX_JSON_DEPTH} deep`, "too_deep");

function parse(request: FastifyRequest, held: HeldBody, bytes: Buffer): unknown {
  // A body counts at least twice, because the reply to a publish repeats it.
  held.holdForParsing(bytes, false, 2 * bytes.length);
  if (bytes.length === 0) return undefined;
  const text = decode(inUtf8(bytes, request.headers["content-type"]));
  if (nestsDeeperThan(text, MAX_JSON_DEPTH + WRAPPING_DEPTH)) throw tooDeep();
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

function bytesLost(request: FastifyRequest, message: string): Error {
  request.log.error({ route: request.routeOptions.url }, message);
  return new HttpError(500, "body_consumed", message);
}

/**
 * Takes the value that a host's JSON parser has made. It is written out again only to hold it to our limits. That text
 * may differ from what was sent, as in a long number's digits, so a route that reads `bodyText` fails.
 */
async function adoptParsed(
  request: FastifyRequest,
  held: HeldBody,
  { parsed, advice }: ConsumedBody,
): Promise<unknown> {
  let text: string;
  try {
    text = JSON.stringify(parsed);
  } catch (error) {
    throw error instanceof RangeError ? tooDeep() : bytesLost(request, lostBytes(advice));
  }
  held.holdForParsing(await held.read(async (take) => take(Buffer.from(text))), false);
  if (nestsDeeperThan(text, MAX_JSON_DEPTH + WRAPPING_DEPTH)) throw tooDeep();
  Object.defineProperty(request, "bodyText", {
    get(): never {
      throw bytesLost(request, lostBytes(advice));
    },
    set() {},
  });
  return parsed;
}

function readBody(request: FastifyRequest, held: HeldBody): Promise<unknown> {
  const consumed = hostedOf(request.raw)?.consumed;
  if (consumed && !consumed.bytes && typeof consumed.parsed === "object") return adoptParsed(request, held, consumed);
  const chunks: ChunkSource = consumed
    ? keptChunks(consumed, (message) => bytesLost(request, message))
    : (take) => readRequest(request.raw, take, cutOff);
  return held.read(chunks, request.headers["content-length"]).then((bytes) => parse(request, held, bytes));
}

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

  api.addContentTypeParser(JSON_TYPES, (request, _stream, done) => {
    const held = new HeldBody(budget, {
      maxBytes: request.routeOptions.bodyLimit,
      maxInMemory: budget.maxApiBytes,
      tooLarge: (maxBytes) => tooLarge(maxBytes, request.routeOptions.config.ownLimit),
    });
    request.heldBody = held;
    readBody(request, held).then((body) => done(null, body), done);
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
