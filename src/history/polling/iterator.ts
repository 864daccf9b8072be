import { hash } from "node:crypto";
import { Type } from "typebox";
import { invalid } from "../../domain/errors.js";
import type { Place, Span } from "../../domain/routing/feed.js";
import { Channel, closed, nullable, Tag } from "../../domain/schemas.js";
import { checker } from "../../domain/validation.js";

export const MAX_ITERATOR_LENGTH = 4096;
const CHECK_LENGTH = 12;

const Count = Type.Integer({ minimum: 0, maximum: Number.MAX_SAFE_INTEGER });
const Pair = Type.Unsafe<Place>({ type: "array", items: Count, minItems: 2, maxItems: 2 });

const checkSpan = checker(
  closed({
    from: Pair,
    to: Pair,
    cutoff: Type.Optional(nullable(closed({ time: Count, through: Pair }))),
    eventType: Type.Optional(Tag),
    channel: Type.Optional(Channel),
  }),
);

/**
 * This checksum catches an iterator that was cut short, or that is another poller's. It uses no secret, so that
 * iterators outlast a new token or encryption key. A forged iterator reaches only the feed that its maker may read
 * anyway.
 */
const checkOf = (pollerId: string, text: string): string =>
  hash("sha256", `${pollerId} ${text}`, "hex").slice(0, CHECK_LENGTH);

/**
 * An iterator holds its page's range and filters. Acknowledging runs the page's query again from those, so a read need
 * store nothing about what it showed.
 */
export function writeIterator(pollerId: string, { from, to, cutoff, eventType, channel }: Span): string {
  const json = JSON.stringify({ from, to, cutoff, eventType, channel }, (_, value: unknown) => value ?? undefined);
  const text = Buffer.from(json).toString("base64url");
  return checkOf(pollerId, text) + text;
}

export function readIterator(pollerId: string, iterator: string): Span {
  const text = iterator.slice(CHECK_LENGTH);
  try {
    if (iterator.startsWith(checkOf(pollerId, text))) {
      const span = checkSpan(JSON.parse(Buffer.from(text, "base64url").toString()));
      return { cutoff: null, eventType: null, channel: null, ...span };
    }
  } catch {
    // Every malformed iterator gets the same error, since the caller cannot mend one.
  }
  throw invalid(["iterator"], "is not an iterator of this poller");
}
