import { openCredentials } from "../domain/credentials.js";
import { HookwrightError } from "../domain/errors.js";
import type { EndpointRecord } from "../domain/records.js";
import type { Vault } from "../domain/vault.js";
import type { Destination } from "../engine/destination.js";
import type { ShaperDeps } from "../scripts/shaping.js";
import type { Store } from "../store/store.js";
import { type AddressPolicy, OPERATOR_POLICY } from "./address-guard.js";
import { tokenChanger } from "./http/oauth/stored-tokens.js";
import { createSender, type Sender } from "./http/sender.js";
import type { Tools } from "./kind.js";
import type { Kinds } from "./kinds.js";
import { kindOf } from "./kinds.js";
import type { Resolve } from "./resolver.js";

/** What the engine is given, so that it need know no kind of endpoint. */
export interface Destinations extends Pick<ShaperDeps, "applyScript"> {
  openDestination(endpoint: EndpointRecord): Destination;
  /** There are two, so that a customer's endpoint never gets a socket that was opened under the operator's policy. */
  senders: { customer: Sender; operator: Sender };
}

interface DestinationsDeps extends Pick<Tools, "clock"> {
  vault: Vault;
  store: Store;
  resolve: Resolve | undefined;
  settings: Tools["settings"] & { policy: AddressPolicy; proxy: URL | null; kinds: Kinds };
}

export function createDestinations({ vault, store, clock, resolve, settings }: DestinationsDeps): Destinations {
  const { proxy, kinds } = settings;
  const idleClients = new Set<() => void>();
  const ownerIdOf = ({ ownerKey }: EndpointRecord): Promise<string> => store.owners.idOf(ownerKey);
  const changeTokens = tokenChanger(store, vault);
  const policies = { customer: settings.policy, operator: OPERATOR_POLICY };
  const senders = {
    customer: createSender({ policy: policies.customer, proxy, resolve }),
    operator: createSender({ policy: policies.operator, proxy, resolve }),
  };
  senders.customer.network.operator = senders.operator.network;
  // Only an application's endpoints can be a customer's.
  const sideOf = ({ ownerKind }: EndpointRecord): keyof typeof senders =>
    ownerKind === "app" ? "customer" : "operator";

  return {
    senders,
    openDestination(endpoint) {
      const { open, noun } = kindOf(kinds, endpoint);
      if (!open) throw new HookwrightError("conflict", `This process cannot send to ${noun}. Give that kind to it.`);
      const credentials = openCredentials(vault, endpoint);
      return open({
        endpoint,
        credentials,
        sender: senders[sideOf(endpoint)],
        clock,
        changeTokens,
        ownerIdOf,
        idleClients,
        settings,
      });
    },
    applyScript: (script, payload, asked, endpoint) =>
      kindOf(kinds, endpoint).applyScript?.(script, payload, asked, endpoint, policies[sideOf(endpoint)]) ?? payload,
  };
}
