import type { FastifyRequest } from "fastify";
import { invalid } from "../domain/errors.js";
import type { CallOptions } from "../messages/idempotency.js";
import { hashToken, type Tokens } from "../operations/tokens.js";
import { HttpError } from "./errors.js";

export const MAX_IDEMPOTENCY_KEY = 1024;

/** Runs before the body is read, so that a stranger cannot make the server hold one. */
export function authenticator(
  tokens: Pick<Tokens, "authenticate">,
  adminToken: string | undefined,
): (request: FastifyRequest) => Promise<void> {
  const adminHash = adminToken === undefined ? undefined : hashToken(adminToken);
  return async (request) => {
    const token = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
    if (token === undefined)
      throw new HttpError(401, "authentication_failed", "Send a token as Authorization: Bearer <token>.");
    const id = adminHash !== undefined && hashToken(token) === adminHash ? adminHash : await tokens.authenticate(token);
    if (id === undefined)
      throw new HttpError(401, "authentication_failed", "The token is unknown, or has been revoked.");
    request.tokenId = id;
  };
}

/** The library scopes a key to the call and its ids, which stand for the method and the path. This adds the token. */
export function callOptions(request: FastifyRequest): CallOptions {
  const key = request.headers["idempotency-key"];
  if (!key) return {};
  if (key.length > MAX_IDEMPOTENCY_KEY)
    throw invalid(["idempotencyKey"], `must have at most ${MAX_IDEMPOTENCY_KEY} characters`);
  return { idempotencyKey: `${request.tokenId} ${key}` };
}
