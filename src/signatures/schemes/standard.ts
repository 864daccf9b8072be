import { primitives } from "#primitives";
import { fromBase64, toBase64 } from "../bytes.js";
import { ed25519PublicKey, ed25519SigningKey, hmacKey, type Key } from "../keys.js";
import { hmacMatches } from "../matching.js";
import type { Parts } from "../primitives.js";
import { malformed, type Received } from "../received.js";
import type { Scheme } from "../scheme.js";

// Each Ed25519 entry costs a verification, so a stranger must not choose how many there are.
const MAX_ED25519_SIGNATURES = 32;

async function signedByEd25519(key: Key, parts: Parts, signatures: string[]): Promise<boolean> {
  for (const signature of signatures.slice(0, MAX_ED25519_SIGNATURES)) {
    const bytes = fromBase64(signature);
    if (bytes?.length === 64 && (await primitives.ed25519Verify(key.bytes, parts, bytes))) return true;
  }
  return false;
}

function prefixOf(request: Received): string {
  return !request.optional("webhook-signature") && request.optional("svix-signature") ? "svix" : "webhook";
}

/** A request may carry both `webhook-id` and `svix-id`. This gives the one that its signature covers. */
export function signedId(request: Received): string | undefined {
  return request.optional(`${prefixOf(request)}-id`);
}

/** Standard Webhooks, which is also the family of every sender that uses it. */
export const standard: Scheme = {
  carriesSeveral: true,
  headerNames: ["webhook-id", "webhook-timestamp", "webhook-signature"],
  signingKey: (secret) => hmacKey(secret, "base64"),
  verifyingKey: (secret) => (/^wh[sp]k_/.test(secret) ? ed25519PublicKey(secret) : hmacKey(secret, "base64")),

  async sign({ id, timestamp, body }, keys) {
    const parts = [`${id}.${timestamp}.`, body];
    const signatures: string[] = [];
    for (const key of keys) {
      signatures.push(
        key.kind === "hmac"
          ? `v1,${await primitives.hmac("sha256", key.bytes, parts, "base64")}`
          : `v1a,${toBase64(await primitives.ed25519Sign(key.bytes, parts))}`,
      );
    }
    return { "webhook-id": id, "webhook-timestamp": String(timestamp), "webhook-signature": signatures.join(" ") };
  },

  read(request) {
    const prefix = prefixOf(request);
    const entries = [...request.header(`${prefix}-signature`).matchAll(/(?:^|\s)(v\d+[a-z]?),([^\s,]+)/g)];
    if (entries.length === 0) throw malformed(`${prefix}-signature`, '"v1,<base64>"');
    const timestamp = request.timestamp(`${prefix}-timestamp`);
    const parts = [`${request.header(`${prefix}-id`)}.${timestamp}.`, request.body];
    const versioned = (version: string): string[] => entries.flatMap(([, v, text]) => (v === version && text) || []);
    return {
      timestamp,
      signedBy: (key) =>
        key.kind === "ed25519"
          ? signedByEd25519(key, parts, versioned("v1a"))
          : hmacMatches(key, parts, "base64", versioned("v1")),
    };
  },
};

export const standardEd25519: Scheme = { ...standard, signingKey: ed25519SigningKey, verifyingKey: ed25519PublicKey };

export const svix: Scheme = {
  ...standard,
  headerNames: [...standard.headerNames, "svix-id", "svix-timestamp", "svix-signature"],
  // At Svix it is the key that decides between HMAC and Ed25519, under the same headers.
  signingKey: (secret) => (secret.startsWith("whsk_") ? ed25519SigningKey(secret) : hmacKey(secret, "base64")),

  async sign(outgoing, keys) {
    const headers = await standard.sign(outgoing, keys);
    for (const [name, value] of Object.entries(headers)) headers[name.replace("webhook", "svix")] = value;
    return headers;
  },
};
