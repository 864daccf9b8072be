const [QUOTE, PERCENT, COMMA, ZERO, NINE, COLON] = [0x22, 0x25, 0x2c, 0x30, 0x39, 0x3a];
const [BRACKET, BACKSLASH, BRACE] = [0x5b, 0x5c, 0x7b];

const PER_ITEM = 8;
const PER_OBJECT_ARRAY_OR_KEY = 16;
// A key such as "34" is parsed into an array that has room for all the numbers below it.
const PER_NUMERIC_KEY = 80;

const hexValue = (digit = 0): number => (digit & 15) + (digit > NINE ? 9 : 0);
const percentDecodedAt = (body: Uint8Array, at: number): number | undefined =>
  body[at] === PERCENT ? hexValue(body[at + 1]) * 16 + hexValue(body[at + 2]) : body[at];
/** A backslash may begin an escaped digit. */
const mayBeDigit = (byte = 0): boolean => (byte >= ZERO && byte <= NINE) || byte === BACKSLASH;

/**
 * Counts the values in a body's JSON, as the bytes of plain text that would take as much memory. Text takes up to four
 * times its length when it is parsed, but `[{},{},…]` takes over twenty, so a limit on length alone cannot protect the heap.
 *
 * A form may carry percent-encoded JSON in any field. Where its strings end is not known, so all its punctuation counts.
 */
export function jsonOverhead(body: Uint8Array, isForm = false): number {
  const firstVisible = body.find((byte) => byte > 0x20 && byte < 0x7f);
  if (!isForm && firstVisible !== BRACKET && firstVisible !== BRACE) return 0;
  let bytes = 0;
  let numeric = false;
  for (let at = 0; at < body.length; at++) {
    const byte = isForm ? percentDecodedAt(body, at) : body[at];
    if (byte === QUOTE && isForm) numeric ||= mayBeDigit(percentDecodedAt(body, at + (body[at] === PERCENT ? 3 : 1)));
    else if (byte === QUOTE) {
      numeric = mayBeDigit(body[++at]);
      while (at < body.length && body[at] !== QUOTE) at += body[at] === BACKSLASH ? 2 : 1;
    } else if (byte === COMMA || byte === COLON || byte === BRACKET || byte === BRACE) {
      bytes += byte === COMMA ? PER_ITEM : byte === COLON && numeric ? PER_NUMERIC_KEY : PER_OBJECT_ARRAY_OR_KEY;
      numeric = false;
    }
  }
  return bytes;
}
