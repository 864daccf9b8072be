import { concat, toBase64, toHex } from "./bytes.js";
import type { Primitives } from "./primitives.js";

const HASH_NAMES = { sha1: "SHA-1", sha256: "SHA-256", sha512: "SHA-512" };

// Neither Node nor Web Crypto imports a bare Ed25519 seed, so it is wrapped in PKCS #8, as RFC 8410 describes.
const PKCS8_PREFIX = Uint8Array.of(48, 46, 2, 1, 0, 48, 5, 6, 3, 43, 101, 112, 4, 34, 4, 32);

export function ed25519Pkcs8(seed: Uint8Array): Uint8Array<ArrayBuffer> {
  return concat([PKCS8_PREFIX, seed]);
}

export const primitives: Primitives = {
  async hmac(hash, key, parts, encoding) {
    const algorithm = { name: "HMAC", hash: HASH_NAMES[hash] };
    const imported = await crypto.subtle.importKey("raw", key, algorithm, false, ["sign"]);
    const digest = new Uint8Array(await crypto.subtle.sign("HMAC", imported, concat(parts)));
    return encoding === "hex" ? toHex(digest) : toBase64(digest);
  },

  async sha256Hex(parts) {
    return toHex(new Uint8Array(await crypto.subtle.digest("SHA-256", concat(parts))));
  },

  async ed25519Sign(seed, parts) {
    const imported = await crypto.subtle.importKey("pkcs8", ed25519Pkcs8(seed), "Ed25519", false, ["sign"]);
    return new Uint8Array(await crypto.subtle.sign("Ed25519", imported, concat(parts)));
  },

  async ed25519Verify(publicKey, parts, signature) {
    const imported = await crypto.subtle.importKey("raw", publicKey, "Ed25519", false, ["verify"]);
    return crypto.subtle.verify("Ed25519", imported, signature, concat(parts));
  },

  async p256Verify(publicKey, parts, signature) {
    const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
    const imported = await crypto.subtle.importKey("spki", publicKey, algorithm, false, ["verify"]);
    return crypto.subtle.verify(algorithm, imported, signature, concat(parts));
  },
};
