import { bodyOf, checkId, keysOf, type SignatureOptions, secondsOf } from "./options.js";
import { type SchemeName, SENDING_SCHEMES, schemeFor } from "./schemes/by-name.js";
import { PROVIDER_NAMES } from "./verifiers.js";

/** What `sign` takes. */
export interface SignOptions extends SignatureOptions {
  /** The scheme to sign in, such as `standard`. */
  scheme: SchemeName;
  /** The message id. Keep it the same on every attempt, so that the receiver can drop repeats. */
  id: string;
  /** The event type, which only `github` sends, in `X-GitHub-Event`. */
  eventType?: string | undefined;
}

/**
 * Signs a body, and resolves to the headers to send with it. Send exactly the bytes that were signed.
 *
 * @example
 * const body = JSON.stringify({ type: "invoice.paid" });
 * const headers = await sign({ scheme: "standard", secret, id: "msg_1", body });
 * await fetch(url, { method: "POST", headers: { ...headers, "content-type": "application/json" }, body });
 */
export async function sign(options: SignOptions): Promise<Record<string, string>> {
  const { scheme: name, id, eventType } = options;
  if (name !== "custom" && !Object.hasOwn(SENDING_SCHEMES, name) && PROVIDER_NAMES.includes(name)) {
    throw new TypeError(
      `The scheme "${name}" is for receiving only. For a signed request to test with, use sampleRequest from hookwright/testing.`,
    );
  }
  const scheme = schemeFor(name, options.customScheme);
  checkId(id);
  const outgoing = { id, eventType, timestamp: secondsOf(options), body: bodyOf(options) };
  return scheme.sign(outgoing, keysOf(options, scheme.signingKey));
}
