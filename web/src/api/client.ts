import { ROOT, SERVER } from "../session/place";
import { bearer, credentials, dropRefused, token } from "../session/token";
import { parseReply, stringify } from "./json";

const TIMEOUT_MS = 60_000;
// A host's JSON parser leaves this type alone. It would round long numbers, and has a lower limit on a body's size.
const JSON_TYPE = SERVER.mounted ? "application/vnd.hookwright+json" : "application/json";

export interface Issue {
  /** The field's dotted path without the leading `body`, such as `config.secret`. */
  field: string;
  message: string;
}

export class ApiError extends Error {
  /** The HTTP status, or 0 if no answer came. */
  readonly status: number;
  readonly code: string;
  readonly issues: Issue[];

  constructor(status: number, code: string, message: string, issues: Issue[] = []) {
    super(message);
    this.status = status;
    this.code = code;
    this.issues = issues;
  }
}

/** Makes an error for a fault that the page finds itself. A Form shows it at the field, as it does the server's. */
export const invalid = (field: string, message: string): ApiError =>
  new ApiError(422, "invalid_input", `${field}: ${message}`, [{ field, message }]);

/** The parameters of a query string. Empty values are left out. */
export type Query = Record<string, string | number | boolean | readonly string[] | null | undefined>;

export interface CallOptions {
  query?: Query | undefined;
  body?: unknown;
  /** The reply's members to keep as RawJson. The default is `payload`. */
  raw?: readonly string[] | undefined;
  signal?: AbortSignal | undefined;
  /** A token to use in place of the session's. */
  token?: string;
}

export function withQuery(path: string, query: Query = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query))
    for (const item of [value].flat()) if ((item ?? "") !== "") search.append(name, String(item));
  return search.size > 0 ? `${path}?${search}` : path;
}

function refusal(status: number, text: string): ApiError {
  try {
    const { code, detail } = JSON.parse(text) as { code: string; detail: string | { loc: string[]; msg: string }[] };
    if (typeof detail === "string") return new ApiError(status, code, detail);
    const issues = detail.map(({ loc, msg }) => ({ field: loc.slice(1).join("."), message: msg }));
    const message = issues.map(({ field, message }) => (field ? `${field}: ${message}` : message)).join("; ");
    return new ApiError(status, "invalid_input", message, issues);
  } catch {
    return new ApiError(status, "bad_gateway", `The server, or a proxy in front of it, answered ${status}.`);
  }
}

/** Resolves to the reply's exact text. */
export async function callText(method: string, path: string, options: CallOptions = {}): Promise<string> {
  const used = options.token ?? token.get();
  const { response, text } = await fetch(ROOT + withQuery(path, options.query), {
    method,
    headers: {
      ...(options.token === undefined ? credentials() : bearer(options.token)),
      ...(options.body !== undefined && { "content-type": JSON_TYPE }),
    },
    body: options.body === undefined ? null : stringify(options.body),
    cache: "no-store",
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(options.signal ? [options.signal] : [])]),
  })
    .then(async (response) => ({ response, text: await response.text() }))
    .catch(() => {
      throw new ApiError(0, "unreachable", "The server did not answer. Check your connection, and that it is running.");
    });
  if (response.ok) return text;
  if (response.status === 401 && used !== null) dropRefused(used);
  throw refusal(response.status, text);
}

export async function call<T = void>(method: string, path: string, options: CallOptions = {}): Promise<T> {
  const text = await callText(method, path, options);
  return (text ? parseReply(text, options.raw ?? ["payload"]) : undefined) as T;
}
