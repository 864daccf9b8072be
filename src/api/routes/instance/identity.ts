import { type Static, Type } from "typebox";
import { BrandingChanges, BrandingInput } from "../../../access/branding.js";
import { mountUrl } from "../../../access/mounts.js";
import { CAPABILITIES, capabilitiesOf } from "../../../access/portal.js";
import { RoleName, ScopeName } from "../../../access/tokens.js";
import { formatDuration } from "../../../domain/quantities.js";
import { dateOf } from "../../../domain/records.js";
import { closed, Instant, nullable } from "../../../domain/schemas.js";
import { VERSION } from "../../../domain/version.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Exposure } from "../../exposure.js";
import type { Route } from "../../route.js";
import { ActorOut, NullableText, Text } from "../../wire/shapes.js";

const BrandingOut = closed(
  { name: NullableText, logo: NullableText, darkLogo: NullableText, color: NullableText },
  "BrandingOut",
);
const Owner = nullable(closed({ id: Text, uid: NullableText, name: Text }));
const EndpointLimits = closed({
  maxInFlight: Type.Integer(),
  requestTimeout: Text,
  retrySchedule: Type.Array(Text),
  clientErrors: Text,
});

export const WhoamiOut = closed(
  {
    kind: Type.Enum(["admin", "portal"], {
      description: "admin for every token or person of the operator's, whatever its role.",
    }),
    actor: ActorOut,
    role: nullable(RoleName),
    scopes: Type.Array(ScopeName, { description: "For a portal token, those of whoever made it." }),
    apps: nullable(Type.Array(Text, { description: "The ids of the only applications that it may use." })),
    app: Owner,
    source: Owner,
    readOnly: Type.Boolean({ description: "Whether ViewBase is its only capability." }),
    capabilities: Type.Array(Type.Enum([...CAPABILITIES])),
    expiresAt: nullable(Instant),
    /** A customer is held to these where the operator has set no limit on an endpoint. */
    endpointLimits: nullable(EndpointLimits),
    branding: BrandingOut,
    egressIps: Type.Array(Text),
    publicUrl: NullableText,
    portalUrl: nullable(
      Type.String({ description: "What portal links start with, before /portal. It may be a path." }),
    ),
    version: Text,
  },
  "WhoamiOut",
);

/** Gives the URL that the pages show for customers to use, which is another mount's if only that has the portal. */
function publicUrlOf(exposure: Exposure, { publicUrl, mounts }: Hookwright): string | null {
  if (publicUrl === null) return null;
  return exposure.has("portal") || !mounts.serves("portal")
    ? mountUrl(publicUrl, exposure.basePath ?? "")
    : mounts.urlOf("portal", publicUrl);
}

function limitsOf({ customerLimits: limits }: Hookwright): Static<typeof EndpointLimits> {
  return {
    ...limits,
    requestTimeout: formatDuration(limits.requestTimeout),
    retrySchedule: limits.retrySchedule.map(formatDuration),
  };
}

/** Adds the routes from which the dashboard and the portal learn who is signed in, and what branding to show. */
export function identityRoutes(route: Route, hooks: Hookwright): void {
  route("GET /whoami", {
    id: "authentication.whoami",
    summary: "Say what this token is for",
    access: [],
    forApps: true,
    portal: { needs: "ViewBase", ownerless: "any" },
    response: { 200: WhoamiOut },
    handler: async ({ principal, server }) => {
      const { actor, role, scopes, apps, session: portal, signedInUntil, grantsUntil } = principal;
      const capabilities = portal?.capabilities ?? capabilitiesOf(principal);
      const owner = portal ? { id: portal.owner.id, uid: portal.owner.uid, name: portal.owner.name } : null;
      return {
        kind: portal ? ("portal" as const) : ("admin" as const),
        actor,
        role,
        scopes: [...scopes],
        apps: apps?.map(({ id }) => id) ?? null,
        app: portal?.owner.kind === "app" ? owner : null,
        source: portal?.owner.kind === "src" ? owner : null,
        readOnly: capabilities.length === 1,
        capabilities,
        expiresAt: dateOf(signedInUntil ?? grantsUntil),
        endpointLimits: portal ? limitsOf(hooks) : null,
        branding: await hooks.branding.get(),
        egressIps: [...hooks.egressIps],
        publicUrl: publicUrlOf(server.exposure, hooks),
        portalUrl: hooks.mounts.urlOf("portal", hooks.publicUrl),
        version: VERSION,
      };
    },
  });

  route("GET /branding", {
    id: "branding.get",
    summary: "Get the portal's branding",
    access: "admin",
    response: { 200: BrandingOut },
    handler: ({ hooks }) => hooks.branding.get(),
  });

  route("PUT /branding", {
    id: "branding.set",
    summary: "Replace the portal's branding",
    access: "admin",
    body: BrandingInput,
    response: { 200: BrandingOut },
    handler: ({ hooks, body }) => hooks.branding.set(body),
  });

  route("PATCH /branding", {
    id: "branding.patch",
    summary: "Change the portal's branding",
    access: "admin",
    body: BrandingChanges,
    response: { 200: BrandingOut },
    handler: ({ hooks, body }) => hooks.branding.update(body),
  });
}
