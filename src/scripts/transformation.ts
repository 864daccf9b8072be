import { isUtf8 } from "node:buffer";
import { type AddressPolicy, refuseUrl } from "../destinations/address-guard.js";
import {
  HEADER_NAME,
  HEADER_VALUE,
  isReservedHeader,
  MAX_HEADER_BYTES,
} from "../destinations/http/reserved-headers.js";
import { inUtf8 } from "../domain/body-text.js";
import { type Credentials, customerVariables, NO_CUSTOMER_PARTS } from "../domain/credentials.js";
import { membersOf } from "../domain/json/json-text.js";
import { isSensitive, maskUrl, unmaskUrl } from "../domain/masking.js";
import { formatSize } from "../domain/quantities.js";
import type { EndpointRecord, MessageContent } from "../domain/records.js";
import { withoutTrace } from "../domain/trace.js";
import { charsetOf } from "../signatures/charsets.js";
import { schemeFor } from "../signatures/schemes/by-name.js";
import { ScriptError, type Transformed, type TransformJob } from "./jobs.js";

const MAX_URL_LENGTH = 8192;
const MAX_HEADERS = 100;
// What Svix gives a source's scripts as the type.
const INBOUND_TYPE = "svix.in";

/** What is to be sent. */
export interface Parcel {
  body: Buffer;
  contentType: string;
  /** The endpoint's, unless a script has changed it. Only then may it hold a user name and password. */
  url: string;
  method: "POST" | "PUT";
  /** A script's, under lower-case names. They replace the endpoint's own. */
  headers: Record<string, string>;
}

export interface Script {
  code: string;
  variables: Record<string, string>;
  /** Whether it is given the URL with its tokens masked. */
  masksUrl: boolean;
  /** Whether it was written for another origin than the endpoint now has, so that its credentials must stay behind. */
  displaced: boolean;
}

/** An endpoint's script, with what it may read. One that a customer has had a hand in reads none of the operator's credentials. */
export function scriptFor(credentials: Credentials, forCustomer = false): Script | null {
  const { transformation, customer = NO_CUSTOMER_PARTS } = credentials;
  if (!transformation?.code) return null;
  const restricted = forCustomer || customer.script || customer.origin;
  return {
    code: transformation.code,
    variables: restricted ? customerVariables(credentials) : transformation.variables,
    masksUrl: restricted && !customer.url,
    displaced: customer.origin && !customer.script,
  };
}

function paramsOf({ inbound, params: stored, contentType, extra }: MessageContent): string {
  if (inbound) return `{"headers":${inbound.headers ?? "{}"}${extra ? `,"query":${JSON.stringify(extra)}` : ""}}`;
  const params = withoutTrace(stored);
  if (contentType === null || (params && membersOf(params).has("headers"))) return params ?? "{}";
  const headers = `"headers":${JSON.stringify({ "content-type": contentType })}`;
  return params ? `{${headers},${params.slice(1)}` : `{${headers}}`;
}

/** The argument of `handler`, in Svix's form. */
export function transformJob(
  { code, variables, masksUrl }: Script,
  message: MessageContent,
  parcel: Parcel,
): TransformJob {
  const { type, inbound, format } = message;
  const body = inUtf8(parcel.body, inbound && parcel.contentType);
  return {
    kind: "transform",
    code,
    fields: {
      method: parcel.method,
      url: masksUrl ? maskUrl(parcel.url) : parcel.url,
      headers: {},
      eventType: inbound ? INBOUND_TYPE : type,
      ...(inbound && { providerEventType: type }),
      env: variables,
    },
    body: body.toString(),
    form: format !== "raw" ? "json" : isUtf8(body) ? "unknown" : "text",
    params: paramsOf(message),
    withRawPayload: format === "raw" && !inbound,
  };
}

function checkedUrl(url: unknown, policy: AddressPolicy): string {
  if (typeof url !== "string" || url.length > MAX_URL_LENGTH || /[\p{Cc}\p{Cs}]/u.test(url) || !URL.canParse(url))
    throw new ScriptError(`url must be a URL of at most ${MAX_URL_LENGTH} characters.`);
  // A name is judged when it is dialled, as the endpoint's own is.
  const refusal = refuseUrl(new URL(url), policy);
  if (refusal) throw new ScriptError(`The script's url is refused: ${refusal}.`);
  return url;
}

function checkedHeaders(given: unknown): [string, string][] {
  if (typeof given !== "object" || Array.isArray(given)) throw new ScriptError("headers must be an object.");
  const entries = Object.entries(given as object).filter(([, value]) => value !== null);
  const headers = entries.map(([name, value]): [string, string] => {
    const shown = JSON.stringify(name.slice(0, 100));
    if (!HEADER_NAME.test(name)) throw new ScriptError(`${shown} is not a valid header name.`);
    if (typeof value === "object" || !HEADER_VALUE.test(String(value)))
      throw new ScriptError(`The header ${shown} must be printable ASCII, with no line break.`);
    return [name.toLowerCase(), String(value)];
  });
  if (headers.length > MAX_HEADERS || headers.flat().join("").length > MAX_HEADER_BYTES)
    throw new ScriptError(`There may be at most ${MAX_HEADERS} headers, of ${formatSize(MAX_HEADER_BYTES)} in all.`);
  return headers;
}

/** Throws a `ScriptError` if what the script asks for cannot be sent. */
export function transformed(
  { masksUrl, displaced }: Script,
  parcel: Parcel,
  asked: Transformed,
  { settings }: EndpointRecord,
  policy: AddressPolicy,
): Parcel {
  const given = masksUrl ? maskUrl(parcel.url) : parcel.url;
  const [url, method, { body }] = [asked.url ?? given, asked.method ?? parcel.method, asked];
  if (method !== "POST" && method !== "PUT") throw new ScriptError('method must be "POST" or "PUT".');
  const headers = checkedHeaders(asked.headers ?? {}).filter(([name]) => !(displaced && isSensitive(name)));
  const chosen = url === given ? parcel.url : checkedUrl(url, policy);
  const { headerNames } = schemeFor(settings.signatureScheme, settings.customScheme);
  // What a script writes is sent in UTF-8.
  const keptType =
    body && charsetOf(parcel.contentType)
      ? parcel.contentType.replace(/(charset\s*=)[^;]*/i, "$1utf-8")
      : parcel.contentType;
  return {
    body: body ? Buffer.from(body.text) : parcel.body,
    contentType: new Map(headers).get("content-type") ?? (body?.becameJson ? "application/json" : keptType),
    url: masksUrl && url !== given ? unmaskUrl(chosen, parcel.url) : chosen,
    method,
    // Dropped and not refused, because a script may well pass on all the headers that a provider sent.
    headers: Object.fromEntries(headers.filter(([name]) => !isReservedHeader(name, headerNames))),
  };
}
