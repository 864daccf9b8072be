import { checkPasted, type Key } from "./keys.js";
import type { Keys } from "./scheme.js";
import type { CustomScheme } from "./schemes/custom.js";

/** What both `sign` and `verify` take. */
export interface SignatureOptions {
  /** Describes the scheme when it is `custom`. */
  customScheme?: CustomScheme | undefined;
  /** The shared secret. Where the scheme has a key pair, it is the private key to sign and the public key to verify. */
  secret?: string | undefined;
  /** Several secrets, newest first, while one replaces another. */
  secrets?: readonly string[] | undefined;
  /** The exact bytes on the wire, or their text. A parsed object is refused. */
  body: string | Uint8Array | ArrayBuffer;
  /** The time to sign with, or to compare a signed time with. Default: the present. */
  now?: Date | undefined;
}

export function keysOf(
  { secret, secrets = [] }: Pick<SignatureOptions, "secret" | "secrets">,
  parse: (secret: string) => Key,
): Keys {
  // Spreading a string would make a key of each character, which anyone could guess.
  if (!Array.isArray(secrets)) throw new TypeError("secrets must be an array. For one, use secret.");
  const [newest, ...older] = secret === undefined ? secrets : [secret, ...secrets];
  return [parse(checkPasted(newest)), ...older.map((text) => parse(checkPasted(text)))];
}

export function bodyOf({ body }: SignatureOptions): string | Uint8Array {
  if (typeof body === "string" || ArrayBuffer.isView(body)) return body;
  // `instanceof` would fail for a buffer from another realm, as under Jest.
  if (Object.prototype.toString.call(body) === "[object ArrayBuffer]") return new Uint8Array(body);
  throw new TypeError("body must be the raw bytes or their text. Read it before any JSON body parser does.");
}

/** An id goes in a header, which would trim or refuse some characters, and so break a signature that covers it. */
export function checkId(id: string): void {
  if (typeof id !== "string" || !/^[!-~]+$/.test(id)) throw new TypeError("id must be printable ASCII with no spaces.");
}

export function secondsOf({ now = new Date() }: Pick<SignatureOptions, "now">): number {
  if (!(now instanceof Date) || Number.isNaN(now.getTime())) throw new TypeError("now must be a valid Date.");
  return Math.floor(now.getTime() / 1000);
}
