import { bodyOf, keysOf, type SignatureOptions, secondsOf } from "./options.js";
import { type HeaderSource, Received } from "./received.js";
import { schemeFor } from "./schemes/by-name.js";
import { VerificationError } from "./verification-error.js";

export interface VerifyOptions extends SignatureOptions {
  headers: HeaderSource;
  /** Of the request. No scheme here signs either, so one call can serve them all. */
  url?: string | undefined;
  method?: string | undefined;
  /** How far a signed timestamp may be from `now`, either way. Default: 300. */
  toleranceSeconds?: number | undefined;
}

/** Resolves if the request is signed by one of the secrets, and otherwise rejects with a `VerificationError`. */
export async function verify(options: VerifyOptions): Promise<void> {
  const toleranceSeconds = options.toleranceSeconds ?? 300;
  if (!options.headers) throw new TypeError("headers must be the request's headers.");
  if (!(toleranceSeconds >= 0)) throw new TypeError("toleranceSeconds must be a number, 0 or more.");
  const scheme = schemeFor(options.scheme, options.customScheme);
  const keys = keysOf(options, scheme.verifyingKey);
  const { timestamp, signedBy } = scheme.read(new Received(bodyOf(options), options.headers));

  const ageSeconds = timestamp === undefined ? 0 : secondsOf(options) - Number(timestamp);
  if (Math.abs(ageSeconds) > toleranceSeconds) {
    const distance = `${Math.abs(ageSeconds)} s ${ageSeconds > 0 ? "old" : "in the future"}`;
    throw new VerificationError(
      "timestamp_out_of_range",
      `The timestamp is ${distance}; ${toleranceSeconds} s is allowed.`,
    );
  }
  for (const key of keys) if (await signedBy(key)) return;
  throw new VerificationError(
    "signature_mismatch",
    "No signature matches. Check the secret, and that the body is the exact bytes received.",
  );
}
