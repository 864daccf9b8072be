export type Hash = "sha1" | "sha256" | "sha512";

/** Signed content stays in pieces, so that a large body is not copied to put a timestamp before it. */
export type Parts = readonly (string | Uint8Array)[];

/** What a runtime must provide. The `#primitives` import picks Node's or Web Crypto's. */
export interface Primitives {
  hmac(hash: Hash, key: Uint8Array, parts: Parts, encoding: "hex" | "base64"): string | Promise<string>;
  sha256Hex(parts: Parts): string | Promise<string>;
  ed25519Sign(seed: Uint8Array, parts: Parts): Promise<Uint8Array>;
  ed25519Verify(publicKey: Uint8Array, parts: Parts, signature: Uint8Array): Promise<boolean>;
  /** Verifies ECDSA with SHA-256. The key is a DER SubjectPublicKeyInfo; the signature is `r` and `s`, 32 bytes each. */
  p256Verify(publicKey: Uint8Array, parts: Parts, signature: Uint8Array): Promise<boolean>;
}
