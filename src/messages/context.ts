import type { Scheduler } from "../delivery/scheduling/scheduler.js";
import type { Clock } from "../domain/clock.js";
import { invalid, notFound } from "../domain/errors.js";
import type { NewId } from "../domain/ids.js";
import type { EndpointRecord, MessageRecord } from "../domain/records.js";
import type { Vault } from "../domain/vault.js";
import type { Store } from "../store/store.js";

/** What resources are made from. Each picks the parts that it uses. */
export interface Context {
  store: Store;
  scheduler: Scheduler;
  vault: Vault;
  clock: Clock;
  newId: NewId;
}

/** For callers without types, whose `undefined` would otherwise fail far from here. */
export function checkRef(name: string, ref: string): string {
  if (typeof ref !== "string" || ref === "") throw invalid([name], "must be an id or a uid");
  // No stored name has one, and PostgreSQL would refuse the query.
  if (ref.includes("\0")) throw notFound(name, ref);
  return ref;
}

export async function ownerKeyOf(store: Store, app: string): Promise<number> {
  return (await store.owners.get(checkRef("app", app))).key;
}

export async function findEndpoint(store: Store, app: string, endpoint: string): Promise<EndpointRecord> {
  return store.endpoints.get(await ownerKeyOf(store, app), checkRef("endpoint", endpoint));
}

export async function findMessage(
  store: Store,
  app: string,
  message: string,
  withContent = false,
): Promise<MessageRecord> {
  return store.messages.get(await ownerKeyOf(store, app), checkRef("message", message), withContent);
}

export function dateOf(ms: number | null): Date | null {
  return ms === null ? null : new Date(ms);
}
