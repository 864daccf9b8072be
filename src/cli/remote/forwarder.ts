import { createHmac } from "node:crypto";
import { addForwardedHeaders } from "../../destinations/http/forwarding.js";
import { KIB, MINUTE } from "../../domain/quantities.js";
import { shownSecret } from "../../endpoints/secrets.js";
import type { NamedScheme } from "../../signatures/schemes/by-name.js";
import { sign } from "../../signatures/sign.js";
import { exchange, type Reply } from "../http.js";
import type { FeedEvent } from "./feed.js";

// Long enough to sit at a breakpoint.
const TIMEOUT_MS = 5 * MINUTE;
// Only an endpoint that is sent requests is told these, so a poller cannot know them.
const UNKNOWN = ["hookwright-stale", "hookwright-tied"];

export interface Forwarder {
  /** What the local server verifies with. */
  secret: string;
  forward(event: FeedEvent, signal: AbortSignal): Promise<Reply>;
}

/** The same at every run, with nothing kept on this machine, and no way back from it to the poller's token. */
export function secretFor(scheme: NamedScheme, pollerToken: string): string {
  const key = createHmac("sha256", pollerToken).update(scheme).digest("base64");
  return `${scheme === "standard-ed25519" ? "whsk" : "whsec"}_${key}`;
}

export function createForwarder(url: URL, scheme: NamedScheme, secret: string): Forwarder {
  return {
    secret: shownSecret(secret),
    async forward(event, signal) {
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
    },
  };
}
