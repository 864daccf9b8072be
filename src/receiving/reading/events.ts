import { createHash } from "node:crypto";
import { type Parsed, parseBody, saysJson } from "../../providers/payload.js";
import { charsetOf } from "../../signatures/charsets.js";
import type { FactReader, Facts, Field, Provider } from "../../signatures/provider.js";
import type { Received } from "../../signatures/received.js";
import { fieldOf } from "./body-field.js";
import type { InboundEvent } from "./reading.js";

const MAX_ID_LENGTH = 1024;
const MAX_KEY_LENGTH = 256;
// A batch past either bound is kept whole. Splitting can add bytes, because Meta's items each repeat what surrounds them.
const MAX_BATCH_EVENTS = 20_000;
const MAX_BATCH_LENGTH = 64 * 1024 * 1024;

const UNPRINTABLE = /[\p{Cc}\p{Cs}]/gu;

/** A parsed body, and what is stored beside it. */
export interface Content {
  body: Buffer;
  contentType: string;
  headers: Record<string, string>;
  parsed: Parsed;
  root: Field;
}

export function contentOf(
  body: Buffer,
  declaredType: string,
  headers: Record<string, string>,
  mustBeJson: boolean,
): Content {
  let parsed = parseBody(body, declaredType);
  if (mustBeJson && body.length > 0 && (parsed.kind === "opaque" || parsed.kind === "form")) {
    parsed = { kind: "invalid", reason: parsed.kind === "form" ? "The body is a form, not JSON." : parsed.notJson };
  }
  const contentType = declaredType || (parsed.kind === "json" ? "application/json" : "application/octet-stream");
  return { body, contentType, headers, parsed, root: fieldOf(parsed) };
}

function printable(text: string, maxLength: number): string {
  return text.slice(0, maxLength).replace(UNPRINTABLE, "\uFFFD");
}

/** Makes a key to store: a lone printable part as it is, or else a hash. Cutting or cleaning could merge two keys. */
export function keyOf(parts: readonly string[]): string {
  const [only] = parts;
  if (parts.length === 1 && only !== undefined && printable(only, MAX_KEY_LENGTH) === only) return only;
  return `sha256:${createHash("sha256").update(JSON.stringify(parts)).digest("hex")}`;
}

function dedupeKeyOf({ id, identity }: Facts, { parsed, body }: Content): string | null {
  // The sender may retry with a corrected body, which must not be dropped as a repeat of the invalid one.
  if (parsed.kind === "invalid") {
    return id === undefined ? null : keyOf(["invalid", id, createHash("sha256").update(body).digest("hex")]);
  }
  if (identity) return keyOf(identity);
  return id === undefined || identity === null ? null : keyOf([id]);
}

/**
 * Gives the key of an event that violates its source's schema, so that a corrected one is not dropped as a repeat. The
 * word `breach` is part of keys that are stored, so it cannot change.
 */
export const violationKey = (dedupeKey: string): string => keyOf(["breach", dedupeKey]);

function eventOf(facts: Facts, content: Content): InboundEvent {
  const { body, contentType, headers, parsed, root } = content;
  return {
    id: facts.id === undefined ? null : printable(facts.id, MAX_ID_LENGTH),
    dedupeKey: dedupeKeyOf(facts, content),
    variant: facts.variant ?? null,
    query: null,
    type: printable(facts.type ?? "unknown", MAX_KEY_LENGTH),
    body,
    contentType,
    headers,
    account: facts.account === undefined ? null : keyOf([facts.account]),
    resourceKey: facts.resource === undefined ? null : keyOf([facts.resource]),
    lacksVersion: facts.lacksVersion,
    version: facts.version ?? null,
    occurredAt: facts.occurredAt ?? null,
    payload: root.value,
    invalid: parsed.kind === "invalid" ? parsed.reason : null,
  };
}

/** Splits a batch into its items. Any other body is its own only item. */
function itemsOf(provider: Provider, content: Content): Content[] {
  if (!provider.split || content.parsed.kind !== "json") return [content];
  const texts: string[] = [];
  let length = 0;
  for (const text of provider.split(content.root)) {
    length += text.length;
    if (texts.push(text) > MAX_BATCH_EVENTS || length > MAX_BATCH_LENGTH) return [content];
  }
  if (texts.length === 0) return [content];
  // The items are written in UTF-8, whatever the batch was in.
  const contentType =
    saysJson(content.contentType) && !charsetOf(content.contentType) ? content.contentType : "application/json";
  return texts.map((text) => contentOf(Buffer.from(text), contentType, content.headers, true));
}

/** Gives the events of a body. There is always at least one. */
export function eventsOf(provider: Provider, factsOf: FactReader, content: Content, request: Received): InboundEvent[] {
  return itemsOf(provider, content).map((item) => eventOf(factsOf(item.root, request), item));
}
