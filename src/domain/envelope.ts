import type { MessageContent } from "./records.js";

export const ENVELOPE_FIELDS = ["id", "type", "api_version", "created_at", "sequence", "data"];

/**
 * Builds the bytes that go on the wire. An envelope is built at each attempt, because its `sequence` is known only
 * inside the commit. The bytes depend only on what is stored, so every attempt sends the same ones.
 */
export function wireBody(message: Omit<MessageContent, "body">, body: Uint8Array): Buffer {
  const { id, type, sequence } = message;
  if (message.format !== "envelope") return Buffer.from(body.buffer, body.byteOffset, body.byteLength);
  const createdAt = new Date(message.occurredAt ?? message.createdAt).toISOString();
  const head = JSON.stringify({ id, type, api_version: message.apiVersion, created_at: createdAt, sequence }).slice(
    0,
    -1,
  );
  const extra = message.extra?.trim().slice(1, -1).trim();
  return Buffer.concat([Buffer.from(`${head},"data":`), body, Buffer.from(extra ? `,${extra}}` : "}")]);
}

export function contentTypeOf(message: Pick<MessageContent, "contentType">): string {
  return message.contentType ?? "application/json";
}
