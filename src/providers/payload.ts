import { isUtf8 } from "node:buffer";
import { inUtf8 } from "../domain/body-text.js";
import { BROKEN_JSON } from "../domain/invalid-events.js";
import { MAX_JSON_DEPTH, nestsDeeperThan } from "../domain/json/json-text.js";
import { byName, formFields, isForm } from "../signatures/forms.js";

export type Parsed =
  | { kind: "json"; value: unknown; text: string }
  | { kind: "form"; value: Record<string, unknown> }
  /** The body is text, XML, bytes or empty. `notJson` is the reason to give if its provider must send JSON. */
  | { kind: "opaque"; notJson: string }
  | { kind: "invalid"; reason: string };

const OPENS_AS_JSON = /^[ \t\r\n]*[{[]/;

export function saysJson(contentType: string): boolean {
  return /^[^;]*[/+]json\s*(;|$)/i.test(contentType);
}

function parseJson(text: string): Parsed {
  if (nestsDeeperThan(text, MAX_JSON_DEPTH)) {
    return { kind: "invalid", reason: `The JSON nests more than ${MAX_JSON_DEPTH} deep.` };
  }
  try {
    return { kind: "json", value: JSON.parse(text), text };
  } catch {
    // The parser's own message is not passed on, because it quotes the body.
    return { kind: "invalid", reason: BROKEN_JSON };
  }
}

function parseForm(bytes: Buffer, contentType: string): Parsed {
  // Latin-1 keeps every byte, so that each field can be read in its own charset.
  const fields = formFields(bytes.toString("latin1"), contentType, (piece) => Buffer.from(piece, "latin1"));
  if (!fields) return { kind: "invalid", reason: "The form is broken, or has too many fields." };
  const [name, lone] = (fields.length === 1 && fields[0]) || [];
  if (name === "payload" && typeof lone === "string" && OPENS_AS_JSON.test(lone)) return parseJson(lone);
  const entries = [...byName(fields)].map(([each, values]) => [each, values.length === 1 ? values[0] : values]);
  return { kind: "form", value: Object.fromEntries(entries) };
}

/** Parses a body. It uses only what is stored, so that a handler later gets the same payload as was read on arrival. */
export function parseBody(stored: Uint8Array, contentType: string): Parsed {
  if (stored.length === 0) return { kind: "opaque", notJson: BROKEN_JSON };
  const bytes = Buffer.from(stored.buffer, stored.byteOffset, stored.length);
  const body = inUtf8(bytes, contentType);
  const start = body[0] === 0xef && body[1] === 0xbb && body[2] === 0xbf ? 3 : 0;
  const text = body.toString("utf8", start);
  const declared = saysJson(contentType);
  let notJson = BROKEN_JSON;
  // Senders often label JSON as text or as a form. A body that opens with a bracket and parses is surely JSON.
  if (declared || OPENS_AS_JSON.test(text)) {
    const parsed: Parsed = isUtf8(body) ? parseJson(text) : { kind: "invalid", reason: "The body is not valid UTF-8." };
    if (declared || parsed.kind !== "invalid") return parsed;
    notJson = parsed.reason;
  }
  return isForm(contentType) ? parseForm(bytes.subarray(start), contentType) : { kind: "opaque", notJson };
}

/** Gives JSON as its value, and a form as an object or as the JSON in its lone `payload` field. Others give undefined. */
export function payloadOf(body: Uint8Array, contentType: string): unknown {
  const parsed = parseBody(body, contentType);
  return "value" in parsed ? parsed.value : undefined;
}
