import type { FastifyRequest } from "fastify";
import { isJson, RawJson } from "../../domain/json/json-text.js";

// Svix's clients for typed languages fail a whole reply for one value that does not fit their model of it.

const TYPED_CLIENT = /^svix-libs\/[^/]+\/(?!javascript)/;
const MAX_RATE = 2 ** 16 - 1;

const isObject = (text: string): boolean => /^\s*\{/.test(text) && isJson(text);

function fitted(item: unknown): unknown {
  if (typeof item !== "object" || item === null) return item;
  const fields: Record<string, unknown> = { ...item };
  const { payload, data } = fields;
  const text = payload instanceof RawJson ? payload.text : payload;
  if (typeof text === "string") fields.payload = isObject(text) ? new RawJson(text) : { raw: text };
  for (const name of ["throttleRate", "rateLimit"]) if (Number(fields[name]) > MAX_RATE) fields[name] = MAX_RATE;
  if (Array.isArray(data)) fields.data = data.map(fitted);
  return fields;
}

/** For a typed client, makes each `payload` an object and caps each rate at 16 bits. Other callers see no change. */
export function fitToClient({ headers }: Pick<FastifyRequest, "headers">, reply: unknown): unknown {
  return TYPED_CLIENT.test(headers["user-agent"] ?? "") ? fitted(reply) : reply;
}
