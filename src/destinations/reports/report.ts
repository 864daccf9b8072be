import type { OutgoingMessage } from "../destination-kind.js";

export interface Link {
  label: string;
  url: string;
}

/** One thing that a report is about. Its `name` and `details` may hold users' text. */
export interface ReportItem {
  name: string;
  details: string[];
  link: Link | null;
}

/** A message for people. Only its items hold users' text, so its title is safe in a subject or a notification. */
export interface Report {
  title: string;
  tone: "bad" | "good" | "neutral";
  paragraphs: string[];
  items: ReportItem[];
  /** What follows the items, in small print. */
  footer: string | null;
}

/** Puts an operational event into words. */
export type Reporter = (message: Pick<OutgoingMessage, "type" | "body">) => Promise<Report>;

const MAX_LINE_LENGTH = 120;

/** Fits a user's text on one short line, without the characters that break a line or reverse the text around them. */
export function oneLine(text: string): string {
  const characters = [...text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ").trim()];
  return characters.slice(0, MAX_LINE_LENGTH).join("") + (characters.length > MAX_LINE_LENGTH ? "…" : "");
}
