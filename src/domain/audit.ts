import { isId, type NewId } from "./ids.js";
import { maskUrl } from "./masking.js";
import type { Actor, Principal } from "./principal.js";
import type { EndpointRecord, OwnerRecord } from "./records.js";

/** Everything that the audit log records. The manual's table is checked against this list. */
export const AUDIT_ACTIONS = [
  "application.create",
  "application.update",
  "application.delete",
  "application.expunge",
  "source.create",
  "source.update",
  "source.delete",
  "source.expunge",
  "source.test",
  "source.url.read",
  "source.url.rotate",
  "group.create",
  "group.delete",
  "group.expunge",
  "operations.expunge",
  "endpoint.create",
  "endpoint.update",
  "endpoint.delete",
  "endpoint.disable",
  "endpoint.pattern.retire",
  "endpoint.secret.read",
  "endpoint.secret.rotate",
  "endpoint.secret.expire",
  "endpoint.url.read",
  "endpoint.headers.read",
  "endpoint.headers.update",
  "endpoint.transformation.read",
  "endpoint.transformation.update",
  "endpoint.test",
  "endpoint.catch_up",
  "endpoint.recover",
  "endpoint.replay",
  "endpoint.bulk_replay",
  "endpoint.consumer.seek",
  "delivery.resend",
  "delivery.cancel",
  "delivery.skip",
  "message.expunge",
  "attempt.expunge",
  "task.cancel",
  "statistics.aggregate",
  "attention.dismiss",
  "outbox.retry",
  "outbox.delete",
  "input.create",
  "input.update",
  "input.delete",
  "input.retry",
  "event_type.create",
  "event_type.update",
  "event_type.delete",
  "event_type.version.retire",
  "catalogue.update",
  "branding.update",
  "environment.import",
  "token.create",
  "token.revoke",
  "portal.link.create",
  "portal.link.expire",
  "portal.logout",
  "session.create",
  "session.delete",
  "session.refuse",
  "database.rekey",
  "database.copy",
  "database.restore",
] as const;

/** What was done, such as `endpoint.update`. */
export type AuditAction = (typeof AUDIT_ACTIONS)[number];

/** What an action was done to. */
export interface AuditTarget {
  /** Such as `application`, `source`, `endpoint`, `token` or `session`. */
  kind: string;
  id: string | null;
  name: string | null;
  /** The id of the application that the target is, or belongs to. */
  app?: string;
  /** The id of the source that the target is, or belongs to. */
  source?: string;
  /** The id of the group that the target is, or belongs to. */
  group?: string;
  /** The id of the endpoint that the target is, or was sent to. */
  endpoint?: string;
}

/** The fields that an action changed. A secret's values are never recorded. */
export type AuditChanges = Record<string, { old: unknown; new: unknown } | { changed: true }>;

/** Who acted, and when. A store call takes this in place of an entry if only its transaction can tell what has changed. */
export interface Attribution {
  id: string;
  at: number;
  actor: Actor;
  address: string | null;
}

/** An entry of the audit log, as it is stored. */
export interface AuditRecord extends Attribution {
  action: AuditAction;
  target: AuditTarget;
  changes: AuditChanges;
}

export interface Acting {
  principal: Principal;
  clock: { now(): number };
  newId: NewId;
}

export function attributionFor({ principal, clock, newId }: Acting): Attribution {
  const at = clock.now();
  return { id: newId("aud", at), at, actor: principal.actor, address: principal.address };
}

/** Makes an entry for what the context's principal is doing. The store call that makes the change must also write it. */
export function entryFor(
  context: Acting,
  action: AuditAction,
  target: AuditTarget,
  changes: AuditChanges = {},
): AuditRecord {
  return { ...attributionFor(context), action, target, changes };
}

/** Gives null for a write that changes nothing, so that an upsert at each start is silent. */
export const ifChanged = (entry: AuditRecord): AuditRecord | null =>
  Object.keys(entry.changes).length > 0 ? entry : null;

/** Gives the part of a target that names its owner. The operator's own endpoints name none. */
export function ownedBy(ownerId: string): Pick<AuditTarget, "app" | "source" | "group"> {
  if (isId("grp", ownerId)) return { group: ownerId };
  return isId("app", ownerId) ? { app: ownerId } : isId("src", ownerId) ? { source: ownerId } : {};
}

const OWNER_TARGETS = { app: "application", src: "source", grp: "group", ops: "operations" } as const;

export function ownerTarget({
  kind,
  id,
  name,
}: Pick<OwnerRecord, "kind" | "id" | "name">): AuditTarget & { kind: (typeof OWNER_TARGETS)[OwnerRecord["kind"]] } {
  return { kind: OWNER_TARGETS[kind], id, name: name || null, ...ownedBy(id) };
}

export type NamedEndpoint = Pick<EndpointRecord, "id" | "uid" | "url"> & { ownerId: string };

export function endpointTarget({ id, uid, url, ownerId }: NamedEndpoint): AuditTarget {
  return { kind: "endpoint", id, name: uid ?? (maskUrl(url) || null), ...ownedBy(ownerId), endpoint: id };
}

export function deliveryTarget(messageId: string, endpoint: NamedEndpoint): AuditTarget {
  return { ...endpointTarget(endpoint), kind: "message", id: messageId, name: null };
}

export function linkTarget(id: string, sessionId: string | null, ownerId: string): AuditTarget {
  return { kind: "portal_link", id, name: sessionId, ...ownedBy(ownerId) };
}

/** The database as a whole is the target of the commands that maintain it. */
export const DATABASE: AuditTarget = { kind: "database", id: null, name: null };

/** Takes out of an entry what must not outlive its application or source. Ids, field names and the operator's staff stay. */
export function erased(entry: AuditRecord): AuditRecord {
  const { actor, target, changes } = entry;
  const byCustomer = actor.kind === "portal" || actor.kind === "poller";
  return {
    ...entry,
    ...(byCustomer && { actor: { kind: actor.kind, id: null, name: null }, address: null }),
    target: { ...target, name: null },
    changes: Object.fromEntries(Object.keys(changes).map((name) => [name, { changed: true }])),
  };
}
