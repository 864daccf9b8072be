import { createHmac, createPrivateKey, createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import { concat } from "./bytes.js";
import type { Primitives } from "./primitives.js";
import { ed25519Pkcs8 } from "./primitives-web.js";

// Importing a key costs several times what signing with it does, and a signer reuses its seed.
const imported = new WeakMap<Uint8Array, KeyObject>();

export function ed25519PrivateKey(seed: Uint8Array): KeyObject {
  let key = imported.get(seed);
  if (!key) {
    key = createPrivateKey({ key: Buffer.from(ed25519Pkcs8(seed)), format: "der", type: "pkcs8" });
    imported.set(seed, key);
  }
  return key;
}

export const primitives: Primitives = {
  hmac(hash, key, parts, encoding) {
    const hmac = createHmac(hash, key);
    for (const part of parts) hmac.update(part);
    return hmac.digest(encoding);
  },

  async ed25519Sign(seed, parts) {
    return sign(null, concat(parts), ed25519PrivateKey(seed));
  },

  async ed25519Verify(publicKey, parts, signature) {
    const jwk = { kty: "OKP", crv: "Ed25519", x: Buffer.from(publicKey).toString("base64url") };
    return verify(null, concat(parts), createPublicKey({ key: jwk, format: "jwk" }), signature);
  },
};
