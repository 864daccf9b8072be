import { ifFound, notFound } from "../domain/errors.js";
import { isId } from "../domain/ids.js";
import type { MessageRecord } from "../domain/records.js";
import { findOwner, findRecipient, type Lookup, type Recipient } from "../endpoints/lookup.js";

/**
 * Finds an endpoint whose history is to be read. It does what `findRecipient` does, and also finds a deleted endpoint by
 * its id. A call that sends or changes anything must not use it.
 */
export async function findLoggedEndpoint(
  scope: Lookup,
  owner: string,
  ref: string,
  message?: MessageRecord,
): Promise<Recipient & { deleted: boolean }> {
  const live = await ifFound(findRecipient(scope, owner, ref, message));
  if (live) return { ...live, deleted: false };
  const { store } = scope;
  const { kind, key, group } = await findOwner(scope, owner);
  if (!isId("ep", ref)) throw notFound("endpoint", ref);
  const ownerKeys = group && !message ? [key, (await store.owners.get("grp", group)).key] : [key];
  const deleted = await store.deliveries.deletedEndpoint(ref, message ? { messageKey: message.key } : { ownerKeys });
  if (!deleted) throw notFound("endpoint", ref);
  return { ...deleted, owner: { kind, key }, deleted: true };
}
