import { addForwardedHeaders } from "../destinations/http/forwarding.js";
import { ownHeaders } from "../destinations/http/target.js";
import { openCredentials } from "../domain/credentials.js";
import { contentTypeOf } from "../domain/envelope.js";
import { MASK } from "../domain/masking.js";
import type { EndpointRecord, MessageRecord } from "../domain/records.js";
import { addTraceHeaders } from "../domain/trace.js";
import { shownHeaders } from "../endpoints/headers.js";
import type { Context } from "../engine/context.js";
import { schemeFor } from "../signatures/schemes/by-name.js";

/**
 * An attempt's request. Requests are not stored, so this is what the endpoint's present settings make of the message.
 */
export interface AttemptRequest {
  /** The method is null if a transformation chose it. The transformation may also have added headers. */
  method: "POST" | null;
  /** Signatures and the values of custom headers are masked. */
  headers: Record<string, string>;
}

export async function describeRequest(
  { vault, sendTracestate }: Pick<Context, "vault" | "sendTracestate">,
  endpoint: EndpointRecord,
  message: MessageRecord,
  attempt: { startedAt: Date; transformed: boolean | null },
): Promise<AttemptRequest | null> {
  if (endpoint.kind !== "http") return null;
  const { signatureScheme, customScheme } = endpoint.settings;
  const transformed = attempt.transformed ?? endpoint.settings.transformed;
  const { secret, headers: custom, urlWithLogin, oauth } = openCredentials(vault, endpoint);
  const scheme = schemeFor(signatureScheme, customScheme);
  const outgoing = {
    id: message.id,
    timestamp: Math.floor(attempt.startedAt.getTime() / 1000),
    eventType: message.type,
  };
  const sign = (body: string): Promise<Record<string, string>> =>
    scheme.sign({ ...outgoing, body }, [scheme.signingKey(secret)]);
  // In any scheme, the headers that depend on the body are the signatures.
  const [one, another] = [await sign("1"), await sign("2")];
  const headers = [
    ...ownHeaders(endpoint, custom),
    ...["content-type", contentTypeOf(message)],
    ...(urlWithLogin === null && !oauth ? [] : ["authorization", MASK]),
    ...Object.keys(custom).flatMap((name) => [name, MASK]),
    ...Object.entries(one).flatMap(([name, value]) => [name, value === another[name] ? value : MASK]),
  ];
  if (message.inbound)
    addForwardedHeaders(headers, { message, freshness: null, owner: message.source ?? undefined }, message.inbound);
  // A header that named the attempt's own span is not stored, so only a publisher's can be shown.
  else if (message.trace?.[0]) addTraceHeaders(headers, message.trace, sendTracestate);
  const shown = new Map<string, string>();
  for (let at = 0; at < headers.length; at += 2) shown.set(String(headers[at]).toLowerCase(), String(headers[at + 1]));
  // The provider's own signature is forwarded too, so it is masked as well.
  for (const name of shownHeaders(JSON.parse(message.inbound?.headers ?? "{}") as Record<string, string>).sensitive)
    if (shown.has(name)) shown.set(name, MASK);
  // Only the claim knew the values of these headers, so they cannot be shown.
  for (const name of ["hookwright-stale", "hookwright-tied"]) shown.delete(name);
  return { method: transformed ? null : "POST", headers: Object.fromEntries(shown) };
}
