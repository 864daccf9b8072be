import { isDeepStrictEqual } from "node:util";
import { HookwrightError, ifFound, notFound } from "../domain/errors.js";
import { type GrantedApp, grantedApp, type Principal, requireScopes } from "../domain/principal.js";
import { OWNER_WORDS } from "../domain/records.js";
import type { Scope } from "../domain/scopes.js";
import { originOf } from "../endpoints/authorship.js";
import type { Endpoints } from "../endpoints/endpoints.js";
import type { EndpointChanges } from "../endpoints/inputs.js";
import type { Task } from "../history/tasks/tasks.js";
import type { Capability, PortalSession } from "./portal.js";
import type { NamedOwner } from "./principals.js";

/** Who may call a route. A route that has no permission is closed to everyone. */
export interface Permission {
  /** Anyone may call a public route, with no token. Any other is the operator's, and needs each of these scopes. */
  access: "public" | Scope | readonly Scope[];
  /**
   * Opens a route whose path names no application to a token that is limited to some. Its call must then keep to those.
   */
  forApps?: boolean | undefined;
  /** Opens one of the operator's routes to portal tokens as well. */
  portal?: PortalPermission | undefined;
  /** Opens one of the operator's routes to the token of the poller that its path names as `:poller_id`. */
  poller?: boolean | undefined;
}

export interface PortalPermission {
  /** The capability that the token must have. */
  needs: Capability;
  /**
   * Whose tokens may call a route whose path names no owner: an application's, or a source's too. Nothing in such a
   * path keeps customers apart, so the route stays closed to them until this is given.
   */
  ownerless?: "app" | "any";
}

/** Another customer's application or source gets the same 404 whether or not it exists, since it is never looked up. */
function requireOwnOwner({ owner }: PortalSession, { kind, ref }: NamedOwner): void {
  if (owner.kind !== kind || (ref !== owner.id && ref !== owner.uid)) throw notFound(OWNER_WORDS[kind], ref);
}

/**
 * Throws unless one of the operator's tokens or people may call a route that has this permission. For a principal who is
 * limited to some applications, it gives the one that the path names.
 */
export function requireAccess(
  principal: Principal,
  { access = [], forApps }: Partial<Permission>,
  owner: NamedOwner | undefined,
): GrantedApp | undefined {
  const { apps } = principal;
  const app = apps && owner?.kind === "app" ? grantedApp(apps, owner.ref) : undefined;
  if (apps && owner?.kind === "app" && !app) throw notFound(OWNER_WORDS.app, owner.ref);
  if (access !== "public") requireScopes(principal, typeof access === "string" ? [access] : access);
  if (apps && !app && !forApps)
    throw new HookwrightError(
      "forbidden",
      "This token is limited to some applications, and this route is for sources or for the whole installation.",
    );
  return app;
}

/** Throws unless the session may call a route that has this permission, for the owner that the path names. */
export function requirePermission(
  session: PortalSession,
  permission: PortalPermission | undefined,
  owner: NamedOwner | undefined,
): asserts permission is PortalPermission {
  if (owner) requireOwnOwner(session, owner);
  const inScope = owner || permission?.ownerless === "any" || permission?.ownerless === session.owner.kind;
  if (!permission || !inScope) throw new HookwrightError("forbidden", "A portal token cannot use this route.");
  if (!session.capabilities.includes(permission.needs))
    throw new HookwrightError("forbidden", `This needs the capability ${permission.needs}, which the token lacks.`);
}

/** Gives the filter that keeps a list to the session's owner. It throws if the caller's own filter names another. */
export function ownFilter(
  session: PortalSession,
  { app, source, group }: { app?: string | undefined; source?: string | undefined; group?: string | undefined },
): { app: string } | { source: string } {
  if (app !== undefined) requireOwnOwner(session, { kind: "app", ref: app });
  if (source !== undefined) requireOwnOwner(session, { kind: "src", ref: source });
  if (group !== undefined) requireOwnOwner(session, { kind: "grp", ref: group });
  return session.owner.kind === "app" ? { app: session.owner.id } : { source: session.owner.id };
}

/** Another owner's task gets the same 404 as one that does not exist. */
export function requireOwnTask(session: PortalSession, task: Task): void {
  if (task.ownerId !== session.owner.id) throw notFound("background task", task.id);
}

/** A customer may cancel a replay to one of their endpoints, but not an erasure that the operator has started. */
export function requireOwnReplay(session: PortalSession, task: Task): void {
  requireOwnTask(session, task);
  if (task.endpointId === null)
    throw new HookwrightError("forbidden", "Only a replay can be cancelled from the portal.");
}

/**
 * Throws if the session would move an endpoint to another origin, or change its config, along with a script that it may
 * not read. A script can put a key from its code anywhere in a request, and the new server would receive it.
 */
export async function requireScriptStays(
  session: PortalSession,
  endpoints: Endpoints,
  ref: string,
  { url = "", config }: Pick<EndpointChanges, "url" | "config">,
): Promise<void> {
  if (session.capabilities.includes("ManageTransformations") || !(config || URL.canParse(url))) return;
  const endpoint = await ifFound(endpoints.inspect(session.owner.id, ref));
  if (!endpoint) return;
  const moves = endpoint.config
    ? Object.entries(config ?? {}).some(
        ([name, value]) => !isDeepStrictEqual(value ?? null, endpoint.config?.[name] ?? null),
      )
    : URL.canParse(url) && originOf(endpoint.url) !== originOf(url);
  // No reply shows a secret, so removing one looks like no change.
  const changesSecret = endpoint.configSecrets?.some((name) => config?.[name] !== undefined);
  if (!moves && !changesSecret) return;
  if (!(await endpoints.credentials(session.owner.id, endpoint.id)).transformation?.code) return;
  throw new HookwrightError(
    "forbidden",
    "This endpoint has a transformation that this link may not read, so only the sender can move it to another server.",
  );
}
