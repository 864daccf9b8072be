import { hash } from "node:crypto";
import type { Static } from "typebox";
import { Type } from "typebox";
import type { JsonNode } from "../json/json-node.js";
import { pointerSegments } from "../json/json-pointer.js";
import { DAY, formatDuration, HOUR, parseDuration } from "../quantities.js";
import { closed, Duration, Pointer } from "../schemas.js";
import { parsing } from "../validation.js";

const DEFAULT_MAX_WAITS = 10;
/** A claim merges at most this many runs into one, so that it never holds the database for long. */
export const MAX_BURST = 10_000;

export const DebounceInput = closed({ wait: Duration, max: Type.Optional(Duration), key: Type.Optional(Pointer) });
/**
 * A burst ends when no event has come for `wait`, or `max` after its first one, which is ten times `wait` by default.
 * Its events are those of one resource, or those with the same value at the JSON Pointer `key`.
 */
export type DebounceInput = Static<typeof DebounceInput>;

export interface Debounce {
  waitMs: number;
  maxMs: number;
  key: string | null;
}

export function parseDebounce({ wait, max, key }: DebounceInput): Debounce {
  const waitMs = parsing(["debounce", "wait"], () => parseDuration(wait, 10, HOUR));
  const maxMs =
    max === undefined
      ? DEFAULT_MAX_WAITS * waitMs
      : parsing(["debounce", "max"], () => parseDuration(max, waitMs, DAY));
  return { waitMs, maxMs, key: key ?? null };
}

export function showDebounce({ waitMs, maxMs, key }: Debounce): DebounceInput {
  return { wait: formatDuration(waitMs), max: formatDuration(maxMs), ...(key !== null && { key }) };
}

/** Reads the value that a burst's events share. Null and the empty string stand for no value, and so join nothing. */
export function keyAt(body: JsonNode | undefined, pointer: string): string | null {
  const found = body?.at(pointerSegments(pointer));
  if (!found || found.scalar === null || found.scalar === "") return null;
  return typeof found.scalar === "string" ? found.scalar : found.text;
}

/** The name is a hash, because a key comes from the payload and may be of any length. */
export function burstName(tenant: string, pattern: string, key: string): string {
  return hash("sha256", JSON.stringify([tenant, pattern, key]), "base64url").slice(0, 22);
}
