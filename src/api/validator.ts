import type { FastifySchemaCompiler, preValidationHookHandler } from "fastify";
import type { TObject } from "typebox";
import { checker } from "../domain/validation.js";
import { callOptions } from "./auth.js";

/** Converts a query's text to the schema's type. A value that does not convert stays text, for the schema to refuse. */
function convert(value: unknown, type: unknown): unknown {
  if (type === "array") return [value].flat().flatMap((item) => String(item).split(",").filter(Boolean));
  if (type === "integer" && typeof value === "string" && /^-?\d+$/.test(value)) return Number(value);
  if (type === "boolean" && typeof value === "string" && /^(true|false)$/i.test(value))
    return value.toLowerCase() === "true";
  return value;
}

/** A list may be comma-joined, repeated, or repeated with `[]` or an index after its name. */
function fromQuery(query: Record<string, unknown>, schema: TObject): Record<string, unknown> {
  const typed: Record<string, unknown> = Object.create(null);
  for (const given in query) {
    const name = given.replace(/\[\d*\]$/, "");
    // Svix's clients may send `with_content` with any list, so it is ignored where there is no content to leave out.
    if (name === "with_content" && !(name in schema.properties)) continue;
    const value = name in typed ? [typed[name], query[given]].flat() : query[given];
    typed[name] = convert(value, Reflect.get(schema.properties[name] ?? {}, "type"));
  }
  return typed;
}

/** Every POST refuses a bad idempotency key, as the OpenAPI document says, even one that has no use for a key. */
export const checkIdempotencyKey: preValidationHookHandler = (request, _reply, done) => {
  if (request.method === "POST" && !request.is404) callOptions(request);
  done();
};

/**
 * Checks a request with the library's validator, so that the API and the library word their errors alike. Only a
 * query's values are converted, since a JSON body has types of its own.
 */
export const compileValidator: FastifySchemaCompiler<TObject> = ({ schema, httpPart }) => {
  const check = checker(schema);
  return (data: Record<string, unknown> | null | undefined) => {
    try {
      return { value: check(httpPart === "querystring" ? fromQuery(data ?? {}, schema) : (data ?? {})) };
    } catch (error) {
      return { error: error as Error };
    }
  };
};
