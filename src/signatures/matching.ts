import { primitives } from "#primitives";
import { sameDigest } from "./bytes.js";
import type { Key } from "./keys.js";
import type { Hash, Parts } from "./primitives.js";

export const URL_MISMATCH =
  "No signature matches. Check the secret, and that the public URL is exactly the one that the provider calls.";

export const TOKEN_MISMATCH = "The token is not the secret.";

/** Tells whether any of the given digests is the HMAC of `parts`. */
export async function hmacMatches(
  key: Key,
  parts: Parts,
  encoding: "hex" | "base64",
  given: readonly string[],
  hash: Hash = "sha256",
): Promise<boolean> {
  const expected = await primitives.hmac(hash, key.bytes, parts, encoding);
  return given.some((digest) => sameDigest(expected, encoding === "hex" ? digest.toLowerCase() : digest));
}

/** Checks a secret that is sent as it is. Digests are compared, so that timing does not reveal the secret's length. */
export async function tokenMatches(key: Key, given: string): Promise<boolean> {
  return sameDigest(await primitives.sha256Hex([key.bytes]), await primitives.sha256Hex([given]));
}
