import { type Static, Type } from "typebox";
import { AUDIT_ACTIONS, type AuditAction, type AuditChanges, type AuditTarget } from "../../domain/audit.js";
import { invalid } from "../../domain/errors.js";
import { isId } from "../../domain/ids.js";
import { mapPage, type Page, pageRequest } from "../../domain/paging.js";
import { ACTOR_KINDS, type Actor, isCustomer } from "../../domain/principal.js";
import { matchesType } from "../../domain/routing/routing.js";
import { closed, Instant, instantOf, Name, PAGE_FIELDS, text } from "../../domain/schemas.js";
import { checker } from "../../domain/validation.js";
import { findEndpoint, findOwner, ownerNamedIn } from "../../endpoints/lookup.js";
import type { Context } from "../../engine/context.js";
import type { AuditFilter } from "../../store/shared/audit/audit.js";

const described = <Schema extends object>(schema: Schema, description: string): Schema => ({ ...schema, description });

export const AuditListOptions = closed({
  ...PAGE_FIELDS,
  app: Type.Optional(described(Name, "An id or a uid. A deleted application's id still works.")),
  source: Type.Optional(described(Name, "An id or a uid.")),
  group: Type.Optional(described(Name, "An id or a uid.")),
  endpoint: Type.Optional(described(Name, "An id, or a uid together with app, source or group.")),
  actor: Type.Optional(described(text(512, 1), "An actor's id, or a kind of actor such as token.")),
  action: Type.Optional(described(text(100, 1), "Such as endpoint.update, a prefix and *, or *.read.")),
  after: Type.Optional(Instant),
  before: Type.Optional(Instant),
});
export type AuditListOptions = Static<typeof AuditListOptions>;
const checkListOptions = checker(AuditListOptions);

/** Who did what, to what, and when. */
export interface AuditEntry {
  id: string;
  timestamp: Date;
  actor: Actor;
  action: AuditAction;
  target: AuditTarget;
  changes: AuditChanges;
  /** The IP address that the request came from. */
  address: string | null;
}

/** The record of every change, every read of a secret, every sign-in and every portal link. */
export interface AuditLog {
  /**
   * Lists entries, newest first. With several filters a page may be short and not be the last, so go on until `done`.
   *
   * @example
   * const { data } = await hooks.audit.list({ app: "acme", action: "endpoint.*" });
   * for (const { timestamp, actor, action, changes } of data) console.log(timestamp, actor.name, action, changes);
   */
  list(options?: AuditListOptions): Promise<Page<AuditEntry>>;
}

/** A customer knows all of these as one actor, the operator. */
export const STAFF_KINDS: readonly string[] = ACTOR_KINDS.filter(
  (kind) => kind !== "portal" && kind !== "poller" && kind !== "system",
);

function actorFilter(actor: string | undefined, byCustomer: boolean): Pick<AuditFilter, "actorIds" | "actorKinds"> {
  if (actor === undefined) return {};
  if (actor === "operator") return { actorKinds: [...STAFF_KINDS] };
  const isKind = ACTOR_KINDS.some((kind) => kind === actor);
  // A customer's filter matches no id and no kind of the staff's, or it would confirm a guess at who acted.
  if (byCustomer && (!isKind || STAFF_KINDS.includes(actor))) return { actorIds: [actor], actorKinds: ["portal"] };
  return isKind ? { actorKinds: [actor] } : { actorIds: [actor] };
}

/** A misspelt action is refused, since an empty list would say that nobody had done it. */
function actionsMatching(pattern: string | undefined): string[] | undefined {
  if (pattern === undefined || pattern === "*") return undefined;
  const actions = AUDIT_ACTIONS.filter((action) =>
    pattern === "*.read" ? action.endsWith(".read") : matchesType(pattern, action),
  );
  if (actions.length > 0) return actions;
  throw invalid(["action"], "matches no action. Give one such as endpoint.update, or a prefix such as endpoint.*");
}

export function createAuditLog(context: Context): AuditLog {
  const { store, principal } = context;

  /** An id is not looked up, because entries outlive what they are about. */
  async function targetFilter({ endpoint, ...names }: AuditListOptions): Promise<Partial<AuditFilter>> {
    const { kind = "app", ref } = ownerNamedIn(names) ?? {};
    const scope = { ...context, kind };
    const byUid = endpoint !== undefined && !isId("ep", endpoint);
    const endpointIds = endpoint === undefined ? undefined : [endpoint];
    if (ref === undefined) {
      if (byUid) throw invalid(["endpoint"], "must be an id, unless app, source or group is given");
      return { ownerIds: isCustomer(principal) ? [] : principal.apps?.map(({ id }) => id), endpointIds };
    }
    const ownerId = isId(scope.kind, ref) && principal.apps === null ? ref : (await findOwner(scope, ref)).id;
    return {
      ownerIds: [ownerId],
      endpointIds: byUid ? [(await findEndpoint(scope, ownerId, endpoint)).id] : endpointIds,
    };
  }

  return {
    async list(options = {}) {
      const { actor, action, after, before } = checkListOptions(options);
      const page = pageRequest(options, "descending", "aud");
      const forCustomer = isCustomer(principal);
      const filter = {
        ...actorFilter(actor, forCustomer),
        actions: actionsMatching(action),
        after: instantOf("after", after),
        before: instantOf("before", before),
        ...(await targetFilter(options)),
        forCustomer,
      };
      return mapPage(await store.audit.list(filter, page), ({ id, at, ...entry }) => ({
        id,
        timestamp: new Date(at),
        ...entry,
      }));
    },
  };
}
