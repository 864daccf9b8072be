import { isIP } from "node:net";
import { type AddressPolicy, isLocalhost, refuseAddress } from "../destinations/address-guard.js";
import type { Resolve } from "../destinations/resolver.js";
import { invalid } from "../domain/errors.js";
import type { Remark } from "./report.js";

const MAX_REMEMBERED = 10_000;

/** Checks a URL's host, and rejects if the address guard would refuse it. */
export type CheckHost = (url: string) => Promise<Remark[]>;

/**
 * The address guard judges a name only when it dials, which would be after the cut-over from Svix. The import therefore
 * resolves each name itself, so that the operator learns of a refusal in time.
 */
export function hostChecker(policy: AddressPolicy, resolve: Resolve): CheckHost {
  const lookups = new Map<string, Promise<string[]>>();
  return async (url) => {
    const { hostname, protocol } = new URL(url);
    if (isIP(hostname) || hostname.startsWith("[") || isLocalhost(hostname)) return [];
    if (lookups.size === MAX_REMEMBERED) lookups.clear();
    const lookup = lookups.get(hostname) ?? resolve(hostname).catch((): string[] => []);
    lookups.set(hostname, lookup);
    const addresses = await lookup;
    const refusal = addresses.map((address) => refuseAddress(address, protocol, policy)).find(Boolean);
    if (refusal) throw invalid(["url"], `an address of ${hostname} ${refusal}`, "address_refused");
    if (addresses.length > 0) return [];
    const problem = `${hostname} does not resolve from here, so the address guard could not judge it.`;
    return [{ level: "note", code: "unresolved_host", problem, remedy: "Check that the server can resolve it." }];
  };
}
