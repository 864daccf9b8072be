import { createHash } from "node:crypto";
import { charsetOf } from "../../signatures/charsets.js";
import type { FactReader, Facts, Field, Provider } from "../../signatures/provider.js";
import type { Received } from "../../signatures/received.js";
import { fieldOf } from "./body-field.js";
import { type Parsed, parseBody, saysJson } from "./payload.js";
import type { InboundEvent } from "./reading.js";

const MAX_ID_LENGTH = 1024;
const MAX_KEY_LENGTH = 256;
// Past either bound a batch is kept whole. The bytes can grow, because Meta's items each repeat what surrounds them.
const MAX_BATCH_EVENTS = 20_000;
const MAX_BATCH_LENGTH = 64 * 1024 * 1024;

const UNPRINTABLE = /[\p{Cc}\p{Cs}]/gu;

/** A body, and what is stored beside it. */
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

/** One part stands for itself if it can be stored. Cutting or cleaning it could make two keys into one. */
export function keyOf(parts: readonly string[]): string {
  const [only] = parts;
  if (parts.length === 1 && only !== undefined && printable(only, MAX_KEY_LENGTH) === only) return only;
  return `sha256:${createHash("sha256").update(JSON.stringify(parts)).digest("hex")}`;
}

function dedupeKeyOf({ id, identity }: Facts, { parsed, body }: Content): string | null {
  // The sender may try again with the body put right, and that one must get through.
  if (parsed.kind === "invalid") {
    return id === undefined ? null : keyOf(["invalid", id, createHash("sha256").update(body).digest("hex")]);
  }
  if (identity) return keyOf(identity);
  return id === undefined ? null : keyOf([id]);
}

/** For an event that breaks its source's schema, which must not shut out the same one put right. */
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
    resourceKey: facts.resource === undefined ? null : keyOf([facts.resource]),
    version: facts.version ?? null,
    occurredAt: facts.occurredAt ?? null,
    payload: root.value,
    invalid: parsed.kind === "invalid" ? parsed.reason : null,
  };
}

/** The items of a batch, or else the content itself. */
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
