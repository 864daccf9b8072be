import { authenticate, DEFAULT_TOLERANCE_SECONDS } from "./authenticate.js";
import { bodyOf, keysOf, type SignatureOptions, secondsOf } from "./options.js";
import { type HeaderSource, Received } from "./received.js";
import { type ProviderName, verifierFor } from "./verifiers.js";

/** What `verify` takes. */
export interface VerifyOptions extends SignatureOptions {
  scheme: ProviderName;
  headers: HeaderSource;
  /** The public URL that the provider called, with its query. `twilio`, `square` and `hubspot` sign it. */
  url?: string | undefined;
  /** `hubspot` signs it. Default: `POST`. */
  method?: string | undefined;
  /** How far a signed timestamp may be from `now`, either way. Default: 300. */
  toleranceSeconds?: number | undefined;
}

/** Resolves if the request is signed by one of the secrets, and otherwise rejects with a `VerificationError`. */
export async function verify(options: VerifyOptions): Promise<void> {
  const toleranceSeconds = options.toleranceSeconds ?? DEFAULT_TOLERANCE_SECONDS;
  if (!options.headers) throw new TypeError("headers must be the request's headers.");
  if (!(toleranceSeconds >= 0)) throw new TypeError("toleranceSeconds must be a number, 0 or more.");
  const verifier = verifierFor(options.scheme, options.customScheme);
  const keys = keysOf(options, verifier.verifyingKey);
  const request = new Received(bodyOf(options), options.headers, options.url, options.method);
  await authenticate(verifier.read(request), keys, secondsOf(options), toleranceSeconds);
}
