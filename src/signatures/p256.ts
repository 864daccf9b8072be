import { fromBase64, toHex } from "./bytes.js";
import { type Key, unusableSecret } from "./keys.js";

// This is the DER of a SubjectPublicKeyInfo for P-256, up to the coordinates of an uncompressed point.
const SPKI_PREFIX = "3059301306072a8648ce3d020106082a8648ce3d03010703420004";
const PRIME = 2n ** 256n - 2n ** 224n + 2n ** 192n + 2n ** 96n - 1n;
const CURVE_B = 0x5ac635d8aa3a93e7b3ebbd55769886bc651d06b0cc53b0f63bce3c3e27d2604bn;
const SEQUENCE = 0x30;
const INTEGER = 0x02;

/** Reads a public key in base64, with or without PEM's first and last lines. */
export function p256PublicKey(secret: string): Key {
  const bytes = fromBase64(secret.replace(/-----(BEGIN|END) PUBLIC KEY-----|\s/g, ""));
  if (bytes?.length !== 91 || !toHex(bytes).startsWith(SPKI_PREFIX)) {
    throw unusableSecret('must be the public verification key: base64 that starts with "MFkw"');
  }
  // The point is checked here so that a bad key shows at set-up. Web Crypto would check it only asynchronously.
  const x = BigInt(`0x${toHex(bytes.subarray(27, 59))}`);
  const y = BigInt(`0x${toHex(bytes.subarray(59))}`);
  if (x >= PRIME || y >= PRIME || (x ** 3n - 3n * x + CURVE_B - y ** 2n) % PRIME !== 0n) {
    throw unusableSecret("is not a point on the curve P-256. Copy it again");
  }
  return { kind: "p256", bytes };
}

/** Turns DER's two integers into 32 bytes each, the only form that Web Crypto takes. */
export function fromDerSignature(der: Uint8Array): Uint8Array | undefined {
  if (der[0] !== SEQUENCE || der[1] !== der.length - 2) return undefined;
  const signature = new Uint8Array(64);
  let at = 2;
  for (const end of [32, 64]) {
    const length = der[at + 1];
    if (der[at] !== INTEGER || !length) return undefined;
    const digits = der.subarray(at + (der[at + 2] === 0 ? 3 : 2), at + 2 + length);
    if (digits.length > 32) return undefined;
    signature.set(digits, end - digits.length);
    at += 2 + length;
  }
  return at === der.length ? signature : undefined;
}
