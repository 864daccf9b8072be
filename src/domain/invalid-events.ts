// Only the reason's text is stored with an invalid message, in every format, so these words cannot change.
export const BROKEN_JSON = "The body is not valid JSON.";
export const BREAKS_SCHEMA = "It breaks the source's schema:";
/** Format 1 put this in the place of any reason, when it erased the payload. */
const ERASED = "The reason was erased with the payload.";

export const INVALID_CAUSES = ["json", "body", "schema", "unknown"] as const;

/**
 * Why an event is invalid: its `json` is broken, its `body` cannot be read for another reason, or it breaks its
 * source's `schema`. The cause is `unknown` if release 0.1.0 has erased it.
 */
export type InvalidCause = (typeof INVALID_CAUSES)[number];

export function invalidCauseOf(reason: string): InvalidCause {
  if (reason.startsWith(BREAKS_SCHEMA)) return "schema";
  if (reason === BROKEN_JSON) return "json";
  return reason === ERASED ? "unknown" : "body";
}
