import { Type } from "typebox";
import { BrandingInput } from "../../../access/branding.js";
import { CAPABILITIES } from "../../../access/portal.js";
import { closed, Instant, nullable } from "../../../domain/schemas.js";
import { VERSION } from "../../../domain/version.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Route } from "../../route.js";
import { NullableText, Text } from "../../wire/shapes.js";

const BrandingOut = closed({ name: NullableText, logo: NullableText, color: NullableText }, "BrandingOut");
const Owner = nullable(closed({ id: Text, uid: NullableText, name: Text }));

export const WhoamiOut = closed(
  {
    kind: Type.Enum(["admin", "portal"]),
    app: Owner,
    source: Owner,
    readOnly: Type.Boolean({ description: "Whether ViewBase is its only capability." }),
    capabilities: Type.Array(Type.Enum([...CAPABILITIES])),
    expiresAt: nullable(Instant),
    branding: BrandingOut,
    egressIps: Type.Array(Text),
    publicUrl: NullableText,
    version: Text,
  },
  "WhoamiOut",
);

/** Adds the routes from which the dashboard and the portal learn who is signed in, and what branding to show. */
export function identityRoutes(route: Route, hooks: Hookwright): void {
  const { branding } = hooks;

  route("GET /whoami", {
    id: "authentication.whoami",
    summary: "Say what this token is for",
    access: "operator",
    portal: { needs: "ViewBase", ownerless: "any" },
    response: { 200: WhoamiOut },
    handler: async ({ principal }) => {
      const portal = principal?.session;
      const owner = portal ? { id: portal.owner.id, uid: portal.owner.uid, name: portal.owner.name } : null;
      return {
        kind: portal ? ("portal" as const) : ("admin" as const),
        app: portal?.owner.kind === "app" ? owner : null,
        source: portal?.owner.kind === "src" ? owner : null,
        readOnly: portal?.capabilities.length === 1,
        capabilities: portal?.capabilities ?? [...CAPABILITIES],
        expiresAt: portal?.expiresAt ?? null,
        branding: await branding.get(),
        egressIps: [...hooks.egressIps],
        publicUrl: hooks.publicUrl,
        version: VERSION,
      };
    },
  });

  route("GET /branding", {
    id: "branding.get",
    summary: "Get the portal's branding",
    access: "operator",
    response: { 200: BrandingOut },
    handler: () => branding.get(),
  });

  route("PUT /branding", {
    id: "branding.set",
    summary: "Replace the portal's branding",
    access: "operator",
    body: BrandingInput,
    response: { 200: BrandingOut },
    handler: ({ body }) => branding.set(body),
  });
}
