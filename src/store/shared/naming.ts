import type { EndpointRecord, OwnerRecord } from "../../domain/records.js";
import { numbers } from "./indexes.js";
import type { Db } from "./tables.js";

/** An item may be about an endpoint, an owner, or neither. */
export interface Named {
  ownerKey?: number;
  endpointKey?: number;
}

export type OwnerLabel = Pick<OwnerRecord, "kind" | "id" | "uid" | "name">;
export type EndpointLabel = Pick<EndpointRecord, "id" | "uid" | "url" | "kind">;
export type Labelled<Item> = Item & { owner: OwnerLabel | null; endpoint: EndpointLabel | null };

/**
 * Adds the names of each item's owner and endpoint. It leaves out items whose owner or endpoint has been deleted, or is
 * the operator's own.
 */
export async function labelAll<Item extends Named>(db: Db, items: Item[]): Promise<Labelled<Item>[]> {
  if (items.length === 0) return [];
  const endpointRows = await db
    .selectFrom("endpoints")
    .select(["id as key", "owner_id as ownerKey", "public_id as id", "uid", "url", "kind"])
    .where("endpoints.id", "in", numbers(items.flatMap(({ endpointKey }) => endpointKey ?? [])))
    .where("deleted_at", "is", null)
    .execute();
  const ownerRows = await db
    .selectFrom("owners")
    .select(["id as key", "kind", "public_id as id", "uid", "name"])
    .where("owners.id", "in", numbers([...items, ...endpointRows].flatMap(({ ownerKey }) => ownerKey ?? [])))
    .where("deleted_at", "is", null)
    .where("kind", "<>", "ops")
    .execute();
  const owners = new Map(ownerRows.map(({ key, ...owner }) => [key, owner]));
  const endpoints = new Map(endpointRows.map(({ key, ownerKey, ...endpoint }) => [key, { ownerKey, endpoint }]));
  return items.flatMap((item) => {
    const { ownerKey = 0, endpoint = null } = endpoints.get(item.endpointKey ?? 0) ?? { ownerKey: item.ownerKey };
    const owner = owners.get(ownerKey) ?? null;
    return owner || (item.ownerKey ?? item.endpointKey) === undefined ? [{ ...item, owner, endpoint }] : [];
  });
}
