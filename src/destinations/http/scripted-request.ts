import { isSensitive, maskUrl, unmaskUrl } from "../../domain/masking.js";
import { formatSize } from "../../domain/quantities.js";
import type { EndpointRecord } from "../../domain/records.js";
import { ScriptError, type Transformed } from "../../scripts/jobs.js";
import type { Payload, Script } from "../../scripts/transformation.js";
import { charsetOf } from "../../signatures/charsets.js";
import { schemeFor } from "../../signatures/schemes/by-name.js";
import { type AddressPolicy, refuseUrl } from "../address-guard.js";
import { HEADER_NAME, HEADER_VALUE, isReservedHeader, MAX_HEADER_BYTES } from "./reserved-headers.js";

const MAX_URL_LENGTH = 8192;
const MAX_HEADERS = 100;

function checkedUrl(url: unknown, policy: AddressPolicy): string {
  if (typeof url !== "string" || url.length > MAX_URL_LENGTH || /[\p{Cc}\p{Cs}]/u.test(url) || !URL.canParse(url))
    throw new ScriptError(`url must be a URL of at most ${MAX_URL_LENGTH} characters.`);
  // A host name is checked when it is dialled, as the endpoint's own is.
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

/** Makes the request that a transformation has asked for. It throws a `ScriptError` if that cannot be sent. */
export function applyScript(
  { masksUrl, displaced }: Script,
  payload: Payload,
  asked: Transformed,
  { url: endpointUrl, settings }: EndpointRecord,
  policy: AddressPolicy,
): Payload {
  const given = masksUrl ? maskUrl(endpointUrl) : endpointUrl;
  const [url, method, { body }] = [asked.url ?? given, asked.method ?? "POST", asked];
  if (method !== "POST" && method !== "PUT") throw new ScriptError('method must be "POST" or "PUT".');
  const headers = checkedHeaders(asked.headers ?? {}).filter(([name]) => !(displaced && isSensitive(name)));
  const chosen = url === given ? endpointUrl : checkedUrl(url, policy);
  const { headerNames } = schemeFor(settings.signatureScheme, settings.customScheme);
  // What a script writes is sent in UTF-8.
  const keptType =
    body && charsetOf(payload.contentType)
      ? payload.contentType.replace(/(charset\s*=)[^;]*/i, "$1utf-8")
      : payload.contentType;
  return {
    body: body ? Buffer.from(body.text) : payload.body,
    contentType: new Map(headers).get("content-type") ?? (body?.becameJson ? "application/json" : keptType),
    request: {
      url: masksUrl && url !== given ? unmaskUrl(chosen, endpointUrl) : chosen,
      method,
      // Reserved headers are dropped and not refused, because a script may well pass on all the headers that a provider
      // sent.
      headers: Object.fromEntries(headers.filter(([name]) => !isReservedHeader(name, headerNames))),
    },
  };
}
