import { type Acting, entryFor, ownerTarget } from "../domain/audit.js";
import { hasCode, ifFound, invalid, notFound } from "../domain/errors.js";
import { pageRequest } from "../domain/paging.js";
import { grantedApp } from "../domain/principal.js";
import type { OwnerKeys, OwnerKind } from "../domain/records.js";
import {
  type EndpointRecord,
  type MessageRecord,
  OPERATIONS_ID,
  OWNER_WORDS,
  type OwnerRecord,
} from "../domain/records.js";
import { checkRef } from "../domain/validation.js";
import type { Context } from "../engine/context.js";
import type { Store } from "../store/store.js";

export type Lookup = Pick<Context, "kind" | "store" | "principal">;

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
    await store.owners.create({
      kind: "ops",
      id: OPERATIONS_ID,
      fields,
      now,
      ifExists: "get",
      entry: null,
      idempotency: null,
    })
  ).owner;
}

/** An owner that the principal may not use gets the same error as one that does not exist, since it is never looked up. */
export function findOwner({ kind, store, principal: { apps } }: Lookup, owner: string): Promise<OwnerRecord> {
  const ref = apps === null ? owner : kind === "app" ? grantedApp(apps, owner)?.id : undefined;
  if (apps !== null && ref === undefined) return Promise.reject(notFound(OWNER_WORDS[kind], owner));
  if (kind === "ops") return findOperator(store);
  return store.owners.get(kind, checkRef(kind === "app" ? "app" : OWNER_WORDS[kind], ref as string));
}

const FILTERS = { app: "app", source: "src", group: "grp" } as const;

/** Reads a list's filter by owner, which may name one application, source or group. */
export function ownerNamedIn(
  options: { [Name in keyof typeof FILTERS]?: string | undefined },
): { kind: OwnerKind; ref: string } | undefined {
  const [name, other] = (Object.keys(FILTERS) as (keyof typeof FILTERS)[]).filter(
    (each) => options[each] !== undefined,
  );
  if (other) throw invalid([other], `cannot be given with ${name}`);
  return name && { kind: FILTERS[name], ref: options[name] as string };
}

/** A group is made when a source or a handler first names it, so that neither has to come first. */
export async function findOrCreateGroup(
  context: Acting & Lookup,
  uid: string,
): Promise<OwnerRecord & { created: boolean }> {
  const found = await ifFound(findOwner({ ...context, kind: "grp" }, uid));
  if (found) return { ...found, created: false };
  const now = context.clock.now();
  const id = context.newId("grp", now);
  const { owner, created } = await context.store.owners.create({
    kind: "grp",
    id,
    fields: { uid, name: uid, metadata: {}, throttleRate: null },
    now,
    ifExists: "get",
    entry: entryFor(context, "group.create", ownerTarget({ kind: "grp", id, name: uid })),
    idempotency: null,
  });
  return { ...owner, created };
}

export type FoundEndpoint = EndpointRecord & { ownerId: string };

export async function findEndpoint(scope: Lookup, owner: string, endpoint: string): Promise<FoundEndpoint> {
  const { key, id } = await findOwner(scope, owner);
  return { ...(await scope.store.endpoints.get(key, checkRef("endpoint", endpoint))), ownerId: id };
}

/** An endpoint, and the owner whose messages a call is about. That is the endpoint's own, or one source of its group. */
export type Recipient = FoundEndpoint & { owner: OwnerKeys };

/**
 * Finds an endpoint that gets the owner's messages: its own, or else one of its group's. A caller that names a message
 * passes it, since its source may have left the group that it went to.
 */
export async function findRecipient(
  scope: Lookup,
  owner: string,
  ref: string,
  message?: MessageRecord,
): Promise<Recipient> {
  const { store } = scope;
  const found = await findOwner(scope, owner);
  const at = async ({ key, id }: OwnerRecord): Promise<Recipient | undefined> => {
    const endpoint = await ifFound(store.endpoints.get(key, checkRef("endpoint", ref)));
    return endpoint && { ...endpoint, ownerId: id, owner: { kind: found.kind, key: found.key } };
  };
  let recipient = await at(found);
  if (!recipient && found.group) recipient = await at(await store.owners.get("grp", found.group));
  if (!recipient && message?.groupKey) {
    const [former] = (
      await store.owners.list({ kind: "grp", keys: [message.groupKey] }, pageRequest({}, "ascending", "grp"))
    ).data;
    recipient = former && (await at(former));
  }
  if (!recipient) throw notFound("endpoint", ref);
  return recipient;
}

export async function findMessage(
  scope: Lookup,
  owner: string,
  message: string,
  withContent = false,
): Promise<MessageRecord> {
  const { kind, key } = await findOwner(scope, owner);
  return scope.store.messages.get({ kind, key }, checkRef("message", message), withContent);
}
