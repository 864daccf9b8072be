import type { FastifyRequest } from "fastify";
import { invalid, messageOf } from "../domain/errors.js";
import { MAX_JSON_DEPTH, nestsDeeperThan } from "../domain/json-text.js";
import { HttpError } from "./errors.js";

// In a batch a payload stands inside an object, a list and an object.
const WRAPPING_DEPTH = 3;

const utf8 = new TextDecoder("utf-8", { fatal: true });

function decode(bytes: Buffer): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new HttpError(400, "invalid_utf8", "The body is not valid UTF-8.");
  }
}

export async function parseJsonBody(request: FastifyRequest, bytes: Buffer): Promise<unknown> {
  if (bytes.length === 0) return undefined;
  const text = decode(bytes);
  if (nestsDeeperThan(text, MAX_JSON_DEPTH + WRAPPING_DEPTH))
    throw invalid([], `nests more than ${MAX_JSON_DEPTH} deep`, "too_deep");
  request.bodyText = text;
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new HttpError(400, "invalid_json", `The body is not valid JSON: ${messageOf(error)}.`);
  }
}
