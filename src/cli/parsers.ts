import { messageOf } from "../domain/errors.js";
import { DAY, parseDuration } from "../domain/quantities.js";
import { settingError } from "../settings.js";

/** Runs `parse`, and names the flag in what it throws. */
export function parseFlag<T>(flag: string, parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw settingError(flag, messageOf(error));
  }
}

export function parseOptional<T>(flag: string, text: string | undefined, parse: (text: string) => T): T | undefined {
  return text === undefined ? undefined : parseFlag(flag, () => parse(text));
}

/** Parses a time with its zone, or a duration, which means that long ago. */
export function parseTime(text: string): Date {
  if (/^[\d.]+ ?[a-z]+$/.test(text)) return new Date(Date.now() - parseDuration(text, 0, 3660 * DAY));
  const [, day] = /^(\d{4}-\d\d-\d\d)T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/.exec(text) ?? [];
  // The day is compared again, because Date reads 30 February as 2 March.
  if (day && !Number.isNaN(Date.parse(text)) && new Date(day).toISOString().startsWith(day)) return new Date(text);
  throw new RangeError(`${JSON.stringify(text)} is neither a duration such as 2h nor a time such as 2026-01-31T09:00Z`);
}

export function parseList(text: string): string[] {
  const items = [...new Set(text.split(",").flatMap((item) => item.trim() || []))];
  if (items.length === 0) throw new RangeError("must not be empty");
  return items;
}

export function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new RangeError(`${JSON.stringify(text)} is not a port from 0 to 65535`);
}

/** Checks a value that will be sent in a header, such as a token. */
export function parseHeaderWord(text: string): string {
  if (/^[!-~]+$/.test(text)) return text;
  throw new RangeError("must be printable ASCII with no spaces");
}

/** Parses an HTTP URL. The error never repeats the value, because a URL may hold a password. */
export function parseHttpUrl(text: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new RangeError("must be a URL that starts with http:// or https://");
}

/** Parses an API's address, and drops a trailing slash or `/api/v1`, which people often paste with it. */
export function parseApiUrl(text: string): string {
  const url = parseHttpUrl(text);
  if (url.username || url.password || url.search || url.hash)
    throw new RangeError("must be the server's address, with no login or query");
  return url.origin + url.pathname.replace(/(\/api\/v1)?(?<!\/)\/*$/, "");
}
