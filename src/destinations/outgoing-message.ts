import { hash } from "node:crypto";
import type { Credentials } from "../domain/credentials.js";
import type { EndpointRecord } from "../domain/records.js";
import { addTraceHeaders } from "../domain/trace.js";
import type { Outgoing } from "../engine/destination.js";
import { schemeFor } from "../signatures/schemes/by-name.js";
import type { OutgoingMessage } from "./destination-kind.js";
import { addForwardedHeaders, encoded } from "./http/forwarding.js";
import { ownHeaders } from "./http/target.js";

/** Makes the function that signs an endpoint's messages, and gives them the headers that its HTTP requests would have. */
export function messageMaker(
  endpoint: EndpointRecord,
  { secret, previous }: Credentials,
  sendTracestate: boolean,
): (outgoing: Outgoing) => Promise<OutgoingMessage> {
  const { signatureScheme, customScheme, transformed, ordered } = endpoint.settings;
  const scheme = schemeFor(signatureScheme, customScheme);
  const key = scheme.signingKey(secret);
  const older = (scheme.carriesSeveral ? previous : []).map((old) => ({ ...old, key: scheme.signingKey(old.secret) }));

  return async ({ run, payload: { body, contentType, request }, startedAt, trace }) => {
    const { id, type, inbound, orderKey, occurredAt, createdAt } = run.message;
    const time = new Date(occurredAt ?? createdAt);
    const stillSigning = older.flatMap((old) => (old.expiresAt > startedAt ? [old.key] : []));
    const signed = await scheme.sign({ id, timestamp: Math.floor(startedAt / 1000), body, eventType: type }, [
      key,
      ...stillSigning,
    ]);

    const list = ["webhook-id", id, ...Object.entries(signed).flat()];
    list.push(
      "hookwright-event-type",
      encoded(type),
      "hookwright-event-time",
      time.toISOString(),
      "content-type",
      contentType,
    );
    if (trace && !inbound) addTraceHeaders(list, trace, sendTracestate);
    list.push(...ownHeaders(endpoint, { "user-agent": "" }), ...Object.entries(request?.headers ?? {}).flat());
    if (inbound) addForwardedHeaders(list, run, inbound);
    if (trace && inbound) addTraceHeaders(list, trace, sendTracestate);
    const headers = new Map<string, string>();
    for (let at = 0; at < list.length; at += 2) {
      const name = (list[at] as string).toLowerCase();
      if (!headers.has(name)) headers.set(name, list[at + 1] as string);
    }

    // A replay's due time tells it from an earlier replay of the same message.
    const variant = run.run > 0 ? String(run.dueAt) : transformed && hash("sha256", body, "base64url").slice(0, 16);
    const deduplicationId = variant ? `${id}.${variant}` : id;
    return {
      id,
      type,
      time,
      orderingKey: ordered ? endpoint.id : orderKey,
      body,
      contentType,
      headers: Object.fromEntries(headers),
      deduplicationId,
    };
  };
}
