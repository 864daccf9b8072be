import { type Facts, type Field, wholeBody } from "./provider.js";
import type { Received } from "./received.js";

/** Hookwright can send any body in Stripe's and GitHub's schemes. It then adds `webhook-id`, which they never send. */
export function notFromHookwright(request: Received): boolean {
  return request.optional("webhook-id") === undefined;
}

/**
 * Reads an envelope, which is a body with `id`, `type`, `created_at` and `data`. In any other body, `id` may name the
 * thing that the event is about, and not the event.
 */
export function envelopeFacts(event: Field): Facts | undefined {
  if (event.at("created_at").value === undefined || event.at("data").value === undefined) return undefined;
  const id = event.text("id");
  const type = event.text("type");
  return id && type ? { id, type, occurredAt: event.time("created_at") } : undefined;
}

/** Reads the usual places in an unknown sender's body. `id` is the one that its headers gave. */
export function generalFacts(event: Field, id: string | undefined): Facts {
  const type = event.text("type") ?? event.text("event_type") ?? event.text("event") ?? event.text("eventType");
  // With no `data` beside it, `created_at` is more likely a resource's, and the same in all its events.
  const wraps = type !== undefined && event.at("data").value !== undefined;
  const occurredAt =
    event.time("timestamp") ?? event.time("occurred_at") ?? (wraps ? event.time("created_at") : undefined);
  return { id, identity: id === undefined ? wholeBody(event, occurredAt) : undefined, type, occurredAt };
}
