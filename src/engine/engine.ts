import { type AddressPolicy, OPERATOR_POLICY } from "../destinations/address-guard.js";
import { HandlerRunner } from "../destinations/handler.js";
import { createHttpCourier } from "../destinations/http/destination.js";
import { createSender, type Sender } from "../destinations/http/sender.js";
import type { Resolve } from "../destinations/resolver.js";
import type { NewId } from "../domain/ids.js";
import type { EndpointRecord } from "../domain/records.js";
import type { Vault } from "../domain/vault.js";
import type { Clock } from "../runtime/clock.js";
import type { Diagnostics } from "../runtime/diagnostics.js";
import type { Logger } from "../runtime/logger.js";
import { Scripts } from "../scripts/scripts.js";
import { createShaper, type DowngradesFor, type Shaper } from "../scripts/shaping.js";
import type { Store } from "../store/store.js";
import { Scheduler, type SchedulerDeps } from "./scheduling/scheduler.js";
import { ShapingStage } from "./shaping-stage.js";

/** What makes attempts, or a part of them. */
export interface Carrier {
  /** Ends its attempts in flight as interrupted. */
  close(): void;
  reopen(): void;
}

/** All that takes a stored delivery to its endpoint. */
export interface Engine {
  scheduler: Scheduler;
  runner: HandlerRunner;
  scripts: Scripts;
  shaper: Shaper;
  operatorSender: Sender;
  carriers: Carrier[];
}

interface EngineDeps {
  store: Store;
  vault: Vault;
  clock: Clock;
  trustedTime(now: number): number;
  newId: NewId;
  log: Logger;
  diagnostics: Diagnostics;
  resolve: Resolve | undefined;
  downgradesFor: DowngradesFor;
  closing(): boolean;
  settings: SchedulerDeps["settings"] & { policy: AddressPolicy; proxy: URL | null; sendTracestate: boolean };
}

export function createEngine(deps: EngineDeps): Engine {
  const { store, vault, resolve, settings } = deps;
  const { policy, proxy } = settings;
  // Two senders, so that a customer's endpoint never gets a socket that was opened under the operator's policy.
  const customers = { policy, sender: createSender({ policy, proxy, resolve }) };
  const operator = { policy: OPERATOR_POLICY, sender: createSender({ policy: OPERATOR_POLICY, proxy, resolve }) };
  const sideOf = ({ ownerKind }: EndpointRecord): typeof operator => (ownerKind === "app" ? customers : operator);
  const holds = (node: number): boolean => scheduler.holds(node);

  const scripts = new Scripts();
  const shaper = createShaper({ ...deps, scripts, policyFor: (endpoint) => sideOf(endpoint).policy });
  const shaping = new ShapingStage({ ...deps, shaper, holds });
  const courier = createHttpCourier({ ...deps, shaping, senderFor: (endpoint) => sideOf(endpoint).sender });
  const scheduler = new Scheduler({ ...deps, store, courier, keyFingerprint: vault.fingerprint });
  const runner = new HandlerRunner({ ...deps, holds });
  const carriers = [customers.sender, operator.sender, runner, shaping];
  return { scheduler, runner, scripts, shaper, operatorSender: operator.sender, carriers };
}
