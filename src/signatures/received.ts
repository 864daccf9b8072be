import { VerificationError } from "./verification-error.js";

/** A `Headers`, or a plain object with names in any case, such as Node's `req.headers`. */
export type HeaderSource =
  { get(name: string): string | null } | Readonly<Record<string, string | readonly string[] | undefined>>;

/** A request that awaits verification. */
export class Received {
  readonly body: string | Uint8Array;
  readonly #headers: HeaderSource;

  constructor(body: string | Uint8Array, headers: HeaderSource) {
    this.body = body;
    this.#headers = headers;
  }

  optional(name: string): string | undefined {
    const headers = this.#headers;
    if (typeof headers.get === "function") return headers.get(name) || undefined;
    const wanted = name.toLowerCase();
    const value: unknown = Object.entries(headers).find(([key]) => key.toLowerCase() === wanted)?.[1];
    return (Array.isArray(value) ? value.join(", ") : String(value ?? "")) || undefined;
  }

  header(name: string): string {
    const value = this.optional(name);
    if (value === undefined) throw new VerificationError("missing_header", `The ${name} header is missing.`);
    return value;
  }
}

export function malformed(header: string, expected: string): VerificationError {
  return new VerificationError("malformed_header", `The ${header} header is malformed: expected ${expected}.`);
}

/** Keeps the digits as they came, because those are what was signed. */
export function checkTimestamp(header: string, text: string | undefined): string {
  if (text === undefined || !/^\d{1,15}$/.test(text)) throw malformed(header, "a timestamp in whole seconds");
  return text;
}
