import { createHash, hash } from "node:crypto";
import { invalid } from "../domain/errors.js";
import type { Once } from "../store/shared/once.js";

// 132 bits.
const HASH_LENGTH = 22;

export interface CallOptions {
  /** For 24 hours, the same call with the same key has no effect and returns what the first one did. */
  idempotencyKey?: string | undefined;
}

/** `request` is called only if there is a key, and gives what makes two calls the same. */
export function onceFor(
  options: CallOptions,
  scope: string,
  now: number,
  request: () => readonly (string | Uint8Array)[],
): Once | null {
  // A misspelt key, or a transaction that would not be joined, must not pass in silence.
  for (const name in options)
    if (name !== "idempotencyKey") throw invalid([name], "is not a known option", "unknown_field");
  const { idempotencyKey } = options;
  if (idempotencyKey === undefined) return null;
  if (typeof idempotencyKey !== "string" || idempotencyKey === "")
    throw invalid(["idempotencyKey"], "must be text, and not empty");
  const scoped = `${scope}\n${idempotencyKey}`;
  // Salted with the key, so that the stored hash confirms no guess at a secret in the request.
  const fingerprint = createHash("sha256").update(scoped);
  for (const part of request()) fingerprint.update(part);
  return {
    key: hash("sha256", scoped, "base64url").slice(0, HASH_LENGTH),
    fingerprint: fingerprint.digest("base64url").slice(0, HASH_LENGTH),
    now,
  };
}
