import { createHmac } from "node:crypto";
import { addForwardedHeaders } from "../../destinations/http/forwarding.js";
import { KIB, MINUTE } from "../../domain/quantities.js";
import type { Typed } from "../../receiving/reading/source-types.js";
import { checkPasted } from "../../signatures/keys.js";
import { type NamedScheme, SENDING_SCHEMES } from "../../signatures/schemes/by-name.js";
import { sign } from "../../signatures/sign.js";
import { sampleSecretOf, secretIn } from "../../testing/sample-keys.js";
import { exchange, type Reply } from "../http.js";
import type { FeedEvent } from "./feed.js";
import { imitatedRequest } from "./imitation.js";

// The limit is long, so that the local server can sit at a breakpoint.
const TIMEOUT_MS = 5 * MINUTE;
// These headers are left out, because only a pushed endpoint is told their values and a poller cannot know them.
const UNKNOWN = ["hookwright-stale", "hookwright-tied"];

/** The local server that events are forwarded to, and how they are signed. */
export interface ForwardTarget {
  url: URL;
  scheme: Typed;
  secret: string;
}

/** Whether Hookwright sends in this scheme itself, and so need not imitate a provider. */
const isSending = (type: string): type is NamedScheme => Object.hasOwn(SENDING_SCHEMES, type);

/** Throws if requests in the scheme cannot be signed with the secret. */
export function checkSecret({ type, provider }: Typed, secret: string): void {
  if (isSending(type)) SENDING_SCHEMES[type].signingKey(checkPasted(secret));
  else if (provider.secret?.keyPair)
    throw new TypeError(
      "A public key cannot sign. Give no secret, and have the receiver trust the key that is printed.",
    );
  else provider.signature?.verifyingKey(checkPasted(secret));
}

/**
 * Derives a signing secret from the poller's token. It is the same at every run with nothing stored on this machine,
 * and the token cannot be recovered from it. A provider that signs with a key pair has only its sample one.
 */
export function secretFor(scheme: Typed, pollerToken: string): string {
  const { type, provider } = scheme;
  const key = createHmac("sha256", pollerToken).update(type).digest();
  if (isSending(type)) return `${type === "standard-ed25519" ? "whsk" : "whsec"}_${key.toString("base64")}`;
  return provider.secret?.keyPair ? sampleSecretOf(scheme) : secretIn(provider.secret?.format, key);
}

async function signedRequest({ url, scheme, secret }: ForwardTarget, event: FeedEvent) {
  const { id, eventType, body } = event;
  if (isSending(scheme.type)) {
    const signed = await sign({ scheme: scheme.type, secret, id, body, eventType });
    return { url, body, headers: { "content-type": event.contentType, ...signed } };
  }
  const request = await imitatedRequest(scheme, event, { url: url.origin + url.pathname + url.search, secret });
  // Signing may add to the query.
  const called = Object.assign(new URL(url), { search: new URL(request.url).search });
  return { url: called, body: request.body, headers: request.headers };
}

export async function forward(target: ForwardTarget, event: FeedEvent, signal: AbortSignal): Promise<Reply> {
  const { eventId, eventType, provenance, version, account } = event;
  const { url, body, headers: signed } = await signedRequest(target, event);
  const list = Object.entries(signed).flat();
  if (provenance) {
    const message = { eventId, type: eventType, orderKey: event.resourceKey, extra: event.query };
    addForwardedHeaders(
      list,
      { message },
      { provenance, version, account, headers: JSON.stringify(event.headers ?? {}) },
    );
  }
  const pairs = list.flatMap((name, at) => (at % 2 === 0 && !UNKNOWN.includes(name) ? [[name, list[at + 1]]] : []));
  const headers = Object.fromEntries(pairs) as Record<string, string>;
  return exchange({ method: "POST", url, headers, body, signal, timeoutMs: TIMEOUT_MS, maxBytes: 16 * KIB });
}
