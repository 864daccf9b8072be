import { anyHolds, fold, placeOf } from "../../../domain/text-search.js";
import { charsetOf, decode } from "../../../signatures/charsets.js";
import type { Row } from "../tables.js";

const PREVIEW_LENGTH = 120;
/** A preview starts this far before a match, which is usually enough to show the name of its field. */
const LEAD_LENGTH = 20;

export const TEXT_COLUMNS = ["id", "format", "content_type", "provenance", "extra"] as const;
export type TextRow = Pick<Row<"messages">, (typeof TEXT_COLUMNS)[number] | "body">;

/** Says how payloads are read for one principal. */
export interface PayloadReading {
  /** The text that is searched for, folded. */
  sought: string | undefined;
  /** Whether the principal may not know a source's ingest token, which some providers repeat in their payloads. */
  hidesTokens: boolean;
}

const ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;
const unescaped = (json: string): string => json.replace(ESCAPE, (found) => JSON.parse(`"${found}"`) as string);

/**
 * Hides each word that could hold an ingest token, which is 32 random characters, so that a search cannot spell one out
 * a character at a time. A word that is sought whole stays, since whoever seeks it knows it.
 */
function withoutTokens(text: string, sought = ""): string {
  return text.replace(/[\w-]{32,}/g, (word) =>
    /[a-z]/.test(word) && /[A-Z]/.test(word) && !sought.includes(fold(word)) ? "…" : word,
  );
}

/** Gives a payload as a person reads it and, if it is JSON with escapes, also as it is written. */
function textsOf(row: TextRow, { sought, hidesTokens }: PayloadReading): string[] {
  if (row.body === null) return [];
  const received = row.provenance !== null;
  const body = decode(row.body, (received && charsetOf(row.content_type)) || "utf-8");
  // Only an envelope's `extra` is part of the payload. A provider's is the query of its request.
  const written = row.format === "envelope" && row.extra ? `${body} ${row.extra}` : body;
  const escapes = written.includes("\\") && (row.format !== "raw" || /json/i.test(row.content_type ?? "json"));
  const texts = escapes ? [unescaped(written), written] : [written];
  return received && hidesTokens ? texts.map((text) => withoutTokens(text, sought)) : texts;
}

export function payloadHolds(row: TextRow, reading: PayloadReading & { sought: string }): boolean {
  return anyHolds(textsOf(row, reading), reading.sought);
}

function lineOf(text: string, place: number): string {
  const start = Math.max(0, place - LEAD_LENGTH);
  const line = text.slice(start, start + 8 * PREVIEW_LENGTH).replace(/[\s\p{Cc}]+/gu, " ");
  const goesOn = line.length > PREVIEW_LENGTH || text.length > start + 8 * PREVIEW_LENGTH;
  // The cuts may have split a character in two.
  const shown = line.slice(0, PREVIEW_LENGTH).replace(/\p{Cs}/gu, "");
  return `${start > 0 ? "…" : ""}${shown.trim()}${goesOn ? "…" : ""}`;
}

/** Gives one line of a payload: the part that matches the search, or else its start. It is null for an erased one. */
export function previewOf(row: TextRow, reading: PayloadReading): string | null {
  const texts = textsOf(row, reading);
  for (const text of texts) {
    const place = reading.sought === undefined ? 0 : placeOf(reading.sought, text);
    if (place >= 0) return lineOf(text, place);
  }
  return texts[0] === undefined ? null : lineOf(texts[0], 0);
}
