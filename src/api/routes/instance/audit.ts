import { type Static, Type } from "typebox";
import { AuditListOptions, STAFF_KINDS } from "../../../access/audit/audit-log.js";
import { ownFilter } from "../../../access/permissions.js";
import { ACTOR_KINDS } from "../../../domain/principal.js";
import { closed, Instant } from "../../../domain/schemas.js";
import type { Route } from "../../route.js";
import { ActorOut, historyPageOut, NullableText, Text } from "../../wire/shapes.js";

const OptionalText = Type.Optional(Text);
const Change = Type.Union([
  closed({ old: Type.Unknown(), new: Type.Unknown() }),
  closed({ changed: Type.Literal(true) }),
]);

export const AuditEntryOut = closed(
  {
    id: Text,
    timestamp: Instant,
    actor: closed({
      ...ActorOut.properties,
      kind: Type.Enum([...ACTOR_KINDS, "operator"], { description: "A portal token is told operator for all staff." }),
    }),
    action: Text,
    target: closed({
      kind: Text,
      id: NullableText,
      name: NullableText,
      app: OptionalText,
      source: OptionalText,
      group: OptionalText,
      endpoint: OptionalText,
    }),
    changes: Type.Record(Text, Change),
    address: NullableText,
  },
  "AuditEntryOut",
);

/** A customer sees no address, because staff may have opened the customer's portal themselves. */
function shownEntry({ actor, ...entry }: Static<typeof AuditEntryOut>): Static<typeof AuditEntryOut> {
  const isStaff = STAFF_KINDS.includes(actor.kind);
  return { ...entry, actor: isStaff ? { kind: "operator", id: null, name: null } : actor, address: null };
}

export function auditRoutes(route: Route): void {
  route("GET /audit", {
    id: "audit.list",
    summary: "List who did what, newest first",
    access: "audit",
    forApps: true,
    portal: {
      needs: "ViewBase",
      ownerless: "app",
      check: ({ query }, session) => void Object.assign(query, ownFilter(session, query)),
      view: shownEntry,
    },
    query: AuditListOptions,
    response: { 200: historyPageOut(AuditEntryOut) },
    handler: ({ hooks, query }) => hooks.audit.list(query),
  });
}
