import type { OauthTokens } from "../../../domain/authentication.js";
import { retryingStale } from "../../../domain/concurrent-edits.js";
import { type Credentials, openCredentials, sealCredentials } from "../../../domain/credentials.js";
import { ifFound } from "../../../domain/errors.js";
import type { EndpointRecord } from "../../../domain/records.js";
import type { Vault } from "../../../domain/vault.js";
import type { Store } from "../../../store/store.js";

/** An endpoint's OAuth and its tokens as they are stored. A deleted endpoint has neither. */
export type StoredOauth = Pick<Credentials, "oauth" | "tokens">;

/** Gives the tokens to store, or undefined to leave them. It runs again if another write has come between. */
export type TokenChange = (stored: StoredOauth) => OauthTokens | undefined;

/** Reads an endpoint's tokens from the database and changes them, in one atomic step. It resolves to what is stored then. */
export type ChangeTokens = (endpoint: EndpointRecord, change: TokenChange) => Promise<StoredOauth>;

export function tokenChanger(store: Pick<Store, "endpoints">, vault: Vault): ChangeTokens {
  return ({ ownerKey, id }, change) =>
    retryingStale(async () => {
      const endpoint = await ifFound(store.endpoints.get(ownerKey, id));
      if (!endpoint) return {};
      const credentials = openCredentials(vault, endpoint);
      const tokens = change(credentials);
      if (!tokens) return credentials;
      const changed = { ...credentials, tokens };
      await store.endpoints.reseal(endpoint, sealCredentials(vault, id, changed), vault.fingerprint);
      return changed;
    });
}
