import { KIB } from "../../domain/quantities.js";

// What V8 spends on each part of parsed JSON when no two objects have the same keys, which is the worst case.
const CONTAINER_BYTES = 64;
const MEMBER_BYTES = 64;
const ITEM_BYTES = 32;
// A key such as "34" gets an array with room for all the numbers below it.
const NUMBERED_MEMBER_BYTES = 320;

// A short body is taken for the densest that there is, which saves looking at it.
const MAX_UNSEEN_BYTES = 4 * KIB;
const MOST_PER_BYTE = 64;

const [QUOTE, PERCENT, COMMA, ZERO, NINE, COLON, BACKSLASH] = [0x22, 0x25, 0x2c, 0x30, 0x39, 0x3a, 0x5c];

const WEIGHTS = new Uint8Array(256);
WEIGHTS[0x5b] = WEIGHTS[0x7b] = CONTAINER_BYTES;
WEIGHTS[COLON] = MEMBER_BYTES;
WEIGHTS[COMMA] = ITEM_BYTES;

/** Spaces, and the bytes of a byte-order mark. */
const isLeading = (byte: number): boolean => byte <= 0x20 || byte === 0xef || byte === 0xbb || byte === 0xbf;

function jsonWeight(body: Uint8Array): number {
  let at = 0;
  while (at < body.length && isLeading(body[at] as number)) at++;
  if (WEIGHTS[body[at] ?? 0] !== CONTAINER_BYTES) return 0;
  let weight = 0;
  let numbered = false;
  for (; at < body.length; at++) {
    const byte = body[at] as number;
    if (byte === QUOTE) {
      const first = body[++at] ?? 0;
      numbered = (first >= ZERO && first <= NINE) || first === BACKSLASH;
      while (at < body.length && body[at] !== QUOTE) at += body[at] === BACKSLASH ? 2 : 1;
    } else weight += byte === COLON && numbered ? NUMBERED_MEMBER_BYTES : (WEIGHTS[byte] as number);
  }
  return weight;
}

const hexValue = (digit = 0): number => (digit & 15) + (digit > NINE ? 9 : 0);

/** A form may carry JSON in a field. Where its strings are is not known, so every mark counts, escaped or not. */
function formWeight(body: Uint8Array): number {
  let weight = 0;
  for (let at = 0; at < body.length; at++) {
    const byte = body[at] as number;
    weight += WEIGHTS[byte === PERCENT ? hexValue(body[at + 1]) * 16 + hexValue(body[at + 2]) : byte] ?? 0;
  }
  return weight;
}

/** The memory that parsing would take for objects and arrays, which can be forty times the text. Safe on any bytes. */
export function parsedWeight(body: Uint8Array, isForm: boolean): number {
  if (body.length <= MAX_UNSEEN_BYTES) return body.length * MOST_PER_BYTE;
  return Math.max(jsonWeight(body), isForm ? formWeight(body) : 0);
}
