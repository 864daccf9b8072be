import type { EndpointHeaders, Endpoint as Stored } from "hookwright";
import type { SchemeName } from "hookwright/signatures";
import type { RawJson } from "../api/json";
import type { Wire } from "../api/types";
import type { OwnerView } from "../session/owner-view";
import { kindOf } from "./kinds";

export type Endpoint = Omit<Wire<Stored>, "filter" | "operatorLimits"> & {
  /** The filter is raw JSON only when the endpoint is read with `EXACT_FILTER`. */
  filter: RawJson | null;
  /** The limits that the operator has set, which a customer cannot lift. */
  locked?: string[];
};

export type Headers = EndpointHeaders;

/** The server shows this in place of what it hides. */
export const MASK = "********";

/** Says whether the server has put a mask in place of a part of the URL. */
export const isMasked = (url: string | null | undefined): boolean => !!url?.includes(MASK);

export const EXACT_FILTER = { raw: ["filter"] };

export const SCHEMES: Record<SchemeName, string> = {
  standard: "Standard Webhooks",
  svix: "Standard Webhooks, with svix-* headers too",
  "standard-ed25519": "Standard Webhooks, Ed25519",
  stripe: "Stripe's format",
  github: "GitHub's format",
  "x-webhook-v1": "X-Webhook-Signature: t=…,v1=…",
  "x-webhook-sha256": "X-Webhook-Signature: sha256=…",
  custom: "Custom HMAC",
};

/** Gives a URL without its login and its query. */
export const plainUrl = (url: string): string => url.replace(/^(\w+:\/\/)[^/?#]*@/, "$1").replace(/[?#].*/, "");

/** A name is shown in titles, which browsers keep in their history, so it has no login and no query. */
export function nameOf({ kind, url, uid, id }: Endpoint): string {
  const { http, configured, title } = kindOf(kind);
  // A kind that does not describe its target has only its own name for a URL.
  if (configured && url !== `${kind}:`) return url;
  return http ? plainUrl(url) : title(uid ?? id);
}

/** An endpoint is failing from its first failed attempt until its next success, as the overview has it. */
export function healthOf({ disabled, paused, failingSince }: Endpoint): string {
  return disabled ? "disabled" : paused ? "paused" : failingSince !== null ? "failing" : "active";
}

const ADJUSTABLE = ["throttleRate", "maxInFlight", "requestTimeout", "retrySchedule", "clientErrors"];

/** Says whether a customer can do nothing with the field. They may still tighten the other limits. */
export const isLocked = (endpoint: Endpoint | undefined, field: string): boolean =>
  !!endpoint?.locked?.includes(field) && !ADJUSTABLE.includes(field);

export const endpointApi = (view: OwnerView, id: string): string => `${view.api}/endpoint/${encodeURIComponent(id)}`;
export const endpointLink = (view: OwnerView, id: string): string => `${view.link}/endpoints/${encodeURIComponent(id)}`;

export const endpointCrumbs = (view: OwnerView): OwnerView["crumbs"] => [
  ...view.crumbs,
  { label: "Endpoints", to: `${view.link}/endpoints` },
];
