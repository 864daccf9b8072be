import { Type } from "typebox";
import { BrandingInput } from "../../../access/branding.js";
import { CAPABILITIES } from "../../../access/portal.js";
import { closed, Instant, nullable } from "../../../domain/schemas.js";
import { VERSION } from "../../../domain/version.js";
import type { Hookwright } from "../../../hookwright.js";
import type { Api } from "../../api.js";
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

/** What a page needs to know of who is looking, and how to look to them. */
export function identityRoutes(api: Api, hooks: Hookwright): void {
  const { branding } = hooks;

  api.get(
    "/whoami",
    {
      schema: {
        operationId: "authentication.whoami",
        summary: "Say what this token is for",
        response: { 200: WhoamiOut },
      },
    },
    async ({ portal }) => {
      const owner = portal && { id: portal.owner.id, uid: portal.owner.uid, name: portal.owner.name };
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
  );

  api.get(
    "/branding",
    { schema: { operationId: "branding.get", summary: "Get the portal's branding", response: { 200: BrandingOut } } },
    () => branding.get(),
  );

  api.put(
    "/branding",
    {
      schema: {
        operationId: "branding.set",
        summary: "Replace the portal's branding",
        body: BrandingInput,
        response: { 200: BrandingOut },
      },
    },
    ({ body }) => branding.set(body),
  );
}
