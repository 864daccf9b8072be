const [QUOTE, PERCENT, COMMA, ZERO, NINE, COLON] = [0x22, 0x25, 0x2c, 0x30, 0x39, 0x3a];
const [BRACKET, BACKSLASH, BRACE] = [0x5b, 0x5c, 0x7b];

const PER_ITEM = 8;
const PER_OBJECT_ARRAY_OR_KEY = 16;
// A key such as "34" is parsed into an array that has room for all the numbers below it.
const PER_NUMERIC_KEY = 80;

const hexValue = (digit = 0): number => (digit & 15) + (digit > NINE ? 9 : 0);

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
    let byte = body[at];
    if (isForm && byte === PERCENT) byte = hexValue(body[at + 1]) * 16 + hexValue(body[at + 2]);
    if (byte === QUOTE && !isForm) {
      const first = body[++at] ?? 0;
      numeric = (first >= ZERO && first <= NINE) || first === BACKSLASH;
      while (at < body.length && body[at] !== QUOTE) at += body[at] === BACKSLASH ? 2 : 1;
    } else if (byte === COMMA) bytes += PER_ITEM;
    else if (byte === COLON && numeric) bytes += PER_NUMERIC_KEY;
    else if (byte === COLON || byte === BRACKET || byte === BRACE) bytes += PER_OBJECT_ARRAY_OR_KEY;
  }
  return bytes;
}
