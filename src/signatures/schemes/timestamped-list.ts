import { primitives } from "#primitives";
import { textKey } from "../keys.js";
import { hmacMatches } from "../matching.js";
import { checkTimestamp, malformed } from "../received.js";
import type { Scheme } from "../scheme.js";

interface ListForm {
  signatureHeader: string;
  idHeader?: string;
  /** What stands before the time. Default: `t=`. */
  time?: string;
  /** What stands before each digest. Default: `v1=`. */
  digest?: string;
  /** What separates the entries. Default: a comma. */
  between?: string;
  /** What separates the time from the body in the signed text. Default: a dot. */
  beforeBody?: string;
}

/** The family of schemes whose one header lists a time and an HMAC for each secret, as in `t=<seconds>,v1=<hex>`. */
export function timestampedList(form: ListForm): Scheme {
  const { signatureHeader, idHeader, time = "t=", digest = "v1=", between = ",", beforeBody = "." } = form;
  return {
    carriesSeveral: true,
    headerNames: idHeader ? [idHeader, signatureHeader] : [signatureHeader],
    signingKey: textKey,
    verifyingKey: textKey,

    async sign({ id, timestamp, body }, keys) {
      let value = time + timestamp;
      for (const key of keys)
        value += between + digest + (await primitives.hmac("sha256", key.bytes, [timestamp + beforeBody, body], "hex"));
      return idHeader ? { [idHeader]: id, [signatureHeader]: value } : { [signatureHeader]: value };
    },

    read(request) {
      const list = request.header(signatureHeader);
      const entries = list.split(between).map((entry) => entry.trim());
      const named = (prefix: string): string[] =>
        entries.flatMap((entry) => (entry.startsWith(prefix) && entry.slice(prefix.length)) || []);
      const given = named(digest);
      if (given.length === 0) throw malformed(signatureHeader, `"${time}<seconds>${between}${digest}<hex>"`);
      const timestamp = checkTimestamp(signatureHeader, named(time)[0]);
      return { timestamp, signedBy: (key) => hmacMatches(key, [timestamp + beforeBody, request.body], "hex", given) };
    },
  };
}
