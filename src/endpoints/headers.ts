import {
  HEADER_NAME,
  HEADER_VALUE,
  isReservedHeader,
  MAX_HEADER_BYTES,
} from "../destinations/http/reserved-headers.js";
import { invalid } from "../domain/errors.js";
import { isSensitive } from "../domain/masking.js";
import { formatSize } from "../domain/quantities.js";

/** An endpoint's custom headers. Those in `sensitive` are sent, and their values are never shown. */
export interface EndpointHeaders {
  headers: Record<string, string>;
  sensitive: string[];
}

export function checkHeaders(headers: Record<string, string>, reserved: readonly string[], field = "headers"): void {
  const seen = new Set<string>();
  let bytes = 0;
  for (const [name, value] of Object.entries(headers)) {
    const [loc, lower] = [[field, name], name.toLowerCase()];
    if (!HEADER_NAME.test(name)) throw invalid(loc, "is not a valid header name");
    if (isReservedHeader(name, reserved)) throw invalid(loc, "is set by Hookwright, and cannot be overridden");
    if (seen.has(lower)) throw invalid(loc, "is given twice");
    if (!HEADER_VALUE.test(value)) throw invalid(loc, "must be printable ASCII, with no line break");
    seen.add(lower);
    bytes += name.length + value.length;
  }
  if (bytes > MAX_HEADER_BYTES) throw invalid([field], `must total at most ${formatSize(MAX_HEADER_BYTES)}`);
}

/** Applies changes to headers. Names match in any case, and null removes a header. */
export function patchedHeaders(
  current: Record<string, string>,
  changes: Record<string, string | null>,
): Record<string, string> {
  const changed = new Set(Object.keys(changes).map((name) => name.toLowerCase()));
  const kept = Object.entries(current).filter(([name]) => !changed.has(name.toLowerCase()));
  const added = Object.entries(changes).filter((entry): entry is [string, string] => entry[1] !== null);
  return Object.fromEntries([...kept, ...added]);
}

/** Any header may hold a secret, whatever its name. So without `withValues`, all of them are given by name only. */
export function shownHeaders(headers: Record<string, string>, withValues = true): EndpointHeaders {
  if (!withValues) return { headers: {}, sensitive: Object.keys(headers) };
  return {
    headers: Object.fromEntries(Object.entries(headers).filter(([name]) => !isSensitive(name))),
    sensitive: Object.keys(headers).filter((name) => isSensitive(name)),
  };
}
