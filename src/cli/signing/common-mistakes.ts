import { isUtf8 } from "node:buffer";
import { isDeepStrictEqual } from "node:util";
import { gunzipSync } from "node:zlib";
import { MIB } from "../../domain/quantities.js";
import { fromBase64, fromHex, fromText } from "../../signatures/bytes.js";
import { checkPasted, type Key } from "../../signatures/keys.js";
import type { Verifier } from "../../signatures/scheme.js";

/** A mistake that would explain a failure. `detail` completes "It would verify …". */
export interface Slip {
  code: string;
  detail: string;
}

/** A value to try: the original, or a corrected one with the mistake that the correction assumes. */
export type Guess<T> = readonly [value: T, slip?: Slip];

type Mend<T> = readonly [code: string, detail: string, make: () => T | undefined];

/** Gives the distinct values that the mends make. The mend with an empty code gives the original. */
function guesses<T>(mends: Mend<T>[]): Guess<T>[] {
  const all: Guess<T>[] = [];
  for (const [code, detail, make] of mends) {
    try {
      const value = make();
      if (value !== undefined && !all.some(([other]) => isDeepStrictEqual(value, other)))
        all.push(code ? [value, { code, detail }] : [value]);
    } catch {
      // The value is not JSON, or not gzip, or not a key for this scheme, so this guess does not apply.
    }
  }
  return all;
}

const escaped = (json: string, pattern: RegExp): string =>
  json.replace(pattern, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

// These two edit the text, because parsing would change numbers and the order of keys.
const compacted = (json: string): string => json.replace(/("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g, "$1");
const spaced = (json: string): string =>
  compacted(json).replace(/"[^"\\]*(?:\\.[^"\\]*)*"|[,:]/g, (token) => (token.length === 1 ? `${token} ` : token));

export function bodyGuesses(body: Buffer): Guess<Buffer>[] {
  const text = isUtf8(body) ? body.toString() : undefined;
  const edit = (code: string, detail: string, change: (text: string) => string | Buffer): Mend<Buffer> => [
    code,
    detail,
    () => (text === undefined ? undefined : Buffer.from(change(text))),
  ];
  const json = (form: string, write: (text: string, value: unknown) => string): Mend<Buffer> =>
    edit(
      "reserialised_json",
      `with the JSON ${form}. Something parsed the body and wrote it again: verify the raw bytes`,
      (each) => write(each, JSON.parse(each)),
    );
  return guesses<Buffer>([
    ["", "", () => body],
    edit("trailing_newline", "without the line break at the end of the body, which an editor or echo adds", (each) =>
      each.replace(/\r?\n$/, ""),
    ),
    edit(
      "missing_newline",
      "with a line break at the end of the body, which something has trimmed",
      (each) => `${each}\n`,
    ),
    edit("byte_order_mark", "without the byte-order mark at the start of the body", (each) =>
      each.replace(/^\ufeff/, ""),
    ),
    edit("white_space", "without the white space around the body", (each) => each.trim()),
    edit("line_endings", "with LF in place of the body's CRLF", (each) => each.replaceAll("\r\n", "\n")),
    edit("line_endings", "with LF in place of the body's CRLF, and none at its end", (each) =>
      each.replaceAll("\r\n", "\n").trim(),
    ),
    edit("line_endings", "with CRLF in place of the body's LF", (each) => each.replace(/\r?\n/g, "\r\n")),
    json("compact", compacted),
    json("compact", (_, value) => JSON.stringify(value)),
    json("indented by two spaces", (_, value) => JSON.stringify(value, null, 2)),
    json("indented by four spaces", (_, value) => JSON.stringify(value, null, 4)),
    json("spaced as Python writes it", (each) => escaped(spaced(each), /[^ -~]/g)),
    json("compact and escaped as PHP writes it", (each) =>
      escaped(compacted(each), /[^ -~]/g).replace(/\\?\//g, "\\/"),
    ),
    json("compact and escaped as Go writes it", (each) => escaped(compacted(each), /[<>&]/g)),
    json("compact and in ASCII", (each) => escaped(compacted(each), /[^ -~]/g)),
    // `concat` throws unless the JSON is a string or an array, which drops this guess.
    edit("quoted_body", "with the body taken out of its JSON string, as a log would quote it", (each) =>
      JSON.parse(each).concat(),
    ),
    edit("encoding", "with the body's UTF-8 restored. Something read it as Latin-1", (each) =>
      Buffer.from(each, "latin1"),
    ),
    ["compressed", "with the body decompressed", () => gunzipSync(body, { maxOutputLength: 64 * MIB })],
  ]);
}

export function keyGuesses(secret: string, verifier: Verifier): Guess<Key>[] {
  const clean = secret
    .trim()
    .replace(/^(["'])(.*)\1$/, "$2")
    .replace(/^v1a?,(?=wh)/, "");
  const bare = clean.replace(/^whsec_/, "");
  const keyed = (how: string, bytes: Uint8Array | undefined): Mend<Key> => [
    "secret_encoding",
    `if the key were ${how}. The sender reads the secret differently from this scheme`,
    () => (bytes?.length ? { kind: "hmac", bytes } : undefined),
  ];
  return guesses<Key>([
    ["", "", () => verifier.verifyingKey(checkPasted(secret))],
    ["pasted_secret", 'without the spaces, quotes or "v1," around the secret', () => verifier.verifyingKey(clean)],
    keyed("the secret's whole text", fromText(clean)),
    keyed('the text after "whsec_"', fromText(bare)),
    keyed('the secret\'s text with "whsec_" in front', fromText(`whsec_${bare}`)),
    keyed("the secret decoded from base64", fromBase64(bare)),
    keyed("the secret decoded from hex", fromHex(bare)),
    keyed("the secret and a line break", fromText(`${clean}\n`)),
  ]);
}

export function urlGuesses(url: string, forwardedHost: string | undefined): Guess<string>[] {
  const others = [
    url.replace(/^https?/, (protocol) => (protocol === "http" ? "https" : "http")),
    url.replace(/\/?(?=\?|$)/, (slash) => (slash ? "" : "/")),
    url.replace(/\?.*/, ""),
    url.replace(/^https?(:\/\/[^/]+?)(:\d+)?(?=\/|$)/, "https$1"),
    ...(forwardedHost ? [url.replace(/^https?:\/\/[^/]+/, () => `https://${forwardedHost}`)] : []),
  ];
  const mends = others.map((other): Mend<string> => ["url", `with the URL ${other}`, () => other]);
  return guesses<string>([["", "", () => url], ...mends]);
}
