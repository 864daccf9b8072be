import { type Static, Type } from "typebox";
import { attributionFor } from "../domain/audit.js";
import { EXPECTED } from "../domain/concurrent-edits.js";
import { KIB } from "../domain/quantities.js";
import { closed, maybe, text } from "../domain/schemas.js";
import { checker, defined } from "../domain/validation.js";
import type { Context } from "../engine/context.js";
import { BRANDING } from "../store/shared/preferences.js";

// A logo cannot be a link, because every customer's browser would then call another host.
const Logo = Type.String({
  maxLength: 128 * KIB,
  pattern: "^data:image/(?:png|jpeg|gif|webp|svg\\+xml);base64,[A-Za-z0-9+/]+={0,2}$",
  "x-expected": "must be a data: URL of a PNG, JPEG, GIF, WebP or SVG image, in base64",
});

export const BrandingInput = closed(
  {
    name: maybe(text(100, 1)),
    logo: maybe(Logo),
    darkLogo: maybe(Logo),
    color: maybe(Type.String({ pattern: "^#[0-9A-Fa-f]{6}$", "x-expected": "must be a colour such as #1a56db" })),
  },
  "BrandingIn",
);
/** What `branding.set` takes. `logo` and `darkLogo` are `data:` URLs, and `color` is `#rrggbb`. */
export type BrandingInput = Static<typeof BrandingInput>;
const checkInput = checker(BrandingInput);

export const BrandingChanges = closed({ ...BrandingInput.properties, ...EXPECTED }, "BrandingPatch");
/** What `branding.update` takes. A field that is left out keeps its value, and null clears a field. */
export type BrandingChanges = Static<typeof BrandingChanges>;
const checkChanges = checker(BrandingChanges);

/** How the portal shows you to your customers. */
export interface Branding {
  name: string | null;
  logo: string | null;
  /** This takes the place of `logo` in the dark theme. */
  darkLogo: string | null;
  color: string | null;
}

/** The name, logo and colour that your customers see in the portal. */
export interface BrandingCalls {
  /** Gets the branding. A field that has not been set is null. */
  get(): Promise<Branding>;
  /**
   * Replaces the branding. A field that you omit is cleared.
   *
   * @example
   * await hooks.branding.set({ name: "Acme Pay", color: "#1a56db" });
   */
  set(branding: BrandingInput): Promise<Branding>;
  /**
   * Changes the fields that are given, and keeps the others. Null clears a field.
   *
   * @example
   * await hooks.branding.update({ color: "#1a56db" });
   */
  update(changes: BrandingChanges): Promise<Branding>;
}

const NONE: Branding = { name: null, logo: null, darkLogo: null, color: null };

export function createBranding(context: Context): BrandingCalls {
  const { store } = context;
  return {
    get: async () => ({ ...NONE, ...JSON.parse((await store.preferences.get(BRANDING)) ?? "{}") }),

    async set(input) {
      const branding = { ...NONE, ...defined(checkInput(input)) };
      await store.preferences.setBranding(branding, attributionFor(context));
      return branding;
    },

    async update(input) {
      const { expected, ...changes } = checkChanges(input);
      const edit = { expected, defaults: { ...NONE } };
      return { ...NONE, ...(await store.preferences.setBranding(defined(changes), attributionFor(context), edit)) };
    },
  };
}
