import { randomBytes } from "node:crypto";
import { invalid } from "../domain/errors.js";
import type { EndpointKind } from "../domain/records.js";
import type { EndpointChanges } from "./inputs.js";

export const POLLER_TOKEN_PREFIX = "hwp_";

const ONLY_FOR_SENDING = [
  "url",
  "secret",
  "headers",
  "signatureScheme",
  "customScheme",
  "throttleRate",
  "maxInFlight",
  "retrySchedule",
  "requestTimeout",
  "clientErrors",
  "guarantee",
  "ordered",
  "onOrderFailure",
] as const;

/** It has no dot, because Svix's SDKs read a region after one. `key` is what a rotation asked for. */
export function newPollerToken(key?: string | null): string {
  if (typeof key === "string") throw invalid(["key"], "cannot be chosen for a poller, whose token is generated");
  return POLLER_TOKEN_PREFIX + randomBytes(32).toString("base64url");
}

/** The kind that an endpoint has after the changes, which must suit it. */
export function kindAfter(current: EndpointKind | undefined, changes: EndpointChanges): EndpointKind {
  const kind = current ?? changes.kind ?? "http";
  if ((changes.kind ?? kind) !== kind)
    throw invalid(["kind"], `cannot change, and is ${kind}. Create another endpoint`);
  const given = kind === "poller" && ONLY_FOR_SENDING.find((name) => (changes[name] ?? null) !== null);
  if (given) throw invalid([given], "cannot be set on a poller, which is sent no requests");
  return kind;
}

/** For creating and replacing. */
export function requireUrl(kind: EndpointKind, { url }: EndpointChanges): void {
  if (kind !== "poller" && url === undefined) throw invalid(["url"], "is required", "missing");
}
