import { randomBytes } from "node:crypto";
import { invalid } from "../domain/errors.js";

export const POLLER_TOKEN_PREFIX = "hwp_";

/**
 * Makes a poller's token. It has no dot, because Svix's SDKs read a region after one. `key` is what a rotation asked
 * for.
 */
export function newPollerToken(key?: string | null): string {
  if (typeof key === "string") throw invalid(["key"], "cannot be chosen for a poller, whose token is generated");
  return POLLER_TOKEN_PREFIX + randomBytes(32).toString("base64url");
}
