import type { Inbound, MessageContent } from "../../domain/records.js";
import type { LeasedRun, RunOwner } from "../../store/queue.js";

// A provider's headers with these prefixes are dropped. A stranger must not speak for Hookwright, and a verifier must
// not find two sets of Standard Webhooks headers.
const OURS = /^(hookwright|svix|webhook)-/;
// The provider's value of this header replaces ours. The scheme `github` fills it with `issues.opened`, where code that
// was written for GitHub expects `issues`.
const GITHUB_EVENT = "x-github-event";

interface Forwarded extends Partial<Pick<LeasedRun, "freshness">> {
  message: Pick<MessageContent, "eventId" | "type" | "orderKey" | "extra">;
  owner?: Pick<RunOwner, "id" | "uid"> | undefined;
}

/** A provider's ids may hold any text, and a header may not. */
export const encoded = (text: string): string => text.replace(/[^!-~]|%/gu, encodeURIComponent);

/** Adds the provider's headers that clash with none of ours, and what Hookwright knows about the event. */
export function addForwardedHeaders(
  headers: string[],
  { message, freshness, owner }: Forwarded,
  inbound: Inbound,
): void {
  const taken = headers.filter((_, index) => index % 2 === 0).map((name) => name.toLowerCase());
  for (const [name, value] of Object.entries(JSON.parse(inbound.headers ?? "{}") as Record<string, string>)) {
    const place = taken.indexOf(name);
    if (place === -1 && !OURS.test(name)) headers.push(name, value);
    else if (name === GITHUB_EVENT) headers[2 * place + 1] = value;
  }
  // The query is percent-encoded already.
  if (message.extra) headers.push("hookwright-query", message.extra);
  const facts = {
    "event-id": message.eventId,
    "event-type": message.type,
    "source-id": owner?.id ?? null,
    "source-uid": owner?.uid ?? null,
    account: inbound.account,
    provenance: inbound.provenance,
    resource: message.orderKey,
    version: inbound.version,
    stale: freshness === "stale",
    tied: freshness === "tied",
  };
  for (const [name, value] of Object.entries(facts)) {
    if (value !== null) headers.push(`hookwright-${name}`, encoded(String(value)));
  }
}
