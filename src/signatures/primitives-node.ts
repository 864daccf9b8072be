import { createHash, createHmac, createPrivateKey, createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import { concat } from "./bytes.js";
import type { Primitives } from "./primitives.js";
import { ed25519Pkcs8 } from "./primitives-web.js";

// Importing a key costs several times what using it does, so the keys that endpoints and sources reuse are cached.
const imported = new WeakMap<Uint8Array, KeyObject>();

function importOnce(bytes: Uint8Array, create: (bytes: Buffer) => KeyObject): KeyObject {
  let key = imported.get(bytes);
  if (!key) {
    key = create(Buffer.from(bytes));
    imported.set(bytes, key);
  }
  return key;
}

export function ed25519PrivateKey(seed: Uint8Array): KeyObject {
  return importOnce(seed, () =>
    createPrivateKey({ key: Buffer.from(ed25519Pkcs8(seed)), format: "der", type: "pkcs8" }),
  );
}

export const primitives: Primitives = {
  hmac(hash, key, parts, encoding) {
    const hmac = createHmac(hash, key);
    for (const part of parts) hmac.update(part);
    return hmac.digest(encoding);
  },

  sha256Hex(parts) {
    const hash = createHash("sha256");
    for (const part of parts) hash.update(part);
    return hash.digest("hex");
  },

  async ed25519Sign(seed, parts) {
    return sign(null, concat(parts), ed25519PrivateKey(seed));
  },

  async ed25519Verify(publicKey, parts, signature) {
    const key = importOnce(publicKey, (bytes) =>
      createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x: bytes.toString("base64url") }, format: "jwk" }),
    );
    return verify(null, concat(parts), key, signature);
  },

  async p256Verify(publicKey, parts, signature) {
    const key = importOnce(publicKey, (bytes) => createPublicKey({ key: bytes, format: "der", type: "spki" }));
    return verify("sha256", concat(parts), { key, dsaEncoding: "ieee-p1363" }, signature);
  },
};
