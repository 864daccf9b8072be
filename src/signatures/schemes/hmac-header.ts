import { primitives } from "#primitives";
import { hmacKey } from "../keys.js";
import { hmacMatches, URL_MISMATCH } from "../matching.js";
import type { Parts } from "../primitives.js";
import { malformed } from "../received.js";
import type { Scheme } from "../scheme.js";
import type { CustomScheme } from "./custom.js";

/**
 * The family of schemes that send one HMAC in a header. It takes the fields of a `CustomScheme`, with two differences:
 * `signed` may also have `{url}`, and there is no id header unless one is named. `fallbackHeader` is read if the
 * signature's own header is missing.
 */
export function hmacHeader(description: CustomScheme, fallbackHeader?: string): Scheme {
  const { signatureHeader, idHeader, timestampHeader, signed = "{body}", prefix = "" } = description;
  const { hash = "sha256", encoding = "hex", secretEncoding = "text" } = description;
  const pieces = signed.split(/(\{\w*\})/).filter((piece) => piece !== "");
  const signsUrl = pieces.includes("{url}");
  const mismatch = signsUrl ? URL_MISMATCH : undefined;

  const partsOf = (id: string, timestamp: string, url: string, body: string | Uint8Array): Parts =>
    pieces.map((piece) => {
      if (piece === "{body}") return body;
      return piece === "{id}" ? id : piece === "{timestamp}" ? timestamp : piece === "{url}" ? url : piece;
    });

  return {
    signsUrl,
    carriesSeveral: false,
    headerNames: [signatureHeader, idHeader, timestampHeader].filter((name) => name !== undefined),
    signingKey: (secret) => hmacKey(secret, secretEncoding),
    verifyingKey: (secret) => hmacKey(secret, secretEncoding),

    async sign({ id, timestamp, url = "", body }, [key]) {
      const value = prefix + (await primitives.hmac(hash, key.bytes, partsOf(id, `${timestamp}`, url, body), encoding));
      const headers = idHeader ? { [idHeader]: id, [signatureHeader]: value } : { [signatureHeader]: value };
      if (timestampHeader) headers[timestampHeader] = String(timestamp);
      return headers;
    },

    read(request) {
      const url = signsUrl ? request.url : "";
      const value = request.header(signatureHeader, fallbackHeader);
      if (!value.startsWith(prefix) || value === prefix) throw malformed(signatureHeader, `"${prefix}<${encoding}>"`);
      const given = value.slice(prefix.length);
      const timestamp = timestampHeader && request.timestamp(timestampHeader);
      const id = idHeader && pieces.includes("{id}") ? request.header(idHeader) : "";
      const parts = partsOf(id, timestamp ?? "", url, request.body);
      return { timestamp, mismatch, signedBy: (key) => hmacMatches(key, parts, encoding, [given], hash) };
    },
  };
}
