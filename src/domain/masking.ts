import { unescape as percentDecoded } from "node:querystring";

export const MASK = "********";

/** Says whether a header or a variable of this name is treated as a credential, whose value is used but never shown. */
export const isSensitive = (name: string): boolean =>
  /auth|token|secret|passw|credential|cookie|signature|key/i.test(name);

/** A shorter secret is not masked, because it would match ordinary words and is no protection anyway. */
const MIN_SECRET_LENGTH = 6;
/** Only this much of an escaped secret is masked, which leaves the rest useless. */
const MAX_PATTERN_LENGTH = 256;
const QUERY_PAIR = /([?&](?:[^&=]*=)?)([^&]*)/g;
/**
 * A path segment that looks random is treated as a secret, because chat and automation services put their token there.
 */
const looksRandom = (segment: string): boolean =>
  segment.length >= 20 && (/\d/.test(segment) || (/[a-z]/.test(segment) && /[A-Z]/.test(segment)));

/**
 * Rebuilds a URL with each secret replaced, and without its login and fragment. Every value in the query counts as a
 * secret, because nothing tells a token from another value.
 */
function mapSecrets(url: URL, replace: (secret: string, place: string) => string): string {
  const path = url.pathname
    .split("/")
    .map((segment, index) => (looksRandom(segment) ? replace(segment, `/${index}`) : segment));
  const query = url.search.replace(QUERY_PAIR, (pair, name: string, value: string) =>
    value === "" ? pair : name + replace(value, name.slice(1)),
  );
  return url.origin + path.join("/") + query;
}

function placedSecrets(url: URL): [place: string, secret: string][] {
  const found: [string, string][] = [];
  mapSecrets(url, (secret, place) => {
    found.push([place, secret]);
    return secret;
  });
  return found;
}

const isWebUrl = (text: string): boolean => /^https?:/i.test(text) && URL.canParse(text);

export function maskUrl(text: string): string {
  if (!isWebUrl(text)) return text;
  const url = new URL(text);
  const masked = mapSecrets(url, () => MASK);
  // A URL with no secret in it is returned as it was written, and not normalised.
  return masked === url.href ? text : masked;
}

/** Puts the secrets of `original` back where a URL of the same origin, made from its masked form, still has the masks. */
export function unmaskUrl(text: string, original: string): string {
  const [url, source] = [new URL(text), new URL(original)];
  if (url.origin !== source.origin) return text;
  const secrets = new Map(placedSecrets(source));
  const restore = (value: string, place: string): string => (value === MASK ? (secrets.get(place) ?? value) : value);
  url.pathname = url.pathname
    .split("/")
    .map((segment, index) => restore(segment, `/${index}`))
    .join("/");
  url.search = url.search.replace(QUERY_PAIR, (_, name: string, value: string) => name + restore(value, name.slice(1)));
  return url.href;
}

/** Lists the values that `maskUrl` masks, both as written and decoded. */
export function secretsInUrl(text: string): string[] {
  if (!isWebUrl(text)) return [];
  return placedSecrets(new URL(text)).flatMap(([, secret]) => [secret, percentDecoded(secret)]);
}

/**
 * Lists what may be secret in a header: its value, the part after a scheme such as `Bearer`, a Basic login, and the
 * values of its `name=value` parts.
 */
export function secretsInHeader(value: string): string[] {
  const [, scheme, credential = ""] = /^(\w+) +(\S+)$/.exec(value) ?? [];
  const login = /^basic$/i.test(scheme ?? "") ? Buffer.from(credential, "base64").toString() : "";
  const parts = [...value.matchAll(/=\s*"?([^\s";,=][^\s";,]*)/g)].map(([, part = ""]) => part);
  return [value, credential, login, ...login.split(/:(.*)/, 2), ...parts];
}

/** Makes a pattern that matches a character as it is, or as JSON, a URL or HTML escapes it. */
function anySpelling(char: string): string {
  if (/[a-z\d]/i.test(char)) return char;
  const code = char.charCodeAt(0);
  const hex = code.toString(16).padStart(4, "0");
  const percent = code < 0x80 ? `%${hex.slice(2)}` : "(?:%[\\da-f]{2}){2,3}";
  const escapes = [`\\\\u${hex}`, percent, `&(?:#0*${code}|#x0*${code.toString(16)}|[a-z]{2,6});`];
  return `(?:${escapes.join("|")}|\\\\?\\u${hex}${char === " " ? "|\\+" : ""})`;
}

/** Masks the start of a secret at the end of a text, since a response may be cut at its limit in the middle of one. */
function maskCutEnd(text: string, secret: string): string {
  const start = secret.slice(0, MIN_SECRET_LENGTH);
  for (let at = text.indexOf(start, text.length - secret.length); at >= 0; at = text.indexOf(start, at + 1))
    if (secret.startsWith(text.slice(at))) return text.slice(0, at) + MASK;
  return text;
}

/** Gives a function that masks each of the secrets in a text. */
export function masker(secrets: readonly string[]): (text: string) => string {
  const sought = [...new Set(secrets)]
    .filter(({ length }) => length >= MIN_SECRET_LENGTH)
    .sort((a, b) => b.length - a.length);
  const patterns = sought.map(
    (secret) => new RegExp(secret.slice(0, MAX_PATTERN_LENGTH).split("").map(anySpelling).join(""), "gi"),
  );
  return (text) => {
    const exact = sought.reduce((rest, secret) => maskCutEnd(rest.replaceAll(secret, MASK), secret), text);
    return patterns.reduce((rest, pattern) => rest.replace(pattern, MASK), exact);
  };
}
