import { hash } from "node:crypto";
import type { AuditAction, AuditChanges, AuditRecord, AuditTarget } from "../../../domain/audit.js";
import { storable } from "../../../domain/errors.js";
import type { Row } from "../tables.js";

const MAX_ACTOR_LENGTH = 512;

/**
 * An actor is indexed by this hash. When SQLite splits an index's page, it leaves copies of the keys that it moves, and
 * a customer's session id would then outlive its erasure.
 */
export const actorHash = (id: string): string => hash("sha256", id, "base64url").slice(0, 22);

const asText = (text: string | null): string | null => text && storable(text, MAX_ACTOR_LENGTH);

export function toAuditRow({ id, at, actor, action, target, changes, address }: AuditRecord): Row<"audit"> {
  const ownerId = target.app ?? target.source ?? target.group ?? null;
  return {
    public_id: id,
    created_at: at,
    action,
    actor_kind: actor.kind,
    actor_id: asText(actor.id),
    actor_hash: actor.id && actorHash(actor.id),
    actor_name: asText(actor.name),
    address: asText(address),
    owner_public_id: ownerId,
    endpoint_public_id: target.endpoint ?? null,
    erase_with: ownerId,
    // JSON escapes a NUL and half a surrogate pair, so these two can hold any text.
    target: JSON.stringify(target),
    changes: JSON.stringify(changes),
  };
}

export function toEntry(row: Row<"audit">): AuditRecord {
  return {
    id: row.public_id,
    at: row.created_at,
    actor: { kind: row.actor_kind, id: row.actor_id, name: row.actor_name },
    action: row.action as AuditAction,
    target: JSON.parse(row.target) as AuditTarget,
    changes: JSON.parse(row.changes) as AuditChanges,
    address: row.address,
  };
}
