import type { EndpointRecord } from "./records.js";
import type { Vault } from "./vault.js";

/** Everything about an endpoint that is stored encrypted. */
export interface Credentials {
  secret: string;
  /** Replaced secrets that still sign, newest first. */
  previous: { secret: string; expiresAt: number }[];
  headers: Record<string, string>;
  /** The URL as it was given, if it holds a user name or password. */
  urlWithLogin: string | null;
}

export function sealCredentials(vault: Vault, endpointId: string, credentials: Credentials): string {
  return vault.seal(JSON.stringify(credentials), endpointId);
}

export function openCredentials(vault: Vault, endpoint: Pick<EndpointRecord, "id" | "sealed">): Credentials {
  return JSON.parse(vault.open(endpoint.sealed, endpoint.id)) as Credentials;
}
