import type { NewId } from "../domain/ids.js";
import type { EndpointRecord } from "../domain/records.js";
import type { Vault } from "../domain/vault.js";
import { Scripts } from "../scripts/scripts.js";
import { createShaper, type Shaper, type ShaperDeps } from "../scripts/shaping.js";
import type { Store } from "../store/store.js";
import type { Destination, Interruptible } from "./destination.js";
import { Dispatcher } from "./dispatcher.js";
import { Scheduler, type SchedulerDeps } from "./scheduling/scheduler.js";
import { ShapingStage } from "./shaping-stage.js";

/** All that takes a stored delivery to its destination. */
export interface Engine {
  scheduler: Scheduler;
  scripts: Scripts;
  shaper: Shaper;
  interruptibles: Interruptible[];
}

interface EngineDeps extends Omit<SchedulerDeps, "dispatcher" | "keyFingerprint">, Omit<ShaperDeps, "scripts"> {
  store: Store;
  vault: Vault;
  newId: NewId;
  openDestination(endpoint: EndpointRecord): Destination;
}

export function createEngine(deps: EngineDeps): Engine {
  const scripts = new Scripts();
  const shaper = createShaper({ ...deps, scripts });
  const shaping: ShapingStage = new ShapingStage({ ...deps, shaper, holds: (node) => scheduler.holds(node) });
  const dispatcher = new Dispatcher({ ...deps, shaping });
  const scheduler = new Scheduler({ ...deps, dispatcher, keyFingerprint: deps.vault.fingerprint });
  return { scheduler, scripts, shaper, interruptibles: [dispatcher, shaping] };
}
