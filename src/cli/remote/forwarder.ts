import { createHmac } from "node:crypto";
import { addForwardedHeaders } from "../../destinations/http/forwarding.js";
import { KIB, MINUTE } from "../../domain/quantities.js";
import type { NamedScheme } from "../../signatures/schemes/by-name.js";
import { sign } from "../../signatures/sign.js";
import { exchange, type Reply } from "../http.js";
import type { FeedEvent } from "./feed.js";

// The limit is long, so that the local server can sit at a breakpoint.
const TIMEOUT_MS = 5 * MINUTE;
// These headers are left out, because only a pushed endpoint is told their values and a poller cannot know them.
const UNKNOWN = ["hookwright-stale", "hookwright-tied"];

/** The local server that events are forwarded to, and how they are signed. */
export interface ForwardTarget {
  url: URL;
  scheme: NamedScheme;
  secret: string;
}

/**
 * Derives a signing secret from the poller's token. It is the same at every run with nothing stored on this machine,
 * and the token cannot be recovered from it.
 */
export function secretFor(scheme: NamedScheme, pollerToken: string): string {
  const key = createHmac("sha256", pollerToken).update(scheme).digest("base64");
  return `${scheme === "standard-ed25519" ? "whsk" : "whsec"}_${key}`;
}

export async function forward(
  { url, scheme, secret }: ForwardTarget,
  event: FeedEvent,
  signal: AbortSignal,
): Promise<Reply> {
  const { id, eventId, eventType, body, provenance, version } = event;
  const signed = await sign({ scheme, secret, id, body, eventType });
  const list = ["content-type", event.contentType, ...Object.entries(signed).flat()];
  if (provenance) {
    const message = { eventId, type: eventType, orderKey: event.resourceKey, extra: event.query };
    addForwardedHeaders(list, { message }, { provenance, version, headers: JSON.stringify(event.headers ?? {}) });
  }
  const pairs = list.flatMap((name, at) => (at % 2 === 0 && !UNKNOWN.includes(name) ? [[name, list[at + 1]]] : []));
  const headers = Object.fromEntries(pairs) as Record<string, string>;
  return exchange({ method: "POST", url, headers, body, signal, timeoutMs: TIMEOUT_MS, maxBytes: 16 * KIB });
}
