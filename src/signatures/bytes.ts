import type { Parts } from "./primitives.js";

// These patterns have no repeated group, because one would overflow the stack on a long text.
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
const HEX = /^[0-9a-fA-F]*$/;

export function fromText(text: string): Uint8Array {
  return new TextEncoder().encode(text);
}

/** Decodes UTF-8. Invalid bytes become U+FFFD. */
export function toText(body: string | Uint8Array): string {
  return typeof body === "string" ? body : new TextDecoder().decode(body);
}

export function fromBase64(text: string): Uint8Array | undefined {
  const whole = text.endsWith("=") ? text.length % 4 === 0 : text.length % 4 !== 1;
  return whole && BASE64.test(text) ? Uint8Array.from(atob(text), (character) => character.charCodeAt(0)) : undefined;
}

export function toBase64(bytes: Uint8Array): string {
  return btoa(String.fromCharCode(...bytes));
}

export function fromHex(text: string): Uint8Array | undefined {
  return text.length % 2 === 0 && HEX.test(text)
    ? Uint8Array.from(text.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16))
    : undefined;
}

export function toHex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function concat(parts: Parts): Uint8Array<ArrayBuffer> {
  const pieces = parts.map((part) => (typeof part === "string" ? fromText(part) : part));
  const whole = new Uint8Array(pieces.reduce((length, piece) => length + piece.length, 0));
  let offset = 0;
  for (const piece of pieces) {
    whole.set(piece, offset);
    offset += piece.length;
  }
  return whole;
}

/** Compares two digests in constant time. It may return early on their lengths, which are not secret. */
export function sameDigest(expected: string, given: string): boolean {
  if (expected.length !== given.length) return false;
  let difference = 0;
  for (let i = 0; i < expected.length; i++) difference |= expected.charCodeAt(i) ^ given.charCodeAt(i);
  return difference === 0;
}
