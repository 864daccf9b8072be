import { primitives } from "#primitives";
import { sameDigest } from "../bytes.js";
import { hmacKey } from "../keys.js";
import { checkTimestamp, malformed } from "../received.js";
import type { Scheme } from "../scheme.js";

/** A scheme whose one header reads `t=<seconds>,v1=<hex>`, with a `v1` for each secret. */
export function timestampedList(signatureHeader: string, idHeader: string): Scheme {
  return {
    carriesSeveral: true,
    headerNames: [idHeader, signatureHeader],
    signingKey: (secret) => hmacKey(secret, "text"),
    verifyingKey: (secret) => hmacKey(secret, "text"),

    async sign({ id, timestamp, body }, keys) {
      let value = `t=${timestamp}`;
      for (const key of keys)
        value += `,v1=${await primitives.hmac("sha256", key.bytes, [`${timestamp}.`, body], "hex")}`;
      return { [idHeader]: id, [signatureHeader]: value };
    },

    read(request) {
      const entries = request.header(signatureHeader).split(",");
      const named = (prefix: string): string[] =>
        entries.flatMap((entry) => (entry.trim().startsWith(prefix) && entry.trim().slice(prefix.length)) || []);
      const signatures = named("v1=");
      if (signatures.length === 0) throw malformed(signatureHeader, '"t=<seconds>,v1=<hex>"');
      const timestamp = checkTimestamp(signatureHeader, named("t=")[0]);
      return {
        timestamp,
        async signedBy(key) {
          const expected = await primitives.hmac("sha256", key.bytes, [`${timestamp}.`, request.body], "hex");
          return signatures.some((given) => sameDigest(expected, given.toLowerCase()));
        },
      };
    },
  };
}
