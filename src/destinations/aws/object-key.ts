import { invalid, PermanentError } from "../../domain/errors.js";
import type { OutgoingMessage } from "../destination-kind.js";

// Makes the key of a message's object from a template. A key depends only on the message, so a repeat overwrites.

export const MAX_KEY_BYTES = 1024;
const PLACEHOLDER = /\{([^{}]*)\}/g;

const timePart =
  (start: number, end: number) =>
  ({ time }: OutgoingMessage): string =>
    time.toISOString().slice(start, end);

const VALUES = new Map<string, (message: OutgoingMessage) => string>([
  ["id", ({ id }) => id],
  ["type", ({ type }) => type],
  ["orderingKey", ({ orderingKey }) => orderingKey ?? ""],
  ["year", timePart(0, 4)],
  ["month", timePart(5, 7)],
  ["day", timePart(8, 10)],
  ["hour", timePart(11, 13)],
]);

export const PLACEHOLDERS: string = [...VALUES.keys()].map((name) => `{${name}}`).join(", ");

/** The result has no slash, starts with no dot and is never empty, so no value can add a folder or climb out of one. */
const escaped = (value: string): string =>
  value.replace(/^\.|[^\w.-]+/g, (text) => Buffer.from(text).toString("hex").toUpperCase().replace(/../g, "%$&")) ||
  "_";

export function checkKeyTemplate(template: string): void {
  const refuse = (why: string): Error => invalid(["config", "key"], why);
  const fixed = template.replace(PLACEHOLDER, (placeholder, name: string) => (VALUES.has(name) ? "x" : placeholder));
  if (/[{}]/.test(fixed)) throw refuse(`may have only these in braces: ${PLACEHOLDERS}`);
  if (!template.includes("{id}")) throw refuse("must contain {id}, or messages would overwrite each other");
  if (/[\\\p{Cc}\p{Cs}]/u.test(fixed)) throw refuse("must have no backslash or control character");
  if (fixed.split("/").some((part) => /^\.{0,2}$/.test(part)))
    throw refuse('must not start or end with "/", nor have a part that is empty, "." or ".."');
}

export function objectKey(template: string, message: OutgoingMessage): string {
  const key = template.replace(PLACEHOLDER, (_, name: string) => escaped(VALUES.get(name)?.(message) ?? ""));
  if (Buffer.byteLength(key) > MAX_KEY_BYTES)
    throw new PermanentError(`S3 cannot store this message: its key would be longer than ${MAX_KEY_BYTES} bytes.`);
  return key;
}
