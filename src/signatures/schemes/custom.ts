import type { Hash } from "../primitives.js";
import type { Scheme } from "../scheme.js";
import { hmacHeader } from "./hmac-header.js";

/**
 * Describes an HMAC scheme that sends one signature in a header.
 *
 * @example
 * const customScheme = { signatureHeader: "Acme-Signature", prefix: "sha256=" };
 * await verify({ scheme: "custom", customScheme, secret, body, headers });
 */
export interface CustomScheme {
  /** The header that carries the signature. */
  signatureHeader: string;
  /** The header that carries the message id. Default: `webhook-id`. */
  idHeader?: string;
  /** The header that carries the time in seconds. Give it if, and only if, `signed` has `{timestamp}`. */
  timestampHeader?: string;
  /** What is signed: any text around `{body}`, `{id}` and `{timestamp}`. Default: `{body}`. */
  signed?: string;
  /** The HMAC's hash function. Default: `sha256`. */
  hash?: Hash;
  /** How the digest is written. Default: `hex`. */
  encoding?: "hex" | "base64";
  /** The text before the digest, such as `sha256=`. */
  prefix?: string;
  /** How the secret becomes the key. Default: `text`. */
  secretEncoding?: "text" | "base64" | "hex";
}

function check(holds: boolean, fault: string): void {
  if (!holds) throw new TypeError(`The custom scheme is unusable: ${fault}.`);
}

// As a key of an object of headers, `__proto__` would be dropped in silence.
const isHeaderName = (name: unknown): boolean => typeof name === "string" && /^(?!__proto__$)[\w-]+$/i.test(name);

/** Makes a scheme from a description that a user wrote, or throws a `TypeError` that says what is wrong with it. */
export function custom(description: CustomScheme): Scheme {
  const { signatureHeader, idHeader = "webhook-id", timestampHeader, signed = "{body}", prefix = "" } = description;
  const { hash = "sha256", encoding = "hex", secretEncoding = "text" } = description;
  for (const [name, value] of Object.entries({ signed, prefix }))
    check(typeof value === "string", `${name} must be text`);
  const pieces = signed.split(/(\{\w*\})/).filter((piece) => piece !== "");
  const headerNames = [signatureHeader, idHeader, ...(timestampHeader === undefined ? [] : [timestampHeader])];

  for (const name of headerNames) check(isHeaderName(name), `${JSON.stringify(name)} is not a header name`);
  check(new Set(headerNames.map((name) => name.toLowerCase())).size === headerNames.length, "two headers share a name");
  for (const piece of pieces) {
    check(!/^\{(?!(body|id|timestamp)\})\w*\}$/.test(piece), `signed has ${piece}; use {body}, {id} or {timestamp}`);
  }
  check(pieces.includes("{body}"), "signed must contain {body}");
  // A time that is sent but not signed would look like protection against replays, and be none.
  check(pieces.includes("{timestamp}") === !!timestampHeader, "timestampHeader and {timestamp} in signed go together");
  check(/^([!-~][ -~]*)?$/.test(prefix), "prefix must be printable ASCII");
  check(["sha1", "sha256", "sha512"].includes(hash), "hash must be sha1, sha256 or sha512");
  check(["hex", "base64"].includes(encoding), "encoding must be hex or base64");
  check(["text", "base64", "hex"].includes(secretEncoding), "secretEncoding must be text, base64 or hex");
  return hmacHeader({ signatureHeader, idHeader, timestampHeader, signed, prefix, hash, encoding, secretEncoding });
}
