import { hasCode } from "../domain/errors.js";
import { type EndpointRecord, type MessageRecord, OPERATIONS_ID, type OwnerRecord } from "../domain/records.js";
import { checkRef } from "../domain/validation.js";
import type { Context } from "../engine/context.js";
import type { Store } from "../store/store.js";

export type Scope = Pick<Context, "kind" | "store">;

/** The operator's row is made when it is first needed, so that an installation which never uses it stays empty. */
async function findOperator(store: Store): Promise<OwnerRecord> {
  try {
    return await store.owners.get("ops", OPERATIONS_ID);
  } catch (error) {
    if (!hasCode(error, "not_found")) throw error;
  }
  const fields = { uid: "main", name: "", metadata: {}, throttleRate: null };
  const now = store.clock.now();
  return (
    await store.owners.create({ kind: "ops", id: OPERATIONS_ID, fields, now, ifExists: "get", idempotency: null })
  ).owner;
}

export function findOwner({ kind, store }: Scope, owner: string): Promise<OwnerRecord> {
  if (kind === "ops") return findOperator(store);
  return store.owners.get(kind, checkRef(kind === "app" ? "app" : "source", owner));
}

export async function findEndpoint(scope: Scope, owner: string, endpoint: string): Promise<EndpointRecord> {
  return scope.store.endpoints.get((await findOwner(scope, owner)).key, checkRef("endpoint", endpoint));
}

export async function findMessage(
  scope: Scope,
  owner: string,
  message: string,
  withContent = false,
): Promise<MessageRecord> {
  return scope.store.messages.get((await findOwner(scope, owner)).key, checkRef("message", message), withContent);
}
